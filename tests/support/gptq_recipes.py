"""GPTQ's recipes in plain Python, from their description: the reference for tests and the benchmark.

`encode` is a function from a text to its ids, special tokens included. The tests hold this to
tests/data/gptq-digests.json.
"""

import json
import random
from collections.abc import Callable, Sequence
from pathlib import Path

Ids = Sequence[int]
Encode = Callable[[str], Ids]

RECIPES = ["wikitext2", "ptb", "ptb-new", "c4", "c4-new"]
# The recipe of GPTQ that is nearest to each of a later variant's.
NEAREST = {"wikitext2": "wikitext2", "ptb": "ptb-new", "c4": "c4-new"}
FILES = {
    "wikitext2": ("wiki.train.raw", "wiki.test.raw"),
    "ptb": ("ptb.train.txt", "ptb.valid.txt"),
    "ptb-new": ("ptb.train.txt", "ptb.test.txt"),
    "c4": ("c4-train.00000-of-01024.json", "c4-validation.00000-of-00008.json"),
    "c4-new": ("c4-train.00000-of-01024.json", "c4-validation.00000-of-00008.json"),
}


def read_rows(file: Path) -> list[str]:
    with file.open(encoding="utf-8") as lines:
        if file.name.startswith("wiki"):
            return [line if line.strip() else "" for line in lines]
        if file.name.startswith("ptb"):
            return [line.strip() for line in lines]
        return [json.loads(line)["text"] for line in lines]


def from_stream(stream: Ids, count: int, seed: int, length: int) -> list[Ids]:
    generator = random.Random(seed)
    starts = [generator.randint(0, len(stream) - length - 1) for _ in range(count)]
    return [stream[start : start + length] for start in starts]


def from_documents(rows: Sequence[str], encode: Encode, count: int, seed: int, length: int) -> list[Ids]:
    """Where GPTQ fails, on a document of exactly `length` tokens, this draws another, as SparseGPT does."""
    generator = random.Random(seed)
    windows: list[Ids] = []
    while len(windows) < count:
        ids = encode(rows[generator.randint(0, len(rows) - 1)])
        if len(ids) > length:
            start = generator.randint(0, len(ids) - length - 1)
            windows.append(ids[start : start + length])
    return windows


def load(
    name: str, folder: Path, encode: Encode, count: int, seed: int, length: int, variant: str = "gptq"
) -> tuple[list[Ids], Ids]:
    """The samples and the evaluation stream."""
    if variant != "gptq":
        name = NEAREST[name]
    train, held_out = (read_rows(folder / file) for file in FILES[name])
    if name.startswith("c4"):
        samples = from_documents(train, encode, count, seed, length)
        if name == "c4-new":
            return samples, encode(" ".join(held_out[:1100]))[: 256 * length]
        return samples, [
            token for window in from_documents(held_out, encode, 256, 0, length) for token in window
        ]
    join = " " if name == "ptb-new" else "\n\n"
    stream = encode((join if variant == "gptq" else " ").join(train))
    return from_stream(stream, count, seed, length), encode(join.join(held_out))
