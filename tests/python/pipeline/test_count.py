"""`count` gives the numbers of the dataset that `build` would make."""

import json
import os

import numpy
import pytest
import tokenizers

import tokenmill
from building import TOKENIZER, jsonl, many_texts, write
from chats import CHATML, chat, save_tokenizer
from proteins import random_sequences, write_esm

PERCENTILES = {"min": 0, "p10": 10, "p50": 50, "p90": 90, "p99": 99, "max": 100}


def assert_as_built(counted, dataset):
    lengths = [len(row["input_ids"]) for row in dataset]
    assert counted["records"] == dataset.manifest["records"]
    assert (counted["rows"], counted["tokens"]) == (len(dataset), sum(lengths))
    assert counted["lengths"] == {
        name: numpy.percentile(lengths, level, method="inverted_cdf") for name, level in PERCENTILES.items()
    }


def test_the_figures_are_the_references(sample_corpus, sample_texts):
    reference = tokenizers.Tokenizer.from_file(str(TOKENIZER / "tokenizer.json"))
    tokens = sum(len(reference.encode(text).ids) for text in sample_texts)
    size = sum(len(text.encode()) for text in sample_texts)
    (counted,) = tokenmill.count(sample_corpus, TOKENIZER, eod=False)
    assert (counted["documents"], counted["tokens"], counted["bytes"]) == (len(sample_texts), tokens, size)
    assert counted["bytes_per_token"] == pytest.approx(size / tokens)
    (cut,) = tokenmill.count(sample_corpus, TOKENIZER, eod=False, max_length=5)
    assert cut["bytes_per_token"] == counted["bytes_per_token"] and cut["lengths"]["max"] == 5


@pytest.mark.parametrize(
    "options", [{"threads": 1}, {"threads": 5}, {"max_length": 30}, {"keep_empty": True}]
)
def test_each_tokenizer_keeps_and_drops_what_its_build_would(build, prompt_models, tmp_path, options):
    # BERT makes nothing of a blank, and the others do.
    texts = [*many_texts(9000), " ", "", "long " * 5000]
    write(tmp_path / "in/a.jsonl", jsonl(texts) + b'{"text": 5}\nbroken\n' + jsonl(texts))
    write(tmp_path / "in/b.jsonl", "")
    write(tmp_path / "in/c.jsonl", jsonl(texts[-100:]) + b'{"text": "cut')
    options = {"bad_records": "skip", "max_bad_share": 1, **options}
    counts = tokenmill.count(tmp_path / "in", list(prompt_models.values()), **options)
    for counted, model in zip(counts, prompt_models.values(), strict=True):
        assert counted["tokenizer"] == str(model)
        assert_as_built(counted, build(tmp_path / "in", tokenizer=model, **options))


def test_every_kind_of_data_is_counted(build, tmp_path):
    model, esm = save_tokenizer(tmp_path / "model", CHATML), write_esm(tmp_path / "esm")
    questions = [{"q": "why " * n, "a": "so " * n} for n in range(1, 9)]
    for records, tokenizer, options in [
        (
            [chat("a", "b", "c", "d " * n) for n in range(1, 40)],
            model,
            {"kind": "chat", "row_per_answer": True},
        ),
        ([chat("a", "b " * n) for n in range(1, 40)], model, {"kind": "chat", "max_length": 40}),
        ({"sequence": random_sequences(30)}, esm, {"kind": "protein"}),
        (questions, TOKENIZER, {"kind": "prompt", "prompt": "{q}", "target": "{a}"}),
        ([[1, 2], [3]], TOKENIZER, {}),
    ]:
        for counted in tokenmill.count(records, [tokenizer, tokenizer], **options):
            assert_as_built(counted, build(records, tokenizer=tokenizer, **options))


def test_splits_are_counted_apart_and_together(build, tmp_path):
    write(tmp_path / "in/train.jsonl", jsonl(many_texts(30)))
    write(tmp_path / "in/test.jsonl", jsonl(many_texts(7)))
    (counted,) = tokenmill.count(tmp_path / "in", TOKENIZER)
    build(tmp_path / "in")
    assert list(counted["splits"]) == ["train", "test"] and counted["documents"] == 37
    for split, figures in counted["splits"].items():
        assert_as_built(figures, tokenmill.open(build.output / split))


def test_the_command_reads_a_pipe_once_and_writes_nothing(cli, prompt_models, tmp_path):
    models = [str(prompt_models["bert"]), str(TOKENIZER)]
    arguments = ["count", "-", "-t", models[0], "-t", models[1], "--field", "body"]
    lines = jsonl(many_texts(1500)).decode().replace('"text"', '"body"')
    counts = json.loads(cli(*arguments, "--json", input=lines, cwd=tmp_path).stdout)
    expected = tokenmill.count(iter(many_texts(1500)), models)
    assert [one | {"records": None} for one in counts] == [one | {"records": None} for one in expected]
    header, *table = map(str.split, cli(*arguments, input=lines, cwd=tmp_path).stdout.splitlines())
    assert [dict(zip(header, row, strict=True))["tokens"] for row in table] == [
        f"{one['tokens']:,}" for one in expected
    ]
    assert os.listdir(tmp_path) == []


def test_faults_are_reported_as_by_build(cli, tmp_path):
    source = write(tmp_path / "in.jsonl", jsonl(["a", "b"]) + b"{}\n")
    assert "in.jsonl:3" in cli("count", source, "-t", TOKENIZER, status=1).stderr
    assert "in.jsonl:3" in cli("count", source, "-t", TOKENIZER, "--bad-records", "skip").stderr
    assert "unknown flag" in cli("count", source, "-t", TOKENIZER, "--shard", "0/2", status=2).stderr
    with pytest.raises(TypeError, match="validation_share"):
        tokenmill.count(source, TOKENIZER, validation_share=0.5)
    with pytest.raises(ValueError, match="at least one"):
        tokenmill.count(source, [])
