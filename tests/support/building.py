"""Helpers for the tests of building."""

import json
import signal
import subprocess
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


def stop_after_a_checkpoint(arguments, folder, number):
    checkpoint = folder / ".out.tokenmill-new/checkpoint.json"
    process = subprocess.Popen(arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not checkpoint.exists() and process.poll() is None:
        pass
    process.send_signal(number)
    process.wait()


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
