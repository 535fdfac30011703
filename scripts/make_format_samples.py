"""Writes a tiny dataset of each kind into tests/data/format-1, where it is missing.

Those that exist stay as they are: they stand for the datasets that users have, which must always open.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "tests" / "data" / "format-1"
COMMAND = Path(sys.executable).with_name("tokenmill")
TEMPLATE = (
    "{% for m in messages %}{{ 'Q' if m.role == 'user' else 'A' }} {{ m.content }} <eod> {% endfor %}"
    "{% if add_generation_prompt %}A {% endif %}"
)
EOD = {"id": 0, "content": "<eod>", "special": True}
FILES = {
    "words/tokenizer.json": {
        "added_tokens": [EOD | dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {
            "type": "WordLevel",
            "vocab": {"<eod>": 0, "a": 1, "b": 2, "Q": 3, "A": 4, "?": 5},
            "unk_token": "?",
        },
    },
    "words/tokenizer_config.json": {"eos_token": "<eod>", "unk_token": "?", "chat_template": TEMPLATE},
    "esm/vocab.txt": "<cls>\n<pad>\n<eos>\n<unk>\nL\nA\nG\n<mask>\n",
    "esm/tokenizer_config.json": {"tokenizer_class": "EsmTokenizer"},
    "tiny.jsonl": '{"text": "a b", "id": "x", "label": 7, "meta": {"k": [1]}}\n\n'
    '{"text": "b a a", "id": "z", "label": -1, "meta": null}\n',
    "chats.jsonl": '{"query": "a", "response": "b b"}\n',
    "clean.jsonl": '{"text": "a b", "label": 1}\n',
    "other.jsonl": '{"text": "b"}\n',
    "proteins.fasta": ">first one\nLAg\n",
}
COMMANDS: dict[str, list[str]] = {
    "text": [
        *["build", "tiny.jsonl", "-t", "words"],
        *["--keep", "id:text", "--keep", "label:int64", "--keep", "meta"],
    ],
    "chat": ["build", "chats.jsonl", "-t", "words", "--as", "chat", "--loss-scale"],
    "prompt": ["build", "clean.jsonl", "-t", "words", "--as", "prompt", "--prompt", "{text} [K] [T] [P]"],
    "clean": ["build", "clean.jsonl", "-t", "words", "--as", "prompt"],
    "other": ["build", "other.jsonl", "-t", "words", "--as", "prompt"],
    "paired": ["pair", "clean", "other"],
    "protein": ["build", "proteins.fasta", "-t", "esm", "--as", "protein", "--keep-case"],
    "calibration": [
        "calibrate",
        "documents",
        "clean.jsonl",
        "-t",
        "words",
        "--samples",
        "2",
        "--length",
        "1",
    ],
}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in FILES.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_text(content if isinstance(content, str) else json.dumps(content))
        for kind, words in COMMANDS.items():
            subprocess.run([COMMAND, *words, "-o", kind], cwd=scratch, check=True)
            if kind not in ("clean", "other") and not (SAMPLES / kind).exists():
                shutil.copytree(Path(scratch, kind), SAMPLES / kind)


if __name__ == "__main__":
    main()
