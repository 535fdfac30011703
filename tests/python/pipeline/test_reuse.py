"""When a finished dataset is reused, and what a build may replace."""

import json
import os
import shutil
import subprocess
import time

import pytest

import tokenmill
from building import TOKENIZER, jsonl, many_texts, texts_of, write


@pytest.fixture
def reuses(build):
    """Builds, and says whether the dataset that was there has stayed."""

    def run(*inputs, **options):
        with open(build.output / "manifest.json") as held:
            build(*inputs, **options)
            return os.path.samestat(os.fstat(held.fileno()), (build.output / "manifest.json").stat())

    return run


@pytest.mark.parametrize("age", [0, 0.1])
def test_any_changed_byte_rebuilds_even_with_the_old_size_and_time(build, reuses, tmp_path, age):
    path = write(tmp_path / "a.jsonl", jsonl(["one"]))
    time.sleep(age)  # Only the times of a file that has been at rest are trusted.
    build(path)
    assert reuses(path)
    before = path.stat()
    write(path, jsonl(["two"]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not reuses(path)
    assert texts_of(tokenmill.open(build.output)) == ["two"]


def test_other_threads_a_touched_file_and_a_moved_folder_reuse(build, reuses, tmp_path):
    build(write(tmp_path / "in/a.jsonl", jsonl(["one"])).parent, threads=1)
    (tmp_path / "in/a.jsonl").touch()
    assert reuses(tmp_path / "in", threads=3)
    assert reuses((tmp_path / "in").rename(tmp_path / "moved"))
    assert reuses(tmp_path / "moved", tokenizer=shutil.copytree(TOKENIZER, tmp_path / "copy"))
    write(tmp_path / "moved/b.jsonl", jsonl(["two"]))
    assert not reuses(tmp_path / "moved")


@pytest.mark.parametrize(
    "change",
    [
        {"force": True},
        {"field": "other"},
        {"keep": "other"},
        {"eod": False},
        {"keep_empty": True},
        {"max_length": 9},
        {"dtype": "int32"},
        {"input_format": "lines"},
        {"split_special_tokens": True},
        {"bad_records": "skip"},
        {"replace_invalid": True},
    ],
    ids=str,
)
def test_a_changed_option_rebuilds(build, reuses, tmp_path, change):
    build(path := write(tmp_path / "a.jsonl", jsonl(["one"], other="two")))
    assert not reuses(path, **change)


def test_a_changed_tokenizer_or_a_damaged_dataset_rebuilds(build, reuses, tmp_path):
    folder = shutil.copytree(TOKENIZER, tmp_path / "copy")
    build(path := write(tmp_path / "a.jsonl", jsonl(["one"])), tokenizer=folder)
    write(folder / "tokenizer.json", (folder / "tokenizer.json").read_bytes() + b" ")
    assert not reuses(path, tokenizer=folder)
    for name in ("input_ids.bin", "tokenizer/tokenizer.json"):
        (build.output / name).unlink()
        assert not reuses(path, tokenizer=folder)


def test_eight_processes_build_one_output_once(command, tmp_path):
    path = write(tmp_path / "a.jsonl", jsonl(many_texts(20_000)))
    arguments = [command, "build", path, "-t", TOKENIZER, "-o", tmp_path / "out", "--json"]
    processes = [subprocess.Popen(arguments, stdout=subprocess.PIPE) for _ in range(8)]
    results = [json.loads(process.communicate()[0]) for process in processes]
    assert (
        sorted((result["reused"], result["rows"]) for result in results)
        == [(False, 20_000)] + [(True, 20_000)] * 7
    )
    assert sorted(os.listdir(tmp_path)) == ["a.jsonl", "out"]


@pytest.mark.parametrize("name", ["dataset", "dataset/notes.txt", "dataset/manifest.json"])
def test_what_is_not_a_dataset_is_never_overwritten(build, tmp_path, name):
    precious = write(tmp_path / name, "{}")
    with pytest.raises(tokenmill.DatasetError, match="is not a tokenmill dataset"):
        build(iter(["a"]), force=True)
    assert precious.read_text() == "{}"


def test_an_input_inside_the_output_is_not_destroyed(build):
    build(iter(["a"]))
    with pytest.raises(tokenmill.DatasetError, match="inside the output"):
        build(write(build.output / "raw/a.jsonl", jsonl(["b"])))


def test_the_old_dataset_outlives_a_failed_build_and_its_readers_a_finished_one(build):
    old = build(iter(["old"]))
    with pytest.raises(tokenmill.DataError):
        build(iter(["new", None]))
    assert texts_of(tokenmill.open(build.output)) == texts_of(old) == ["old"]
    assert texts_of(build(iter(["new", "rows"]))) == ["new", "rows"]
    assert (texts_of(old), old.origin(0)) == (["old"], ("<list_iterator>", 1))


def test_without_an_output_the_cache_is_keyed_by_content(build, cli, cache, tmp_path):
    path = write(tmp_path / "a.jsonl", jsonl(["one"]))
    one = build(path, output=None)
    made = (one.path / "manifest.json").stat().st_mtime_ns
    two = build(write(path, jsonl(["two"])), output=None)
    again = build(write(tmp_path / "elsewhere/a.jsonl", jsonl(["one"])), output=None)
    assert one.path == again.path != two.path
    assert (one.path / "manifest.json").stat().st_mtime_ns == made
    streams = [build(iter([text]), output=None).path for text in ("x", "y", "x")]
    assert streams[0] == streams[2] != streams[1]

    listed = json.loads(cli("cache", "--json").stdout)["datasets"]
    assert {entry["path"] for entry in listed} == set(map(str, [one.path, two.path, *streams]))
    assert f"1 row from {path}" in cli("cache").stdout
    foreign = write(cache / "datasets/mine/notes.txt", "keep")
    cli("cache", "clear")
    assert list((cache / "datasets").iterdir()) == [foreign.parent]


def test_the_cache_follows_xdg(build, monkeypatch, tmp_path):
    monkeypatch.delenv("TOKENMILL_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert build(iter(["a"]), output=None).path.parent == tmp_path / "tokenmill/datasets"


def test_a_large_file_is_checked_only_if_it_was_written_to(build, reuses, tmp_path):
    build(path := write(tmp_path / "a.jsonl", jsonl(["~" * 1000] * 2200)), dtype="int64")
    finished = (build.output / "manifest.json").stat().st_mtime
    with open(build.output / "input_ids.bin", "r+b") as ids:
        ids.write(b"\1\1")
    os.utime(ids.name, (finished - 1, finished - 1))
    assert reuses(path, dtype="int64")
    os.utime(ids.name, (finished + 1, finished + 1))
    assert not reuses(path, dtype="int64")
