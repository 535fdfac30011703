"""The rows that a build makes, against `tokenizers` and the Megatron format's specification."""

import gzip
import json
import random
import struct

import numpy
import pytest
import tokenizers

import tokenmill
from building import TOKENIZER, column_files, dropped_of, jsonl, many_texts, texts_of, write
from random_texts import random_text

REFERENCE = tokenizers.Tokenizer.from_file(str(TOKENIZER / "tokenizer.json"))
EOD = REFERENCE.token_to_id("<|endoftext|>")


def ids(text):
    return REFERENCE.encode(text).ids


def rows_of(dataset):
    return [row["input_ids"].tolist() for row in dataset]


def variant(folder, template=None, added=(), eos="<|endoftext|>"):
    """The sample tokenizer with more tokens and a template, and its reference."""
    reference = tokenizers.Tokenizer.from_file(str(TOKENIZER / "tokenizer.json"))
    reference.add_special_tokens(["<s>", "</s>", *added])
    if template:
        special = [(token, reference.token_to_id(token)) for token in ("<s>", "</s>")]
        reference.post_processor = tokenizers.processors.TemplateProcessing(template, special_tokens=special)
    write(folder / "tokenizer.json", reference.to_str())
    write(
        folder / "tokenizer_config.json",
        json.dumps({"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": eos}),
    )
    return folder, reference


def test_rows_are_the_references_ids_and_decode_to_the_same_documents(build, sample_texts):
    rng = random.Random(1)
    texts = sample_texts + [text for _ in range(2000) if (text := random_text(rng, ["<|endoftext|>", "\\"]))]
    escaped = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    for content in (jsonl(texts), escaped):
        dataset = build.file("in.jsonl", content)
        assert rows_of(dataset) == [[*ids(text), EOD] for text in texts]
        assert texts_of(dataset) == texts


def test_the_pair_has_megatrons_layout(build):
    build.file("in.jsonl", jsonl(["a b", "c"]))
    first, second = [*ids("a b"), EOD], [*ids("c"), EOD]
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, 2, 3)
    index = header + struct.pack("<2i2q3q", len(first), len(second), 0, 2 * len(first), 0, 1, 2)
    assert (build.output / "input_ids.idx").read_bytes() == index
    assert (build.output / "input_ids.bin").read_bytes() == numpy.array(first + second, "<u2").tobytes()


def test_empty_documents_are_dropped_and_counted_or_kept(build):
    dataset = build.file("in.jsonl", jsonl(["", "c", ""]))
    assert rows_of(dataset) == [[*ids("c"), EOD]]
    assert dataset.manifest["records"]["dropped"] == {"empty": 2}
    assert [(entry["line"], entry["reason"]) for entry in dropped_of(dataset)] == [(1, "empty"), (3, "empty")]
    assert texts_of(build(build.folder / "in.jsonl", keep_empty=True)) == ["", "c", ""]


def test_an_id_above_16_bits_reads_back_even_if_only_an_added_token_has_it(build, tmp_path):
    size = REFERENCE.get_vocab_size() + 2
    folder, reference = variant(tmp_path / "wide", added=[f"<{number}>" for number in range(size, 70001)])
    assert reference.encode("<70000>").ids == [70000]
    with pytest.raises(ValueError, match="uint16 cannot hold"):
        build(iter(["a"]), tokenizer=folder, dtype="uint16")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["wide"]
    row = build(iter(["<70000>"]), tokenizer=folder)[0]["input_ids"]
    assert (row.dtype, row.tolist()) == (numpy.int32, [70000, EOD])


@pytest.mark.parametrize(
    ("template", "eod", "before", "after"),
    [
        ("<s> $A", True, ["<s>"], ["<|endoftext|>"]),
        ("<s> $A", False, ["<s>"], []),
        ("<s> $A </s>", True, ["<s>"], ["</s>"]),
        ("<s> $A </s>", "</s>", ["<s>"], ["</s>"]),
        ("<s> $A </s>", "<|endoftext|>", ["<s>"], ["</s>", "<|endoftext|>"]),
        (None, "</s>", [], ["</s>"]),
    ],
)
def test_a_document_is_opened_and_closed_once_and_decode_undoes_only_that(
    build, tmp_path, template, eod, before, after
):
    folder, reference = variant(tmp_path / "variant", template)
    text = "<s>a</s>"
    dataset = build(iter([text]), tokenizer=folder, eod=eod)
    inner = reference.encode(text, add_special_tokens=False).ids
    assert rows_of(dataset) == [
        [*map(reference.token_to_id, before), *inner, *map(reference.token_to_id, after)]
    ]
    assert texts_of(dataset) == [text]


def test_an_unknown_end_of_document_is_never_guessed(build, tmp_path):
    with pytest.raises(tokenmill.TokenizerError, match='has no token "<eod>"'):
        build(iter(["a"]), eod="<eod>")
    bare = write(tmp_path / "bare.json", REFERENCE.to_str().replace("<|endoftext|>", "<mark>"))
    with pytest.raises(tokenmill.TokenizerError, match="eod=False"):
        build(iter(["a"]), tokenizer=bare)


def test_special_tokens_in_text_are_counted_or_encoded_as_text(build):
    text = "x<|endoftext|>y<|endoftext|>"
    dataset = build(iter([text]))
    assert rows_of(dataset) == [[*ids("x"), EOD, *ids("y"), EOD, EOD]]
    assert dataset.manifest["records"]["counts"] == {"special_tokens_in_text": 2}
    plain = tokenizers.Tokenizer.from_str(REFERENCE.to_str())
    plain.encode_special_tokens = True
    assert rows_of(build(iter([text]), split_special_tokens=True)) == [[*plain.encode(text).ids, EOD]]


def test_cut_rows_keep_their_end_and_the_loss_is_counted(build):
    text = "one two three four five six"
    dataset = build(iter([text, "a"]), max_length=4)
    assert rows_of(dataset) == [[*ids(text)[:3], EOD], [*ids("a"), EOD]]
    assert dataset.manifest["records"]["counts"] == {"cut": 1, "cut_tokens": len(ids(text)) - 3}
    with pytest.raises(ValueError, match="leaves no room"):
        build(iter([text]), max_length=1)


def test_thousands_of_gzip_files_give_the_same_bytes_on_any_count_of_threads(build, tmp_path):
    texts = many_texts(2000)
    for number, text in enumerate(texts):
        write(tmp_path / f"in/{number:04}.json.gz", gzip.compress(jsonl([text]), 1))
    write(tmp_path / "in/1000a.jsonl", jsonl(large := many_texts(20_000)))
    results = [column_files(build(tmp_path / "in", threads=count, force=True).path) for count in (1, 3, 16)]
    assert results[0] == results[1] == results[2]
    assert texts_of(tokenmill.open(build.output)) == texts[:1001] + large + texts[1001:]


def test_other_fields_become_columns(build, cli):
    records = [
        {"text": "a", "id": "x1", "label": 3, "score": 0.5, "meta": {"url": "u", "tags": ["p q", None]}},
        {"text": "", "id": "x2", "label": 4, "score": 1, "meta": {"url": "v"}},
        {"text": "b", "id": 7, "label": "-5", "score": -2e3, "meta": {"url": None}, "note": "é\n"},
    ]
    keep = ["id:text", "label:int64", "score:float32", "meta", "meta.url", "note?"]
    dataset = build.file("in.json", json.dumps(records, indent=2), keep=keep)
    expected = [
        {"id": "x1", "label": 3, "score": 0.5, "meta": records[0]["meta"], "meta.url": "u", "note": None},
        {"id": "7", "label": -5, "score": -2000.0, "meta": {"url": None}, "meta.url": None, "note": "é\n"},
    ]
    assert [{name: row[name] for name in dataset.columns[1:]} for row in dataset] == expected
    decoded = [json.loads(line) for line in cli("decode", build.output).stdout.splitlines()]
    assert decoded == [{"text": "a", **expected[0]}, {"text": "b", **expected[1]}]


@pytest.mark.parametrize(
    ("keep", "error", "message"),
    [
        ("n:uint8", tokenmill.DataError, 'in.jsonl:1: the field "n" is a number, not uint8: "300"'),
        ("m", tokenmill.DataError, 'no field "m"; this record has "text", "n"'),
        ("n:integer", ValueError, "unknown column type"),
        ("../n", ValueError, "cannot be a column's name"),
        (["n", "n:text"], ValueError, "two columns"),
    ],
)
def test_a_column_that_cannot_be_kept_is_refused(build, keep, error, message):
    with pytest.raises(error, match=message):
        build.file("in.jsonl", jsonl(["a"], n=300), keep=keep)


def test_a_dataset_or_a_pair_can_be_encoded_anew(build, tmp_path):
    texts = many_texts(3000)
    first = build.file("in.jsonl", jsonl(texts, id="k"), keep="id", output=tmp_path / "first")
    folder, reference = variant(tmp_path / "variant", "<s> $A </s>")
    expected = [encoding.ids for encoding in reference.encode_batch(texts)]
    second = build(first, tokenizer=folder, keep="id")
    assert (rows_of(second), second[5]["id"], second.origin(5)) == (expected, "k", (str(first.path), 6))
    with pytest.raises(tokenmill.DataError, match="input_tokenizer="):
        build(first.path / "input_ids", tokenizer=folder)
    assert (
        rows_of(build(f"{first.path}/input_ids.*", tokenizer=folder, input_tokenizer=TOKENIZER)) == expected
    )
