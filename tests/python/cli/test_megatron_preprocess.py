"""`megatron preprocess`, against preprocess_data.py's rules and each reference tokenizer."""

import base64
import gzip
import hashlib
import io
import itertools
import json
import os

import pytest
import sentencepiece
import tiktoken
import tokenizers

from building import TOKENIZER, jsonl, write
from made_datasets import pair_bytes, read_pair

NULL = ["--tokenizer-type", "NullTokenizer", "--vocab-size", 100]
SAMPLE = ["--tokenizer-type", "HuggingFaceTokenizer", "--tokenizer-model", TOKENIZER]
REFERENCE = tokenizers.Tokenizer.from_file(str(TOKENIZER / "tokenizer.json"))
EOD = REFERENCE.token_to_id("<|endoftext|>")


def expected(documents, encode, eod=None, dtype="u2"):
    rows, boundaries = [], [0]
    for document in documents:
        sentences = [
            ids for text in (document if isinstance(document, list) else [document]) if (ids := encode(text))
        ]
        if sentences and eod is not None:
            sentences[-1].append(eod)
        rows += sentences
        boundaries.append(len(rows))
    return pair_bytes(rows, dtype, boundaries)


def sample_ids(text):
    return REFERENCE.encode(text).ids


@pytest.fixture
def preprocess(cli, tmp_path):
    def run(documents, *flags, name="p_text_document", **options):
        path = write(tmp_path / "in.jsonl", jsonl(documents))
        done = cli(
            "megatron",
            "preprocess",
            "--input",
            path,
            "--output-prefix",
            tmp_path / "out/p",
            "--workers",
            2,
            *flags,
            **options,
        )
        return done.stderr if done.returncode else read_pair(tmp_path / "out" / name)

    return run


def test_the_toy_set_has_megatrons_own_index(preprocess, tmp_path):
    pair = preprocess(["11 12", "21 22 23 24", "31", "41 42 43"], *NULL, "--append-eod", "--log-interval", 5)
    assert hashlib.md5(pair[".idx"]).hexdigest() == "c68163114a21ed4c99a991af7d8b82b0"
    assert sorted(os.listdir(tmp_path / "out")) == ["p_text_document.bin", "p_text_document.idx"]
    assert preprocess(["70000"], *NULL[:-1], 70001) == pair_bytes([[70000]], "i4")
    assert 'in.jsonl:2: "100" is not an id below 100' in preprocess(["1", "100"], *NULL, status=1)


@pytest.mark.parametrize("eod", [EOD, None])
def test_empty_documents_and_sentence_lists(preprocess, eod):
    documents = ["", "c", "", ["One.", "", " Two.", ""], [], [""], "a<|endoftext|>"]
    flags = [] if eod is None else ["--append-eod"]
    assert preprocess(documents, *SAMPLE, *flags) == expected(documents, sample_ids, eod)


def test_each_key_gets_a_pair_and_bad_records_can_be_listed(cli, tmp_path):
    path = write(tmp_path / "in", '{"a": "1", "b": "2 3"}\n{"a": "4"}\n{"a": "5", "b": "6"}\n')
    arguments = [
        "megatron",
        "preprocess",
        "--input",
        path,
        "--output-prefix",
        tmp_path / "p",
        *NULL,
        "--json-keys",
        "a",
        "b",
    ]
    assert 'in:2: no field "b"' in cli(*arguments, status=1).stderr
    cli(*arguments, "--bad-records", "skip")
    assert read_pair(tmp_path / "p_a_document") == pair_bytes([[1], [4], [5]])
    assert read_pair(tmp_path / "p_b_document") == pair_bytes([[2, 3], [6]])
    assert json.loads((tmp_path / "p_b_document.dropped.jsonl").read_text())["line"] == 2


@pytest.mark.parametrize(
    ("flags", "parts"),
    [([], [[0, 3, 6], [1, 4], [2, 5]]), (["--keep-sequential-samples"], [[0, 1, 2], [3, 4, 5], [6]])],
)
def test_partitions_are_dealt_out_and_joined(cli, tmp_path, flags, parts):
    documents = ["a", "", ["b", "c"], "d", "e", "f", "g"]
    write(tmp_path / "in/0.jsonl", jsonl(documents[:4]))
    write(tmp_path / "in/1.jsonl.gz", gzip.compress(jsonl(documents[4:])))
    cli(
        "megatron",
        "preprocess",
        "--input",
        tmp_path / "in/*",
        "--output-prefix",
        tmp_path / "p",
        *SAMPLE,
        "--partitions",
        3,
        *flags,
    )
    for name, numbers in [*zip(["p_0", "p_1", "p_2"], parts, strict=True), ("p", itertools.chain(*parts))]:
        assert read_pair(tmp_path / f"{name}_text_document") == expected(
            [documents[n] for n in numbers], sample_ids
        )


@pytest.mark.parametrize(
    ("flags", "sentences"),
    [
        ([], ["Dr. No came.", "He left.", "End"]),
        (["--keep-newlines"], ["Dr. No came.\n\n", "He left. ", "End"]),
    ],
)
def test_sentences_are_split_by_nltk(preprocess, tmp_path, flags, sentences):
    model = {
        "abbrev_types.txt": "dr",
        "collocations.tab": "",
        "sent_starters.txt": "",
        "ortho_context.tab": "",
    }
    for name, content in model.items():
        write(tmp_path / "nltk/tokenizers/punkt_tab/toy" / name, content)
    flags = [*SAMPLE, "--split-sentences", "--append-eod", *flags]
    environment = {**os.environ, "NLTK_DATA": str(tmp_path / "nltk")}
    pair = preprocess(
        ["Dr. No came.\n\nHe left. End", ""], *flags, "--lang", "toy", name="p_text_sentence", env=environment
    )
    assert pair == expected([sentences, []], sample_ids, EOD)


def test_gpt2_takes_a_vocabulary_and_merges(preprocess, tmp_path, sample_texts):
    vocabulary, merges = REFERENCE.model.save(str(tmp_path), "toy")
    flags = ["--tokenizer-type", "GPT2BPETokenizer", "--vocab-file", vocabulary, "--append-eod"]
    assert "needs --merge-file" in preprocess(["a"], *flags, status=2)
    assert preprocess(sample_texts, *flags, "--merge-file", merges) == expected(sample_texts, sample_ids, EOD)


@pytest.mark.parametrize("lower_case", [True, False])
def test_bert_adds_its_own_tokens_and_ends_with_its_separator(preprocess, tmp_path, lower_case):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "The", "cafe", "café", "##s", "."]
    path = write(tmp_path / "words.txt", "\n".join(words) + "\n")
    reference = tokenizers.BertWordPieceTokenizer(str(path), lowercase=lower_case)
    reference.add_special_tokens([] if lower_case else [f"<extra_id_{n}>" for n in range(100)])
    documents = ["The cafés. <extra_id_7>", "", ["the", "x"]]
    kind = "BertWordPieceLowerCase" if lower_case else "BertWordPieceCase"
    pair = preprocess(documents, "--tokenizer-type", kind, "--vocab-file", path, "--append-eod")
    assert pair == expected(documents, lambda text: reference.encode(text).ids, 3)


@pytest.mark.parametrize("kind", ["SentencePieceTokenizer", "GPTSentencePieceTokenizer", "Llama2Tokenizer"])
def test_sentencepiece_adds_no_bos(preprocess, tmp_path, sample_texts, kind):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sample_texts),
        model_writer=(model := io.BytesIO()),
        model_type="bpe",
        vocab_size=400,
        minloglevel=2,
    )
    reference = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    documents = [*sample_texts, "", "<s> a </s>"]
    flags = [
        "--tokenizer-type",
        kind,
        "--tokenizer-model",
        write(tmp_path / "toy.model", model.getvalue()),
        "--append-eod",
    ]
    assert preprocess(documents, *flags) == expected(documents, reference.encode, reference.eos_id())
    assert preprocess(documents, *flags, "--tokenizer-eod-id", 7) == expected(documents, reference.encode, 7)


def test_tiktoken_ranks_follow_the_special_tokens(preprocess, tmp_path, sample_texts):
    tokens = [*(bytes([byte]) for byte in range(256)), b"th", b"the", b" the", b"in", b"12", b"unused"]
    entries = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(tokens)
    ]
    special = ["<unk>", "<s>", "</s>", "<mask>", "<pad>", "<cls>", "<sep>", "<SPECIAL_7>"]
    reference = tiktoken.Encoding(
        "toy",
        pat_str=r"[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+",
        mergeable_ranks={token: 8 + rank for rank, token in enumerate(tokens[:-1])},
        special_tokens={token: id for id, token in enumerate(special)},
    )
    documents = [*sample_texts, "12 unused<SPECIAL_7><s>"]
    flags = [
        "--tokenizer-type",
        "TikTokenizer",
        "--tokenizer-model",
        write(tmp_path / "toy.json", json.dumps(entries)),
    ]
    flags += [
        "--tiktoken-pattern",
        "v1",
        "--tiktoken-num-special-tokens",
        8,
        "--vocab-size",
        7 + len(tokens),
        "--append-eod",
    ]
    assert preprocess(documents, *flags) == expected(
        documents, lambda text: reference.encode(text, allowed_special="all"), 2
    )
