"""The command as users meet it."""

import gzip
import io
import json
import os
import pty
import re
import signal
import subprocess
import time

import pytest
import tokenizers
import zstandard

from building import TOKENIZER, jsonl, many_texts, write


def test_every_command_shows_an_example(cli):
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", cli("-h").stdout, re.MULTILINE)
    assert {"build", "encode", "decode", "verify", "merge", "cache"} <= set(commands)
    for name in commands:
        assert f"example:  tokenmill {name} " in cli(*name.split(), "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("megatron", 'one of the commands "preprocess", "detokenize"'),
        ("biuld", "did you mean build?"),
        ("build a -o b", "--tokenizer is required"),
        ("build -t a -o b", "INPUT is required"),
        ("build a -t a -o b --feild x", "did you mean --field?"),
        ("build a -t a -o b --threads many", '--threads: "many" is not a whole number'),
        ("build a -t a -o b --bad-records", "--bad-records"),
        ("decode a --rows 5:2", "--rows"),
        ("decode a b", 'unexpected argument "b"'),
    ],
)
def test_bad_usage_exits_with_2(cli, arguments, message):
    done = cli(*arguments.split(), status=2)
    assert message in done.stderr
    assert not done.stdout


def test_the_summary_accounts_for_every_record(cli, tmp_path):
    write(tmp_path / "a.jsonl", jsonl(["a<|endoftext|>", "", "", "b"]) + b"\x1b[2J\n")
    arguments = ["build", "a.jsonl", "-t", TOKENIZER, "-o", "my data"]
    failed = cli(*arguments, cwd=tmp_path, status=1).stderr
    assert failed.startswith("error: a.jsonl:5: invalid JSON")
    assert "\x1b" not in failed

    done = cli(*arguments, "--bad-records", "skip", cwd=tmp_path)
    assert not done.stdout
    assert done.stderr.startswith("wrote    my data (uint16, ")
    assert done.stderr.splitlines()[1:] == [
        "format   1 file: jsonl",
        "read     5 records",
        "kept     2 documents, 5 tokens",
        "dropped  2 empty, the first at a.jsonl:2",
        "dropped  1 invalid_json, at a.jsonl:5",
        "listed   in my data/dropped.jsonl",
        "note     1 special token spelled out inside documents, and encoded as such",
        "next     tokenmill inspect 'my data'",
    ]
    assert cli(*arguments, "--bad-records", "skip", cwd=tmp_path).stderr.startswith("reused ")


def test_encode_prints_the_references_ids(cli):
    reference = tokenizers.Tokenizer.from_file(str(TOKENIZER / "tokenizer.json"))
    for text in ("Héllo world\n", "", "[a, b]", "-5"):
        assert json.loads(cli("encode", "-t", TOKENIZER, "--", text).stdout) == reference.encode(text).ids
    assert json.loads(cli("encode", "-t", TOKENIZER, input="a\nb").stdout) == reference.encode("a\nb").ids
    assert (
        b"<stdin>:2: invalid UTF-8"
        in cli("encode", "-t", TOKENIZER, input=b"\n\xff", encoding=None, status=1).stderr
    )


def test_decode_writes_the_lines_that_python_would(build, cli, tmp_path):
    texts = ['"\\\n\t\x00\x1f\x7f é🙂', *many_texts(20_000)]
    build(iter(texts))
    assert cli("decode", build.output, "--threads", 5, encoding=None).stdout == jsonl(texts)
    for rows, expected in [
        ("2:4", texts[2:4]),
        ("3", texts[3:4]),
        (":1", texts[:1]),
        ("19999:30000", texts[19999:]),
    ]:
        assert cli("decode", build.output, "--rows", rows).stdout.encode() == jsonl(expected)
    assert (
        cli("decode", build.output, "--rows", "1:3", "--format", "text").stdout == f"{texts[1]}\n{texts[2]}\n"
    )
    assert "no row 30000" in cli("decode", build.output, "--rows", "30000:", status=2).stderr

    def unzstd(packed):
        return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(packed), read_across_frames=True).read()

    for name, unpack in {"a.jsonl": bytes, "a.gz": gzip.decompress, "a.zst": unzstd}.items():
        cli("decode", build.output, "-o", tmp_path / "back" / name)
        assert unpack((tmp_path / "back" / name).read_bytes()) == jsonl(texts)
    assert len(os.listdir(tmp_path / "back")) == 3


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(build, cli, command):
    build(iter(many_texts(20_000)))
    process = subprocess.Popen(
        [command, "decode", build.output], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)
    assert "No space left on device" in cli("decode", build.output, "-o", "/dev/full", status=1).stderr


def test_a_terminal_shows_progress_and_ctrl_c_leaves_nothing_behind(command, tmp_path):
    terminal, child_end = pty.openpty()
    process = subprocess.Popen(
        [command, "build", "-", "-t", TOKENIZER, "-o", tmp_path / "out"],
        stdin=subprocess.PIPE,
        stderr=child_end,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(child_end)
    process.stdin.write(jsonl(many_texts(10_000)))
    shown, deadline = b"", time.monotonic() + 60
    while not re.search(rb"\r[\d,]+ tokens  [\d.]+ \w+/s", shown) and time.monotonic() < deadline:
        shown += os.read(terminal, 1000)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    assert b"/s" in shown
    assert not os.listdir(tmp_path)


def test_the_native_command_builds_the_same_and_says_what_needs_python(
    build, native_command, sample_corpus, tmp_path
):
    arguments = ["-t", TOKENIZER, "-o", tmp_path / "native"]
    subprocess.run([native_command, "build", sample_corpus, *arguments], check=True)
    assert (tmp_path / "native/input_ids.bin").read_bytes() == (
        build(sample_corpus).path / "input_ids.bin"
    ).read_bytes()
    done = subprocess.run(
        [native_command, "build", write(tmp_path / "a.parquet", "x"), *arguments], capture_output=True
    )
    assert (done.returncode, b"pip" in done.stderr) == (1, True)
