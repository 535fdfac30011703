"""Real kills and a real file size limit. tests/cpp/pipeline injects a fault at every write."""

import gzip
import json
import os
import resource
import signal
import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest

import tokenmill
from building import TOKENIZER, column_files, jsonl, many_texts, stop_after_a_checkpoint, texts_of, write

TEXTS = many_texts(60_000)


@pytest.fixture(autouse=True)
def checkpoint_after_every_chunk(monkeypatch):
    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")


def fill_the_disk(cli, *arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    message = cli(*arguments, preexec_fn=limit, status=1).stderr
    assert "File too large" in message
    assert "the same command goes on" in message


def finish(cli, *arguments):
    return json.loads(
        cli(*arguments, "--json", env={**os.environ, "TOKENMILL_CHECKPOINT_SECONDS": "60"}).stdout
    )


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_stopped_build_ends_with_the_same_bytes(build, cli, command, tmp_path, monkeypatch, number):
    paths = [write(tmp_path / "a.jsonl", jsonl(TEXTS)), write(tmp_path / "b.jsonl", jsonl(["last"]))]
    arguments = ["build", *paths, "-t", TOKENIZER, "-o", tmp_path / "out", "--threads", "1"]
    stop_after_a_checkpoint([command, *arguments], paths[-1], number)
    assert finish(cli, *arguments[:-1], "3")["resumed_bytes"] > 0
    monkeypatch.delenv("TOKENMILL_CHECKPOINT_SECONDS")
    assert column_files(tmp_path / "out") == column_files(build(paths).path)
    assert sorted(os.listdir(tmp_path)) == ["a.jsonl", "b.jsonl", "dataset", "out"]


@pytest.mark.parametrize("form", ["gzip", "parquet", "dataset"])
def test_a_build_goes_on_inside_its_input_after_a_full_disk(build, cli, tmp_path, monkeypatch, form):
    path = tmp_path / "input"
    if form == "gzip":
        write(path, gzip.compress(jsonl(TEXTS), 1))
    elif form == "parquet":
        pyarrow.parquet.write_table(pyarrow.table({"text": TEXTS}), path)
    else:
        build(iter(TEXTS), output=path)
    arguments = ["build", path, "-t", TOKENIZER, "-o", tmp_path / "out"]
    fill_the_disk(cli, *arguments)
    assert finish(cli, *arguments)["resumed_bytes"] > 0
    monkeypatch.delenv("TOKENMILL_CHECKPOINT_SECONDS")
    unbroken = build(path)
    assert column_files(tmp_path / "out") == column_files(unbroken.path)
    assert tokenmill.open(tmp_path / "out").manifest["records"] == unbroken.manifest["records"]


@pytest.mark.parametrize("change", ["first file", "current file", "option"])
def test_changed_inputs_or_options_start_afresh(cli, tmp_path, change):
    first, second = (
        write(tmp_path / "a.jsonl", jsonl(["one"])),
        write(tmp_path / "b.jsonl", jsonl(["two", *TEXTS])),
    )
    arguments = ["build", first, second, "-t", TOKENIZER, "-o", tmp_path / "out"]
    fill_the_disk(cli, *arguments)
    write(first, jsonl([one := "ONE" if change == "first file" else "one"]))
    write(second, jsonl([two := "TWO" if change == "current file" else "two", *TEXTS]))
    arguments += ["--no-eod"] if change == "option" else []
    assert finish(cli, *arguments)["resumed_bytes"] == 0
    dataset = tokenmill.open(tmp_path / "out")
    assert (dataset.decode(0), dataset.decode(1)) == (one, two)


def test_mending_a_bad_line_keeps_the_work_before_it(cli, tmp_path):
    path = write(tmp_path / "a.jsonl", jsonl(TEXTS[:10_000]) + b"oops\n")
    arguments = ["build", path, "-t", TOKENIZER, "-o", tmp_path / "out"]
    cli(*arguments, status=1)
    assert not (tmp_path / "out").exists()
    write(path, jsonl(TEXTS[:10_001]))
    assert finish(cli, *arguments)["resumed_bytes"] > 0
    assert texts_of(tokenmill.open(tmp_path / "out")) == TEXTS[:10_001]


def test_a_killed_reader_blocks_no_other(build):
    build(iter(["a", "b"]))
    code = "import os, sys, tokenmill; dataset = tokenmill.open(sys.argv[1]); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", code, build.output]).returncode == -9
    assert [len(reader) for reader in (tokenmill.open(build.output), tokenmill.open(build.output))] == [2, 2]


def test_a_dataset_that_shrinks_under_the_command_is_an_error(build, command):
    path = build(iter(TEXTS)).path
    arguments = [command, "decode", path, "--threads", "1"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1)  # The full pipe holds the command up.
        os.truncate(path / "input_ids.bin", 0)
        _, message = process.communicate()
    assert (process.returncode, b"cut short" in message) == (1, True)


def test_sigterm_ends_a_command_that_is_stuck(command, sample_tokenizer, tmp_path):
    write(tmp_path / "a.png", "")
    write(tmp_path / "in.jsonl", '{"query": "a", "response": "b", "image": "a.png"}')
    write(tmp_path / "stuck.py", "def hook(*_):\n    print(flush=True)\n    input()\n")
    flags = ["--as", "chat", "--chat-template", "minicpmv2_6", "--media-hook", "stuck:hook"]
    arguments = [command, "build", "in.jsonl", "-t", sample_tokenizer, "-o", "out", *flags]
    with subprocess.Popen(arguments, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"\n"
        process.terminate()
        assert process.wait(timeout=60) == -signal.SIGTERM
