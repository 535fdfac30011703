"""Each command that reads a dataset takes a folder of splits, and never mixes them."""

import json

import pytest

import tokenmill
from building import jsonl, many_texts, texts_of, write

SPLITS = ["train", "validation"]


@pytest.fixture
def folder(build):
    build(iter(many_texts(200)), validation_share=0.2)
    return build.output


def texts_in(folder):
    return {split: texts_of(tokenmill.open(folder / split)) for split in SPLITS}


def test_decode(cli, folder, tmp_path):
    expected = [{"text": text, "split": split} for split, texts in texts_in(folder).items() for text in texts]
    assert [json.loads(line) for line in cli("decode", folder).stdout.splitlines()] == expected
    cli("decode", folder, "-o", tmp_path / "out", "--format", "text")
    assert {s: (tmp_path / f"out/{s}.txt").read_text().splitlines() for s in SPLITS} == texts_in(folder)
    assert "a file of its own" in cli("decode", folder, "-o", tmp_path / "all.jsonl", status=2).stderr
    assert "cannot tell splits apart" in cli("decode", folder, "--format", "text", status=2).stderr


def test_inspect_and_verify(cli, folder, tmp_path):
    report = json.loads(cli("inspect", folder, "--json", "--html", tmp_path / "page.html").stdout)
    assert report == {"splits": {split: tokenmill.open(folder / split).inspect() for split in SPLITS}}
    assert sorted(page.name for page in tmp_path.glob("*.html")) == [f"page-{split}.html" for split in SPLITS]
    assert cli("inspect", folder).stdout == "\n".join(cli("inspect", folder / s).stdout for s in SPLITS)
    assert "DIR/train" in cli("inspect", folder, "--row", 0, status=2).stderr
    assert cli("verify", folder).stderr.count("intact") == 2


def test_select_and_merge(cli, folder, tmp_path):
    summary = json.loads(cli("select", folder, "--shuffle", "-o", tmp_path / "out", "--json").stdout)
    expected = texts_in(folder)
    assert {split: each["rows"] for split, each in summary["splits"].items()} == {
        s: len(expected[s]) for s in SPLITS
    }
    shuffled = texts_in(tmp_path / "out")
    assert shuffled != expected
    assert {s: sorted(shuffled[s]) for s in SPLITS} == {s: sorted(expected[s]) for s in SPLITS}
    assert "reused" in cli("select", folder, "--shuffle", "-o", tmp_path / "out").stderr

    cli("merge", folder, tmp_path / "out", "-o", tmp_path / "both")
    assert texts_in(tmp_path / "both") == {split: expected[split] + shuffled[split] for split in SPLITS}
    assert (
        "Name one of its splits"
        in cli("merge", folder, folder / "train", "-o", tmp_path / "x", status=1).stderr
    )
    for flag in (["--rows", ":5"], ["--validation-share", "0.5"]):
        assert "one of them" in cli("select", folder, *flag, "-o", tmp_path / "x", status=2).stderr


def test_shards_are_not_taken_for_splits(build, cli, sample_tokenizer, tmp_path):
    shards, out = tmp_path / "shards", tmp_path / "new"
    source = write(tmp_path / "in.jsonl", jsonl(many_texts(20)))
    for index in range(2):
        build(source, output=shards / str(index), shard=(index, 2))
    for command, *flags in (["decode"], ["export", "--to", "nanogpt"], ["build", "-t", sample_tokenizer]):
        assert "have not been merged" in cli(command, shards, *flags, "-o", out, status=1).stderr
    cli("select", shards, "-o", out)
    assert texts_of(tokenmill.open(out)) == many_texts(20)
