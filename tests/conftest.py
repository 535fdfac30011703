"""Fixtures for both suites."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A background job inherits an ignored Ctrl-C, and the tests that send one would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def repository():
    return ROOT


@pytest.fixture(scope="session")
def sample_corpus():
    """A JSON Lines file whose records have the field "text"."""
    return ROOT / "examples/sample/corpus.jsonl"


@pytest.fixture(scope="session")
def sample_texts(sample_corpus):
    return [json.loads(line)["text"] for line in sample_corpus.read_bytes().splitlines()]


@pytest.fixture(scope="session")
def sample_tokenizer():
    """The folder of a small byte-level BPE tokenizer whose EOS is <|endoftext|>."""
    return ROOT / "examples/sample/tokenizer"


@pytest.fixture(scope="session")
def command():
    """The `tokenmill` command that pip installs."""
    return ROOT / ".venv/bin/tokenmill"


@pytest.fixture(scope="session")
def native_command():
    """The `tokenmill` command that CMake builds, which needs no Python."""
    return ROOT / "build/release/bin/tokenmill"


@pytest.fixture(scope="session")
def cli(command):
    """cli("build", path, ...) runs the command, checks its exit code and returns the finished process."""

    def run(*arguments, status=0, **options):
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 600, **options}
        done = subprocess.run([command, *map(str, arguments)], **options)
        assert done.returncode == status, done.stderr
        return done

    return run
