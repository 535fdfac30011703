"""Seeded commands for Habana's detok.py. A change here voids tests/data/detok-digests.json."""

import json
import random

from sentencepiece import sentencepiece_model_pb2 as proto

from building import TOKENIZER, write
from made_datasets import write_pair

SPLITS = ("train", "valid", "test")


def gpt2_flags(folder):
    """The flags and the count of ids."""
    bpe = json.loads((TOKENIZER / "tokenizer.json").read_text())["model"]
    tokens = dict.fromkeys([*bpe["vocab"], "<|endoftext|>"])
    vocab = write(folder / "vocab.json", json.dumps({token: i for i, token in enumerate(tokens)}))
    merges = write(folder / "merges.txt", "#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in bpe["merges"]))
    flags = ["--tokenizer-type", "GPT2BPETokenizer", "--vocab-file", vocab, "--merge-file", merges]
    return flags, range(len(tokens))


def sentencepiece_flags(folder, draw):
    """The flags, and ids among which every kind of piece is common."""
    model, kinds = proto.ModelProto(), proto.ModelProto.SentencePiece
    model.trainer_spec.model_type, model.trainer_spec.byte_fallback = draw.choice([1, 2]), True
    model.normalizer_spec.add_dummy_prefix = draw.random() < 0.7
    model.normalizer_spec.remove_extra_whitespaces = draw.random() < 0.5
    pieces = {
        kinds.UNKNOWN: ["<unk>"],
        kinds.CONTROL: ["<s>", "</s>", "[INST]"],
        kinds.USER_DEFINED: ["<sep>", "▁<br>"],
        kinds.NORMAL: ["▁", "▁▁", "a", "▁a", "é", "a▁"],
        kinds.BYTE: [f"<0x{byte:02X}>" for byte in range(256)],
    }
    for kind, texts in pieces.items():
        for text in texts:
            model.pieces.add(piece=text, type=kind, score=0)
    file = write(folder / "pieces.model", model.SerializeToString())
    flags = ["--tokenizer-type", "SentencePieceTokenizer", "--tokenizer-model-file", file]
    return [*flags, "--tokenizer-eod-id", 2], [*range(12), *(12 + byte for byte in " a\né▁".encode())]


def random_command(seed, folder):
    """Writes the inputs, and returns the flags."""
    draw = random.Random(seed)
    flags, ids = sentencepiece_flags(folder, draw) if seed % 2 else gpt2_flags(folder)

    def blend(name, count):
        words = []
        for part in range(count):
            rows = [draw.choices(ids, k=draw.randint(9, 40)) for _ in range(draw.randint(30, 60))]
            words += [draw.choice([1, 3, 0.25]), write_pair(folder / f"{name}{part}", rows)]
        return words[1:] if count == 1 and draw.random() < 0.7 else words

    if seed % 3 != 0:
        flags += ["--data-path", *blend("all", draw.choice([1, 1, 2, 3]))]
        flags += draw.choice([["--split", "8,1,1"], ["--split", "90/5/5"], ["--split", "1, 1, 1"]])
    if seed % 3 == 0 or seed % 7 == 0:
        for split in SPLITS:
            flags += [f"--{split}-data-path", *blend(split, draw.choice([1, 1, 2]))]
    micro = draw.choice([1, 8, 48, 400])
    flags += draw.choice([[], ["--micro-batch-size", micro], ["--micro-batch-size", micro]])
    flags += draw.choice([[], [], ["--global-batch-size", 2 * micro]])
    flags += draw.choice([[], ["--seed", draw.randint(1, 99_999)]])
    flags += [draw.choice(["--seq-length", "--encoder-seq-length"]), draw.randint(2, 9)]
    flags += ["--num-layers", 1, "--hidden-size", 8, "--num-attention-heads", 1]
    flags += ["--max-position-embeddings", 9, "--distributed-backend", "gloo", "--num-workers", 0]
    return [*map(str, flags), "--detokenizer_output", str(folder / "out")]
