"""A file that is not data is never a document, and no record is read twice."""

import gzip
import json
import re

import pyarrow
import pytest

import tokenmill
from building import jsonl, texts_of, write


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
        (["a.txt"], ["run.py"], "several kinds"),
        (["x.jsonl"], ["x.jsonl.gz"], "same records"),
        (["data/train-00000-of-00001.jsonl"], ["data/test-00000-of-00001.jsonl"], "splits"),
        (["train/0.jsonl"], ["validation/0.jsonl", "extra.jsonl"], "splits"),
        (["ptb.train.txt"], ["ptb.valid.txt"], "splits"),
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
        (["README.md", "blood-test.txt", "other.txt", "train-times.txt"], ["LICENSE", "other.txt.md5"]),
        (["a.py", "test/b.c", "train.py", "z.h"], []),
    ],
)
def test_known_side_files_are_passed_over_and_listed(build, tmp_path, data, side):
    dataset = build(fill(tmp_path / "in", data + side))
    assert texts_of(dataset) == data
    assert dataset.manifest["build"].get("passed_over", []) == [str(tmp_path / "in" / name) for name in side]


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
