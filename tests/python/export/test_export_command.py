"""The command's inputs, its summary, and the safety of its output."""

import glob
import json
import os
import resource
import shlex
import signal
import subprocess
import time

import numpy as np
import pytest

import tokenmill
from building import jsonl, many_texts, write
from exporting import FORMATS, build_all, column, joined, views_of
from made_datasets import write_dataset, write_pair, write_zero_pair
from web_servers import Files, serving


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_all(tmp_path_factory.mktemp("built"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("to", FORMATS)
def test_the_command_does_what_the_function_does(to, cli, built, out):
    options = {"length": 64} if to in ("mds", "litdata") else {}
    result = tokenmill.export(built / "text", out, to=to, **options)
    files = contents(out)
    done = cli(
        "export", built / "text", "--to", to, "-o", out, "--json", *(["--length", 64] if options else [])
    )
    assert json.loads(done.stdout) == result
    assert contents(out) == files
    assert list(result["splits"]) == ["train", "validation"]
    assert set(result["configuration"].splitlines()) <= set(done.stderr.splitlines())


def test_the_native_command_writes_all_but_tables(native_command, built, out):
    command = [native_command, "export", built / "text", "-o", out, "--to"]
    assert subprocess.run([*command, "olmo"], capture_output=True).returncode == 0
    done = subprocess.run([*command, "parquet"], capture_output=True, text=True)
    assert done.returncode == 1 and "comes with the Python package" in done.stderr


def test_parts_are_not_taken_for_splits(cli, sample_tokenizer, tmp_path, out):
    corpus = write(tmp_path / "corpus.jsonl", jsonl(many_texts(40)))
    for name in ("a", "b"):
        tokenmill.build(corpus, tokenizer=sample_tokenizer, output=tmp_path / "all" / name)
    cli("merge", tmp_path / "all", "--in-place")
    assert list(tokenmill.export(tmp_path / "all", out, to="nanogpt")["splits"]) == ["train"]
    assert np.fromfile(out / "train.bin", "<u2").tolist() == joined(column(tmp_path / "all"))


@pytest.mark.parametrize(
    ("name", "to", "options"),
    [
        *(("text/train", to, {"length": 16} if to == "mds" else {}) for to in FORMATS),
        *(("chats/train", to, {}) for to in ("datasets", "olmo", "mds", "bridge")),
        ("chats/train", "parquet", {"layout": "packed", "length": 300}),
        ("pairs", "datasets", {}),
        ("unpaired", "parquet", {}),
    ],
)
def test_a_view_gives_the_files_of_its_saved_rows(name, to, options, built, tmp_path, out):
    options = options if to == "nanogpt" else {**options, "shard_size": "4K"}
    for view, _ in views_of(tokenmill.open(built / name)):
        expected = tokenmill.export(view.save(tmp_path / "saved"), out, to=to, **options), contents(out)
        assert (tokenmill.export(view, out, to=to, **options), contents(out)) == expected


def test_the_sides_of_a_split_view_become_splits(built, out):
    sides = tokenmill.open(built / "text/train").shuffle(1).train_test_split(0.3)
    tokenmill.export(sides, out, to="nanogpt")
    for side, file in [("train", "train.bin"), ("test", "val.bin")]:
        assert np.fromfile(out / file, "<u2").tolist() == joined(sides[side]["input_ids"])


def test_splits_at_a_url(built, tmp_path, out):
    with serving(Files) as server:
        server.files = {f"text/{name}": content for name, content in contents(built / "text").items()}
        tokenmill.export(f"{server.url}/text", out, to="llmc")
        with pytest.raises(ValueError, match="is a URL"):
            tokenmill.export(built / "text", f"{server.url}/out", to="llmc")
    tokenmill.export(built / "text", tmp_path / "local", to="llmc")
    assert contents(out) == contents(tmp_path / "local")


def test_splits_must_be_alike_and_plainly_named(built, out):
    text, chats = built / "text/train", built / "chats/train"
    for splits, message in [
        ({"train": text, "test": chats}, "different columns"),
        ({"../up": text}, "named"),
    ]:
        with pytest.raises(tokenmill.Error, match=message):
            tokenmill.export(splits, out, to="parquet")
    with pytest.raises(tokenmill.Error, match="two splits would be written"):
        tokenmill.export({"train": text, "val": text, "validation": text}, out, to="nanogpt")


def test_what_is_left_out_is_named(build, tmp_path, out):
    data = build([{"text": "a", "url": "b"}], keep="url")
    assert tokenmill.export(data, out, to="llmc")["notes"] == ['llmc cannot hold these columns: "url"']
    splits = {"train": write_pair(tmp_path / "a", [[1]]), "test": write_pair(tmp_path / "b", [[]])}
    assert tokenmill.export(splits, out, to="llmc")["notes"] == ["test has no token, and is not written"]
    splits = {"train": splits["test"], "test": splits["train"]}
    assert tokenmill.export(splits, out, to="llmc")["notes"][1].endswith("lines train on test")


@pytest.mark.parametrize("inside", [False, True])
def test_an_export_replaces_an_earlier_one_whole(inside, cli, built, tmp_path, out):
    tokenmill.export(built / "text", out, to="datasets")
    write(out / "train/cache-0123456789abcdef.arrow", "what datasets leaves")
    cli("export", built / "text", "--to", "llmc", "-o", "." if inside else out, cwd=out if inside else None)
    assert sorted(os.listdir(out)) == [".tokenmill_export.json", "train_000000.bin", "val_000000.bin"]
    assert os.listdir(tmp_path) == ["out"]
    tokenmill.export(built / "text", out, to="olmo")


@pytest.mark.parametrize("name", ["notes.txt", "train/notes.txt", "README.md", "train/cache-mine.arrow"])
def test_users_files_are_never_lost(name, cli, built, out):
    tokenmill.export(built / "text", out, to="datasets")
    write(out / name, "mine")
    before = contents(out)
    assert "would be lost" in cli("export", built / "text", "--to", "olmo", "-o", out, status=1).stderr
    assert contents(out) == before


def test_only_exports_are_replaced(cli, built, tmp_path):
    for output in (built / "text", built / "text/train", built, write(tmp_path / "file", "mine")):
        assert "exists and is not" in cli("export", "absent", "--to", "olmo", "-o", output, status=1).stderr


@pytest.mark.parametrize("to", ["olmo", "datasets", "parquet"])
def test_a_failed_write_leaves_the_old_export(to, cli, built, tmp_path, out):
    tokenmill.export(built / "chats", out, to="olmo")
    before = contents(out)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    done = cli("export", built / "text", "--to", to, "-o", out, status=1, preexec_fn=limit)
    assert done.stderr.endswith(": File too large\n") and done.stderr.count("\n") == 1
    assert contents(out) == before and os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("to", ["litdata", "olmo"])
def test_damage_is_not_exported(to, build, out):
    data = build(iter(many_texts(300))).path
    with open(data / "input_ids.bin", "r+b") as file:
        file.seek(9000)
        file.write(b"\1\0\1\0")
    with pytest.raises(tokenmill.DatasetError, match="is damaged"):
        tokenmill.export(data, out, to=to, shard_size="4K" if to == "litdata" else None)
    assert not out.exists()


def test_ctrl_c_leaves_nothing(command, tmp_path, out):
    # More than could be written while the test waits.
    data = write_zero_pair(tmp_path / "ids", np.full(100_000, 1_000_000))
    with subprocess.Popen([command, "export", data, "--to", "parquet", "-o", out]) as process:
        try:
            while process.poll() is None and not list(tmp_path.glob(".out*/*/data/*")):
                time.sleep(0.005)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
    assert not out.exists()


def test_an_odd_path_stays_one_word(built, tmp_path):
    out = tmp_path / 'it\'s $HOME "x"'
    line = tokenmill.export(built / "text", out, to="nanogpt")["configuration"].splitlines()[1]
    shown = subprocess.check_output(["sh", "-c", line.replace("python train.py", "echo")], text=True)
    assert shown == f"--dataset={out}\n"


def test_a_pattern_matches_only_its_own_split(built, tmp_path):
    out = tmp_path / "run[1]*"
    splits = {"train": built / "text/train", "train_2": built / "text/validation"}
    line = tokenmill.export(splits, out, to="llmc")["configuration"].splitlines()[1]
    assert glob.glob(shlex.split(line)[-1]) == [str(out / "train_000000.bin")]


@pytest.mark.parametrize("to", ["datasets", "parquet"])
def test_weights_that_a_trainer_would_ignore_must_be_asked_for(tmp_path, to):
    data = write_dataset(tmp_path / "data", [[1, 2]], loss_scale=[[0.5, 1.0]])
    with pytest.raises(tokenmill.Error, match=r'(?s)train without loss_scale.*columns="loss_scale"'):
        tokenmill.export(data, tmp_path / "out", to=to)
    tokenmill.export(data, tmp_path / "out", to=to, columns="loss_scale")
    assert "`loss_scale`" in (tmp_path / "out/README.md").read_text()
