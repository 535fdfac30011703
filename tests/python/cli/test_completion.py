"""Each completion script is tried in its own shell, if that is installed. In bash and zsh a Tab is typed."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest

# What is typed before the Tab, and the last word then. The folder has the files corpus.jsonl and build.
CASES = {
    "bu": "build",
    "meg": "megatron",
    "megatron pre": "preprocess",
    "megatron preprocess --json-k": "--json-keys",
    "megatron detokenize --json-k": "--json-k",
    "build a.jsonl --thr": "--threads",
    "build --he": "--help",
    "encode --thr": "--thr",
    "encode build --thr": "--thr",
    "build --as prot": "protein",
    "build a.jsonl --too-long tu": "turns",
    "decode --format f": "fasta",
    "build cor": "corpus.jsonl",
    "build --chat-template cor": "corpus.jsonl",
    "build -t cor": "corpus.jsonl",
    "build mer": "mer",
}
SHOWS_LAST_WORD = 'tokenmill() { for last; do :; done; echo "last=<$last>"; }'


def needs(shell):
    return pytest.mark.skipif(not shutil.which(shell), reason=f"{shell} is not installed")


@pytest.fixture
def home(tmp_path):
    for name in ("corpus.jsonl", "build"):
        (tmp_path / name).touch()
    return {"cwd": tmp_path, "env": {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "TERM": "vt100"}}


def last_words(shell, setup, home):
    terminal, its_end = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], its_end)
    process = subprocess.Popen(shell, start_new_session=True, **streams, **home)
    os.close(its_end)

    def enter(line):
        os.write(terminal, line.encode() + b"\n")
        shown = b""
        while not (answer := re.search(rb"last=<([^$>]*)>", shown)):
            assert select.select([terminal], [], [], 120)[0], shown
            shown += os.read(terminal, 4096)
        return answer[1].decode()

    try:
        enter(f"{setup}; {SHOWS_LAST_WORD}; tokenmill")
        return {typed: enter(f"tokenmill {typed}\t") for typed in CASES}
    finally:
        process.kill()
        process.wait()
        os.close(terminal)


def test_bash(command, home):
    assert last_words(["bash", "--norc", "-i"], f"eval \"$('{command}' completion bash)\"", home) == CASES


@needs("zsh")
@pytest.mark.parametrize(
    "setup",
    [
        "eval \"$('{command}' completion zsh)\"",
        "'{command}' completion zsh > _tokenmill; fpath=($PWD $fpath); autoload -Uz compinit; compinit -u",
    ],
)
def test_zsh(command, home, setup):
    assert last_words(["zsh", "-f", "-i"], setup.format(command=command), home) == CASES


@needs("fish")
def test_fish(command, home):
    def last_word(typed):
        # fish also offers what only holds the letters in order, if nothing starts with them.
        word = typed.split()[-1]
        script = "$argv[1] completion fish | source; complete -C $argv[2]"
        lines = subprocess.check_output(
            ["fish", "-c", script, command, f"tokenmill {typed}"], text=True, **home
        )
        return " ".join(line.split("\t")[0] for line in lines.splitlines() if line.startswith(word)) or word

    assert {typed: last_word(typed) for typed in CASES} == CASES
