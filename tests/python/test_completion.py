"""The bash script is tried in bash itself."""

import subprocess

import pytest


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("bu", ["build"]),
        ("meg", ["megatron"]),
        ("megatron ", ["preprocess", "detokenize"]),
        ("build a.jsonl --thr", ["--threads"]),
        ("megatron preprocess --json-k", ["--json-keys"]),
        ("decode --thr", ["--threads"]),
        ("encode --thr", []),
        ("build ", []),
    ],
)
def test_bash_completes_commands_and_flags(command, line, offered):
    script = subprocess.check_output([command, "completion", "bash"], text=True)
    script += 'COMP_WORDS=(tokenmill "$@") COMP_CWORD=$#; _tokenmill; echo "${COMPREPLY[@]}"'
    words = subprocess.check_output(["bash", "-c", script, "bash", *line.split(" ")], text=True)
    assert words.split() == offered
