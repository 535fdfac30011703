"""Samples from users' own data."""

import csv
import functools
import gzip
import itertools
import random

import pyarrow
import pytest
import tokenizers

import tokenmill
from building import TOKENIZER, jsonl, write
from calibrating import documents, inputs_of
from gptq_recipes import from_documents, from_stream
from tokenmill.calibration import get_samples

TEXTS = documents(600)
REFERENCE = tokenizers.Tokenizer.from_file(str(TOKENIZER / "tokenizer.json"))


@functools.cache
def encode(text):
    return REFERENCE.encode(text).ids


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))


def ours(inputs, count=12, seed=3, length=40, model=TOKENIZER, **options):
    return inputs_of(get_samples(inputs, count, seed, length, model, format="numpy", **options))


def forms(folder):
    with open(folder / "table.csv", "w", newline="") as table:
        csv.writer(table).writerows([("id", "body"), *enumerate(TEXTS)])
    write(folder / "parts/a.jsonl.gz", gzip.compress(jsonl(TEXTS[:100])))
    write(folder / "parts/b.jsonl", jsonl(TEXTS[100:]))
    return [
        (folder / "parts", {}),
        (folder / "table.csv", {"field": "body"}),
        (write(folder / "lines.txt", "".join(text + "\n" for text in TEXTS)), {"input_format": "lines"}),
        (write(folder / "split.txt", "".join(text + "%" for text in TEXTS)), {"separator": "%"}),
        (iter(TEXTS), {}),
        (pyarrow.table({"text": TEXTS}), {}),
    ]


def test_documents_from_any_input(tmp_path):
    for inputs, options in forms(tmp_path):
        assert ours(inputs, **options) == from_documents(TEXTS, encode, 12, 3, 40), inputs


@pytest.mark.parametrize("join", [None, "", "<|endoftext|>"])
def test_a_stream_from_any_input(join, tmp_path):
    expected = from_stream(encode(("\n\n" if join is None else join).join(TEXTS)), 12, 3, 40)
    for inputs, options in forms(tmp_path):
        assert ours(inputs, method="stream", join=join, **options) == expected, inputs


@pytest.mark.parametrize("held", ["100", "2K", "20K"])
def test_a_source_too_large_to_hold_gives_the_same_samples(held, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CALIBRATION_HELD", held)
    generator = random.Random(held)
    for _ in range(12):
        texts = documents(generator.choice([1, 2, 255, 256, 3000]), generator.random())
        # Long in bytes and short in tokens, or the other way round, so that guesses fail.
        texts = [*(text + generator.choice(["", " the" * 30]) for text in texts), "麦" * 40]
        count, seed, length = (
            generator.randint(1, 40),
            generator.getrandbits(40),
            generator.choice([5, 20, 119]),
        )
        file = write(tmp_path / "a.jsonl", jsonl(texts))
        assert ours(file, count, seed, length) == from_documents(texts, encode, count, seed, length)

        lengths = [len(encode(text)) for text in texts]
        with pytest.raises(tokenmill.DataError, match=f"has {max(lengths)}\n") as caught:
            ours(file, count, seed, max(lengths))
        assert caught.value.line == lengths.index(max(lengths)) + 1
    assert ours(iter(TEXTS)) == from_documents(TEXTS, encode, 12, 3, 40)


@pytest.mark.parametrize("eod", [True, False])
def test_a_dataset_or_a_pair_gives_its_stored_ids(eod, tmp_path):
    dataset = tokenmill.build(iter(TEXTS), TOKENIZER, tmp_path / "built", eod=eod, keep_empty=True)
    rows = [encode(text) + [REFERENCE.token_to_id("<|endoftext|>")] * eod for text in TEXTS]
    stream = list(itertools.chain(*rows))
    for inputs, model in itertools.product([dataset, dataset.path / "input_ids"], [None, TOKENIZER]):
        assert ours(inputs, model=model) == from_documents(rows, list, 12, 3, 40)
        for length in 1, 300, len(stream) - 1:
            assert ours(inputs, 50, 3, length, model, method="stream") == from_stream(stream, 50, 3, length)
    with pytest.raises(tokenmill.DataError, match=f"has {max(map(len, rows))}\n"):
        ours(dataset, length=5000)
    with pytest.raises(tokenmill.DataError, match=f"the stream has {len(stream):,} tokens"):
        ours(dataset, length=len(stream), method="stream")


def test_a_dataset_is_encoded_again_for_another_tokenizer(tmp_path):
    dataset = tokenmill.build(iter(TEXTS), TOKENIZER, tmp_path / "built", keep_empty=True)
    other = tokenizers.Tokenizer.from_str(REFERENCE.to_str())
    other.add_tokens(["grinds"])
    expected = from_documents(TEXTS, lambda text: other.encode(text).ids, 12, 3, 40)
    assert ours(dataset, model=write(tmp_path / "other.json", other.to_str())) == expected


def test_bad_records_fail_or_are_skipped(tmp_path):
    file = write(tmp_path / "a.jsonl", jsonl(TEXTS[:7]) + b'{"text": 1}\n' + jsonl(TEXTS[7:]))
    assert ours(file, bad_records="skip") == from_documents(TEXTS, encode, 12, 3, 40)
    with pytest.raises(tokenmill.DataError, match=r"a\.jsonl:8"):
        ours(file)
    texts = [text + "\ud800" for text in TEXTS]
    mended = [text + "\ufffd" for text in TEXTS]
    assert ours(iter(texts), replace_invalid=True) == from_documents(mended, encode, 12, 3, 40)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": None}, "a tokenizer is needed"),
        ({"method": "whole"}, '"documents", "stream"'),
        ({"join": " "}, "only a stream"),
        ({"count": 0}, "1 or more"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        ours(iter(TEXTS), **options)
