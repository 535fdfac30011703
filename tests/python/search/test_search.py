"""Search finds exactly the rows whose text, as `tokenizers` decodes it, has the phrase."""

import json
import random

import pytest
import tokenizers

import tokenmill
from building import TOKENIZER, many_texts, write
from chats import CHATML, chat, save_tokenizer
from made_datasets import write_dataset, write_pair
from proteins import random_sequences, write_esm
from random_tokenizers import random_configuration
from small_tokenizers import FAMILIES, write_model_folder
from views import some_view


def rows_of(matches):
    return [match["row"] for match in matches]


def check_phrases(rng, dataset, texts, tokenizer, count):
    """Parts of the texts, of two neighbours together, and with a letter changed."""
    for _ in range(count):
        row = rng.randrange(len(texts))
        source = texts[row] + (texts[(row + 1) % len(texts)] if rng.random() < 0.2 else "")
        start = rng.choice([0, rng.randrange(len(source) + 1)])
        phrase = source[start : start + rng.choice([1, 2, 3, 5, 9, 20, 64, 100])]
        phrase = (phrase if rng.random() < 0.8 else phrase[:-1] + "e") or "e"
        matches = dataset.search(phrase, tokenizer=tokenizer)
        expected = [
            (row, text.index(phrase), text.count(phrase)) for row, text in enumerate(texts) if phrase in text
        ]
        found = [(one["row"], one["start"], one["count"]) for one in matches if one["match"] == phrase]
        assert found == expected, phrase
        # The tokenizer's own spelling of the phrase is found as completely.
        for spelling in {match["match"] for match in matches} - {phrase}:
            wanted = [row for row, text in enumerate(texts) if phrase in text or spelling in text]
            assert rows_of(matches) == wanted, phrase


def random_rows(rng, ids):
    """No encoder would cut text so. Few kinds of id make phrases recur."""
    pool = rng.sample(ids, min(len(ids), 30))
    return [rng.choices(rng.choice([pool, pool[:4], ids]), k=rng.randrange(70)) for _ in range(40)]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("dtype", ["u2", "i4", "i8"])
def test_any_cut_of_a_phrase_is_found(family, dtype, sample_texts, tmp_path):
    rng = random.Random(family + dtype)
    folder = write_model_folder(family, sample_texts, tmp_path)
    reference = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    # Ids 1 and 2 frame a row, and are no part of its text there.
    rows = random_rows(rng, [0, *range(3, reference.get_vocab_size())])
    for text in sample_texts[:20]:
        cuts = sorted(rng.sample(range(len(text)), min(len(text), 30)))
        parts = [text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        rows.append([id for part in parts for id in reference.encode(part, add_special_tokens=False).ids])
    texts = [reference.decode(row, skip_special_tokens=False) for row in rows]
    dataset = tokenmill.open(write_pair(tmp_path / "pair", rows, dtype))
    check_phrases(rng, dataset, texts, tokenmill.Tokenizer.load(folder), 250)


def test_any_decoder_is_heeded(tmp_path):
    rng, checked = random.Random(0), 0
    for number in range(150):
        config = json.dumps(random_configuration(rng) | {"post_processor": None})
        try:
            tokenizer = tokenmill.Tokenizer.load(write(tmp_path / f"{number}.json", config))
        except tokenmill.TokenizerError:
            continue
        reference = tokenizers.Tokenizer.from_str(config)
        ids = sorted(set(reference.get_vocab().values()) - {tokenizer.eos_token_id})
        rows = [row for row in random_rows(rng, ids) if row]
        texts = [reference.decode(row, skip_special_tokens=False) for row in rows]
        check_phrases(rng, tokenmill.open(write_pair(tmp_path / str(number), rows)), texts, tokenizer, 20)
        checked += 1
    assert checked > 100


def test_a_phrase_is_normalized_as_the_text_was(build, prompt_models):
    texts = ["The Mill,  doesn't\nTURN.", "the miller", "a ☃ stands by the mill", "the ☂"]
    dataset = build(iter(texts), tokenizer=prompt_models["bert"])
    assert [(one["row"], one["match"]) for one in dataset.search("Mill, doesn't TÜRN")] == [
        (0, "mill, doesn ' t turn")
    ]
    assert rows_of(dataset.search("The Mill")) == [0, 1, 2]
    assert rows_of(dataset.search(" ILL")) == []
    assert rows_of(dataset.search("☃ stands by")) == [2]
    assert dataset.search("☄") == dataset.search("the ☄") == dataset.search("[CLS]") == []


def test_proteins_are_found_as_residues(build, tmp_path):
    sequences = random_sequences(50, 200, "LAGVlag")
    dataset = build(iter(sequences), tokenizer=write_esm(tmp_path / "esm"), kind="protein", keep_case=True)
    check_phrases(random.Random(0), dataset, sequences, None, 200)


def test_both_sides_of_a_pair_and_a_decoders_labels_are_searched(build, tmp_path):
    record = {"prompt": "Which?", "chosen": "the mill", "rejected": "the river"}
    model = save_tokenizer(tmp_path / "model", CHATML)
    pairs = build([record], tokenizer=model, kind="chat", pairs=True)
    assert [match["column"] for match in pairs.search("e rive")] == ["rejected_input_ids"]
    assert len(pairs.search("Which?<|im_end|>\n<|im")) == 2
    assert rows_of(
        build([chat("a", "b"), chat("c", "the mill")], tokenizer=model, kind="chat").search("e m")
    ) == [1]
    answers = build([record], kind="prompt", prompt="{prompt}", target="{chosen}", seq2seq=True)
    assert [match["column"] for match in answers.search("mill")] == ["labels"]


def test_matches_come_in_order_on_any_threads(build):
    texts = many_texts(30_000)
    dataset = build(iter(texts))
    expected = [row for row, text in enumerate(texts) if "9: wörd1" in text]
    for threads in (1, 5):
        assert rows_of(tokenmill.search(dataset, "9: wörd1", threads=threads)) == expected
        assert (
            rows_of(tokenmill.search(dataset.path, "9: wörd1", limit=150, threads=threads)) == expected[:150]
        )


def test_parts_are_searched_as_one(build, tmp_path):
    rows = [build.tokenizer.encode(text) for text in ["the mill", "the", " mill", "a mill", "the mill"]]
    write_dataset(tmp_path / "parts", rows, cuts=[2, 4])
    assert rows_of(tokenmill.search(tmp_path / "parts", "the mill", tokenizer=TOKENIZER)) == [0, 4]


@pytest.mark.parametrize("seed", range(6))
def test_a_view_has_its_own_row_numbers(build, seed):
    rng, texts = random.Random(seed), many_texts(400)
    records = [{"text": text, "n": n, "url": ""} for n, text in enumerate(texts)]
    view, _ = some_view(build(records, keep=["n", "url"]), rng)
    numbers = view["n"]
    check_phrases(rng, view, [texts[n] for n in numbers], None, 30)
    assert [match["origin"]["line"] for match in view.search("document")] == [n + 1 for n in numbers]
    assert view.select([]).search("document") == []
    traced = tokenmill.Loader(view, 8, None, "padded").trace(1)
    assert [row["text"] for row in traced] == [texts[numbers[row["row"]]] for row in traced] != []


def test_the_command_shows_row_origin_and_context(build, cli):
    lines = [{"text": "no"}, {"text": "é" * 50 + "-x \x1b[2J\n-x" + "z" * 50}]
    dataset = build.file("in.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    source = str(build.folder / "in.jsonl")
    (match,) = json.loads(cli("search", dataset.path, "--json", "--", "-x").stdout)
    assert [match] == dataset.search("-x")
    assert match == {
        "split": None,
        "row": 1,
        "column": "input_ids",
        "origin": {"file": source, "line": 2},
        "start": 50,
        "count": 2,
        "match": "-x",
        "context": lines[1]["text"][10:92],
    }
    (line,) = cli("search", dataset.path, "é-x").stdout.splitlines()
    assert line.startswith(f"row 1  {source}:2  éé") and "\x1b" not in line
    assert cli("search", dataset.path, "absent", status=1).stdout == ""
    assert json.loads(cli("search", dataset.path, "absent", "--json", status=1).stdout) == []
    assert "the phrase is empty" in cli("search", dataset.path, "", status=2).stderr


def test_splits_and_urls_are_searched(build, tmp_path):
    for split in ("train", "test"):
        write(tmp_path / "in" / f"{split}.jsonl", json.dumps({"text": f"the {split} mill"}))
    build(tmp_path / "in")
    found = {match["split"]: match["context"] for match in tokenmill.search(build.output, "mill")}
    assert found == {"train": "the train mill", "test": "the test mill"}
    assert len(tokenmill.search(build.output, "mill", limit=1)) == 1
    build(iter(["no", "a mill"]), output="memory://searched/one")
    assert rows_of(tokenmill.search("memory://searched/one", "mill")) == [1]


def test_what_cannot_be_searched_is_refused(build, tmp_path):
    pair = write_pair(tmp_path / "pair", [[5, 6], [7, 8, *[60_000] * 8]])
    with pytest.raises(tokenmill.DatasetError, match="which tokenizer"):
        tokenmill.search(pair, "mill")
    with pytest.raises(tokenmill.DatasetError, match=r"row 1 .* outside the tokenizer's"):
        tokenmill.search(pair, "mill", tokenizer=TOKENIZER)
    with pytest.raises(TypeError, match="phrase must be a str"):
        tokenmill.search(pair, b"mill")
    file = build(iter(many_texts(3000))).path / "input_ids.bin"
    file.write_bytes(file.read_bytes()[:-2] + b"\1\0")
    with pytest.raises(tokenmill.DatasetError, match="damaged"):
        tokenmill.search(build.output, "mill")


@pytest.mark.parametrize("layout", ["windows", "padded", "packed"])
def test_a_trace_has_the_text_that_is_served(build, prompt_models, layout):
    texts = [f"row {number} " + "of the mill " * number for number in range(12)]
    dataset = build(iter(texts), tokenizer=prompt_models["roberta"])
    loader = tokenmill.Loader(dataset, 2, 16, layout, drop_last=False)
    traced = [row for step in range(len(loader)) for row in loader.trace(step)]
    parts = sorted({(row["row"], row["start"], row["text"]) for row in traced})
    assert ["".join(text for own, _, text in parts if own == row) for row in range(12)] == texts


def test_a_trace_of_a_bare_pair_has_no_text(tmp_path):
    (row,) = tokenmill.Loader(write_pair(tmp_path / "pair", [[5, 6]]), 1, 2).trace(0)
    assert row["text"] is None
