"""A file that is not data is never a document, and no record is read twice."""

import gzip
import json
import re

import pyarrow
import pytest

import tokenmill
from building import TOKENIZER, jsonl, texts_of, write


def fill(folder, names):
    """Each file has one document, which is its name."""
    for name in names:
        content = (
            jsonl([name])
            if ".json" in name
            else f"text\n{name}\n".encode()
            if ".csv" in name
            else name.encode()
        )
        write(folder / name, gzip.compress(content) if name.endswith(".gz") else content)
    return folder


@pytest.mark.parametrize(
    ("data", "others", "words"),
    [
        (["x.jsonl", "y/z.jsonl"], ["notes.txt"], "several kinds"),
        (["x.jsonl.gz"], ["load.py", "more.py"], "several kinds"),
        (["x.csv"], ["x.jsonl"], "same records"),
        (["x.jsonl.gz", "y.jsonl.gz"], ["x.jsonl"], "same records"),
        (["a.txt"], ["run.py"], "several kinds"),
        (["x.jsonl"], ["x.jsonl.gz"], "same records"),
        (["test.jsonl"], ["corpus.jsonl"], "splits"),
        (["train/0.jsonl"], ["validation/0.jsonl", "extra.jsonl"], "splits"),
    ],
)
def test_a_mixture_is_refused_with_a_glob_that_takes_the_data(build, tmp_path, data, others, words):
    folder = fill(tmp_path / "in", data + others)
    with pytest.raises(tokenmill.DataError, match=words) as raised:
        build(folder)
    assert not build.output.exists()
    assert texts_of(build(re.search("'(.*?)'", str(raised.value))[1])) == data
    assert texts_of(build(f"{folder}/**/*")) == sorted(data + others)


@pytest.mark.parametrize(
    ("data", "side"),
    [
        (["part-0.jsonl"], ["README.md", "_SUCCESS", "_committed_7", "_temporary/0/part-1.jsonl"]),
        (
            ["README.md", "blood-test.txt", "other.txt", "train-times.txt"],
            ["LICENSE.txt", "SHA256SUMS.txt", "_temporary/0/a.txt", "other.txt.md5"],
        ),
        (["v=model train/0.jsonl", "v=unit test/0.jsonl"], []),
        (["part-00000", "part-00001"], ["_SUCCESS", "_committed_7"]),
        (["a.py", "test/b.c", "train.py", "z.h"], []),
    ],
)
def test_known_side_files_are_passed_over_and_listed(build, tmp_path, data, side):
    dataset = build(fill(tmp_path / "in", data + side))
    assert texts_of(dataset) == data
    assert dataset.manifest["build"].get("passed_over", []) == [str(tmp_path / "in" / name) for name in side]


def splits_of(build):
    names = json.loads((build.output / "manifest.json").read_text())["splits"]
    return {name: texts_of(tokenmill.open(build.output / name)) for name in names}


@pytest.mark.parametrize(
    "splits",
    [
        {"train": ["data/train-00000-of-00001.jsonl"], "test_sft": ["data/test_sft-00000-of-00001.jsonl"]},
        {"train": ["train/0.jsonl", "train/1.jsonl"], "validation": ["dev/0.jsonl"]},
        {"train": ["ptb.train.txt"], "test": ["ptb.test.txt"], "validation": ["ptb.valid.txt"]},
    ],
)
def test_splits_stay_apart(build, cli, tmp_path, splits):
    folder = fill(tmp_path / "in", [name for names in splits.values() for name in names])
    build(iter(["what was there before"]))
    assert texts_of(build(folder)) == splits["train"]
    assert splits_of(build) == splits
    assert cli("build", folder, "-t", TOKENIZER, "-o", build.output).stderr.count("reused") == len(splits)
    for options in ({"shard": (0, 2)}, {"validation_share": 0.5}, {"output": None}):
        with pytest.raises(tokenmill.DataError, match="would be merged") as raised:
            build(folder, **options)
    assert texts_of(build(re.search("'(.*?)'", str(raised.value))[1])) == splits["train"]


def test_a_bad_split_leaves_the_old_output_and_keeps_the_work(build, cli, tmp_path):
    folder = fill(tmp_path / "in", ["train.jsonl"])
    write(folder / "test.jsonl", "{")
    build(iter(["old"]))
    with pytest.raises(tokenmill.DataError, match=r"test\.jsonl:1"):
        build(folder)
    assert texts_of(tokenmill.open(build.output)) == ["old"]
    fill(folder, ["test.jsonl"])
    assert "resumed" in cli("build", folder, "-t", TOKENIZER, "-o", build.output).stderr
    assert splits_of(build) == {"train": ["train.jsonl"], "test": ["test.jsonl"]}


def test_a_dataset_card_says_which_files_are_the_data(build, tmp_path):
    folder = fill(tmp_path / "in", ["data/a/0.jsonl", "held/1.jsonl", "sample/0.jsonl"])
    card = """---
configs:
- config_name: sample
  data_files: sample/*
- config_name: {}
  data_files:
  - split: train
    path: data/**
  - split: held_out
    path: ["held/*"]
---
"""
    write(folder / "README.md", card.format("default"))
    build(folder)
    assert splits_of(build) == {"train": ["data/a/0.jsonl"], "held_out": ["held/1.jsonl"]}
    write(folder / "README.md", card.format("other"))
    with pytest.raises(tokenmill.DataError, match='configurations "sample", "other"') as raised:
        build(folder)
    assert texts_of(build(re.search("'(.*?)'", str(raised.value))[1])) == ["sample/0.jsonl"]


@pytest.mark.parametrize(
    ("names", "card", "words"),
    [
        (["data/x.jsonl", "data/load.py"], "data_files: data/*", "several kinds"),
        (["data/x.jsonl", "data/x.jsonl.gz"], "data_dir: data", "same records"),
        (["b.jsonl"], "data_files: [{split: train, path: a.jsonl}, {split: test, path: b.jsonl}]", "no such"),
        (["b.jsonl"], "data_files: b.jsonl\npretty_name: a: b", "not valid YAML"),
    ],
)
def test_a_card_does_not_hide_a_fault(build, tmp_path, names, card, words):
    write(tmp_path / "in/README.md", f"\ufeff---\nconfigs:\n- config_name: default\n  {card}\n---\n")
    with pytest.raises(tokenmill.DataError, match=words):
        build(fill(tmp_path / "in", names))


def test_a_file_that_is_reached_twice_is_read_once_unless_it_is_named_twice(build, tmp_path):
    folder = fill(tmp_path / "in", ["v1/x.jsonl"])
    (folder / "v2").symlink_to("v1")
    dataset = build(folder)
    assert (len(dataset), dataset.manifest["build"]["passed_over"]) == (1, [str(folder / "v2/x.jsonl")])
    with pytest.raises(tokenmill.DataError, match="read twice"):
        build([folder, folder / "v1"])
    assert len(build([folder / "v1/x.jsonl"] * 2)) == 2


def test_a_users_array_beside_the_splits_is_not_deleted(build, tmp_path):
    build(fill(tmp_path / "in", ["train.jsonl", "test.jsonl"]))
    write(build.output / "test.npy", "mine")
    with pytest.raises(tokenmill.DatasetError, match="no part of the dataset"):
        build(tmp_path / "in", force=True)


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json"])
def test_a_table_that_keeps_deleted_rows_is_refused(build, tmp_path, log):
    with pytest.raises(tokenmill.DataError, match="deleted and older rows"):
        build(fill(tmp_path / "in", ["0.parquet", log]))


def test_a_fasta_index_is_no_document(build, tmp_path):
    write(tmp_path / "in/a.fasta", ">a\nMKT\n")
    write(tmp_path / "in/a.fasta.fai", "a\t3\t3\t3\t4\n")
    assert texts_of(build(tmp_path / "in")) == ["MKT"]


def test_a_folder_that_datasets_saved_has_the_files_that_its_state_lists(build, tmp_path):
    """tests/conformance/test_building.py has the real library."""
    names = ["data-00000-of-00001.arrow", "cache-0a1b.arrow", "data-00001-of-00002.arrow"]
    write(tmp_path / "in/state.json", json.dumps({"_data_files": [{"filename": names[0]}]}))
    for name in names:
        table = pyarrow.table({"text": [name]})
        with pyarrow.ipc.new_stream(tmp_path / "in" / name, table.schema) as stream:
            stream.write_table(table)
    assert texts_of(build(tmp_path / "in")) == names[:1]
    (tmp_path / "in" / names[0]).unlink()
    with pytest.raises(tokenmill.DataError, match=r"state\.json lists it"):
        build(tmp_path / "in")


POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
PAGE = "\n<!DOCTYPE html><html><body>403 Forbidden</body></html>"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        *[(name, POINTER, "git lfs pull") for name in ("a.txt", "a.parquet", "a.jsonl.zst", "a.csv")],
        *[(name, PAGE, "web page") for name in ("a.gz", "a.txt.gz", "a.jsonl", "a.parquet")],
        ("a.zst", '<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "web page"),
    ],
)
def test_what_a_failed_download_leaves_is_refused(build, name, content, words):
    with pytest.raises(tokenmill.DataError, match=words):
        build.file(name, content)


def test_a_page_that_is_meant_is_a_document(build):
    assert (
        texts_of(build.file("a.html.gz", gzip.compress(PAGE.encode())))
        == texts_of(build.file("a.txt", PAGE))
        == [PAGE]
    )


@pytest.mark.parametrize(
    ("name", "content", "options", "words"),
    [
        ("a.txt.gz", "Entry not found", {}, "server's reply"),
        ("a.txt", jsonl("ab"), {}, "looks like JSON Lines"),
        ("a.dat", "id,body\n1,a\n", {"field": "body"}, "one document"),
        ("a.txt", "MKT\nAAA\n", {"kind": "protein"}, "one protein"),
        ("a.tsv", 'id\ttext\n1\t"say \\"hi\\", ok"\n', {}, "backslash"),
        ("a.csv", 'id,text\n1,"say \\"hi\\", ok"\n', {}, "backslash"),
    ],
)
def test_a_file_that_may_be_something_else_is_refused(build, name, content, options, words):
    with pytest.raises(tokenmill.DataError, match=words):
        build.file(name, content, **options)


def test_a_document_that_only_resembles_one_of_those_is_read(build):
    for name, options in [("a.com.br", {}), ("a.py", {"field": "text"})]:
        assert texts_of(build.file(name, "a, b\nc\n", **options)) == ["a, b\nc\n"]
    assert texts_of(build.file("a.txt", "404: Not Found", input_format="text")) == ["404: Not Found"]


def test_fasta_under_another_name_is_proteins(build):
    assert texts_of(build.file("a.txt", "#3\n>a\nmkt\n>b\nAAA\n", kind="protein")) == ["MKT", "AAA"]
