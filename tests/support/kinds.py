"""Records and options for a build of each kind."""

import json

from building import TOKENIZER, write
from proteins import RESIDUES, write_esm

KINDS = ["text", "chat", "prompt", "protein"]
_AS_RESIDUES = {code: RESIDUES[code % len(RESIDUES)] for code in range(256)}


def record_of(kind, text):
    if kind == "chat":
        return {"messages": [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": text}]}
    return {"sequence": text.translate(_AS_RESIDUES)} if kind == "protein" else {"text": text}


def write_records(path, kind, texts):
    return write(path, "".join(json.dumps(record_of(kind, text)) + "\n" for text in texts))


def flags_of(kind, folder):
    """`folder` is where a tokenizer may be written."""
    own = {
        "chat": ["--chat-template", TOKENIZER.parent / "chat_template.jinja"],
        "prompt": ["--prompt", "{text} [K] [T] [P]"],
        "protein": ["--keep-case"],
    }
    tokenizer = write_esm(folder / "esm") if kind == "protein" else TOKENIZER
    return ["--as", kind, "-t", tokenizer, *own.get(kind, [])]
