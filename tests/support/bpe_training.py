"""Holds a trained tokenizer to `tokenizers`' BpeTrainer."""

import json

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

FALLBACK_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
GPT2_SPLIT = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}


def described(folder):
    return json.loads((folder / "tokenizer.json").read_bytes())


def summary_of(folder):
    return json.loads((folder / "manifest.json").read_bytes())["training"]


def new_tokens(folder):
    return [json.loads(line) for line in (folder / "new_tokens.jsonl").read_bytes().splitlines()]


def reference_tokenizer(texts, size, special_tokens=(), base=None):
    """`base` is a parsed tokenizer.json. The texts must not spell a special token."""
    base = base or {"normalizer": None, "pre_tokenizer": GPT2_SPLIT, "model": {}}
    stages = {stage: base[stage] for stage in ("normalizer", "pre_tokenizer")}
    tokenizer = Tokenizer.from_str(json.dumps(json.loads(Tokenizer(models.BPE()).to_str()) | stages))
    is_byte_level = "ByteLevel" in json.dumps(stages)
    has_fallback = base["model"].get("byte_fallback") and not is_byte_level
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=[*special_tokens, *(FALLBACK_TOKENS if has_fallback else [])],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet() if is_byte_level else [],
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def reference_model(*arguments, **options):
    return json.loads(reference_tokenizer(*arguments, **options).to_str())["model"]


def assert_same_model(folder, expected):
    model = described(folder)["model"]
    assert model["merges"] == expected["merges"]
    assert model["vocab"] == expected["vocab"]
