"""train_with_peer.py PEER SIZE OUTPUT FILE... writes the merges of a byte-level BPE with GPT-2's split."""

import fileinput
import json
import sys
from pathlib import Path
from typing import Any


def with_tokenizers(size: int, files: list[str]) -> Any:
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    with fileinput.input(files, mode="rb") as lines:
        tokenizer.train_from_iterator((json.loads(line)["text"] for line in lines), trainer)
    return json.loads(tokenizer.to_str())["model"]["merges"]


def with_gigatoken(size: int, files: list[str]) -> Any:
    import gigatoken

    hidden = [*range(33), *range(127, 161), 173]
    alphabet = {byte: 256 + place for place, byte in enumerate(hidden)}
    _, merges = gigatoken.train_bpe(gigatoken.JsonlFileSource(files), size, [])
    return [[part.decode("latin-1").translate(alphabet) for part in merge] for merge in merges]


def with_gigabpe(size: int, files: list[str]) -> Any:
    import gigabpe

    return gigabpe.train_bpe(files, size, pretokenizer="bytelevel")[1]


if __name__ == "__main__":
    peer, size, output, *files = sys.argv[1:]
    train = {"tokenizers": with_tokenizers, "gigatoken": with_gigatoken, "gigabpe": with_gigabpe}[peer]
    Path(output).write_text(json.dumps(train(int(size), files)))
