"""Helpers for the tests of building."""

import gzip
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import tokenmill

TOKENIZER = Path(__file__).parents[2] / "examples/sample/tokenizer"


def jsonl(texts, **more):
    return "".join(json.dumps({"text": text, **more}, ensure_ascii=False) + "\n" for text in texts).encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def many_texts(count, words=20):
    return [f"document {number}: " + f"wörd{number % 97} " * (1 + number % words) for number in range(count)]


def texts_of(dataset):
    return [dataset.decode(row) for row in range(len(dataset))]


def lines_of(dataset):
    return [dataset.origin(row)[1] for row in range(len(dataset))]


def dropped_of(dataset):
    return [json.loads(line) for line in (dataset.path / "dropped.jsonl").read_bytes().splitlines()]


def column_files(folder):
    return {
        path.name: path.read_bytes()
        for path in Path(folder).iterdir()
        if path.suffix in (".bin", ".idx", ".xxh3")
    }


def stop_after_a_checkpoint(arguments, last_input, number):
    """Runs a build into "out" beside `last_input`, and stops it with that signal.

    Meanwhile that input is a pipe that stays empty, so the build cannot end however fast it is.
    """
    checkpoint = last_input.parent / ".out.tokenmill-new/checkpoint.json"
    content = last_input.read_bytes()
    last_input.unlink()
    os.mkfifo(last_input)
    process = subprocess.Popen(arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    try:
        deadline = time.monotonic() + 120
        while not checkpoint.exists():
            assert process.poll() is None, "the build ended"
            assert time.monotonic() < deadline, "the build saved no checkpoint"
            time.sleep(0.001)
        process.send_signal(number)
        assert process.wait(60) == -number
    finally:
        process.kill()
        process.wait()
    last_input.unlink()
    last_input.write_bytes(content)


def bgzip_block(content):
    body = gzip.compress(content, 1)[10:]
    return b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\6\0BC\2\0" + (17 + len(body)).to_bytes(2, "little") + body


class Builder:
    """Builds with the sample tokenizer, which gives every text back as it was."""

    def __init__(self, folder):
        self.folder = folder
        self.output = folder / "dataset"
        self.tokenizer = tokenmill.Tokenizer.load(TOKENIZER)

    def __call__(self, inputs, **options):
        return tokenmill.build(inputs, **{"tokenizer": self.tokenizer, "output": self.output, **options})

    def file(self, name, content, **options):
        return self(write(self.folder / name, content), **options)
