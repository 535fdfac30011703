"""Small made-up model folders of every kind, with seeded random configurations."""

import base64
import functools
import io
import json
import random

import sentencepiece
import tokenizers
from tokenizers import models, pre_tokenizers, trainers

from random_texts import random_text
from random_tokenizers import KNOWN_SPLITS

ROLES = ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"]
NAMES = ["<s>", "</s>", "<unk>", "<pad>", "<mask>", "[UNK]", "<|endoftext|>", "<|a|>", "<|b|>", "<x>", "[Y]"]
WHISPER_TOKENS = ["<|startoftranscript|>", "<|notimestamps|>"]
ESM_TOKENS = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCXBUZO.-", "<null_1>", "<mask>"]


@functools.cache
def corpus():
    rng = random.Random(0)
    return [random_text(rng).replace("\U000323b0", "") for _ in range(600)]


@functools.cache
def sentencepiece_model(kind, **changes):
    """`kind` is "bpe", with Llama's settings, or "unigram", with T5's."""
    options = {
        "vocab_size": 420,
        "character_coverage": 0.98,
        "pad_id": 0,
        "eos_id": 1,
        "unk_id": 2,
        "bos_id": -1,
    }
    if kind == "bpe":
        options = {
            "vocab_size": 700,
            "character_coverage": 0.98,
            "byte_fallback": True,
            "normalization_rule_name": "identity",
            "remove_extra_whitespaces": False,
            "allow_whitespace_only_pieces": True,
        }
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus()),
        model_writer=model,
        model_type=kind,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **{**options, **changes},
    )
    return model.getvalue()


@functools.cache
def trained_json(kind):
    """The text of a tokenizer.json. Its stages are those of no class, so that a rebuild shows."""
    if kind in ("unigram", "bpe"):
        pieces = sentencepiece.SentencePieceProcessor(model_proto=sentencepiece_model(kind))
        scored = [(pieces.id_to_piece(i), pieces.get_score(i)) for i in range(len(pieces))]
        ids = {piece: i for i, (piece, _) in enumerate(scored)}
        cuts = [(p[:at], p[at:]) for p in ids for at in range(1, len(p)) if p[:at] in ids and p[at:] in ids]
        model = models.Unigram(scored, 2) if kind == "unigram" else models.BPE(ids, cuts, unk_token="<unk>")
        tokenizer = tokenizers.Tokenizer(model)
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        if kind == "unigram":
            from sentencepiece import sentencepiece_model_pb2

            proto = sentencepiece_model_pb2.ModelProto.FromString(sentencepiece_model(kind))
            tokenizer.normalizer = tokenizers.normalizers.Precompiled(
                proto.normalizer_spec.precompiled_charsmap
            )
    elif kind == "word-piece":
        tokenizer = tokenizers.Tokenizer(models.WordPiece(unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        trainer = trainers.WordPieceTrainer(vocab_size=500, special_tokens=NAMES[:6], show_progress=False)
        tokenizer.train_from_iterator(corpus(), trainer)
    else:
        tokenizer = tokenizers.Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(use_regex=False)
        trainer = trainers.BpeTrainer(
            vocab_size=600,
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            special_tokens=["<|endoftext|>"] if kind == "clip" else WHISPER_TOKENS,
            show_progress=False,
            **({"end_of_word_suffix": "</w>"} if kind == "clip" else {}),
        )
        tokenizer.train_from_iterator(corpus(), trainer)
    return tokenizer.to_str()


def rank_file(tokens):
    return b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))


def write_vocabulary(folder, kind, name):
    """Writes the files that a class reads where there is no tokenizer.json."""
    if kind in ("unigram", "bpe"):
        (folder / name).write_bytes(sentencepiece_model(kind))
        return
    if kind in ("esm", "none"):
        (folder / "vocab.txt").write_text("\n".join(ESM_TOKENS))
        return
    model = json.loads(trained_json(kind))["model"]
    if kind == "word-piece":
        (folder / "vocab.txt").write_text("".join(f"{token}\n" for token in model["vocab"]))
    else:
        (folder / "vocab.json").write_text(json.dumps(model["vocab"]))
        (folder / "merges.txt").write_text(
            "#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in model["merges"])
        )


def flagged(rng, content, flags):
    return {"content": content, **{flag: rng.random() < 0.3 for flag in flags}}


def write_random_folder(folder, rng, class_name, kind, name="", switches=(), slow=False):
    """A folder with some of each kind of configuration. `switches` are the class's true or false settings."""
    folder.mkdir()
    in_python = slow or kind in ("esm", "none")
    flags = ["lstrip", "rstrip", "normalized", *([] if in_python else ["single_word"])]
    config = {"tokenizer_class": class_name}
    config |= {
        key: rng.random() < 0.5 for key in [*switches, "add_bos_token", "add_eos_token"] if rng.random() < 0.5
    }
    free_roles = [role for role in ROLES if role != "unk_token" and kind != "none"]
    for role in rng.sample(free_roles, min(len(free_roles), rng.randrange(3))):
        content = rng.choice(NAMES[6:])
        config[role] = rng.choice([content, {"__type": "AddedToken", **flagged(rng, content, flags)}])
    if rng.random() < 0.3 and class_name not in ("T5Tokenizer", "ByT5Tokenizer"):
        config["additional_special_tokens"] = rng.sample(NAMES[6:], 2)
    if rng.random() < 0.2:
        config["extra_special_tokens"] = {"image_token": "<image>"}
    if rng.random() < 0.3:
        config |= {"padding_side": "left", "model_max_length": 77, "clean_up_tokenization_spaces": False}

    size = {"esm": len(ESM_TOKENS), "none": 384}.get(kind) or len(
        json.loads(trained_json(kind))["model"]["vocab"]
    )
    added = [
        flagged(rng, content, [*flags, "special"]) for content in rng.sample(NAMES[7:], rng.randrange(3))
    ]
    if kind == "esm":  # A departure.
        added = [token | {"special": False} for token in added]
    if in_python and class_name in ("T5Tokenizer", "ByT5Tokenizer"):
        added = []
    place = rng.choice(["config", "old files", "nowhere"])
    if not in_python and rng.random() < 0.6:
        tokenizer = tokenizers.Tokenizer.from_str(trained_json(kind))
        tokenizer.add_tokens([tokenizers.AddedToken(**token) for token in added])
        if rng.random() < 0.5:
            tokenizer.post_processor = tokenizers.processors.BertProcessing(("x", 5), ("y", 6))
        if rng.random() < 0.2:
            tokenizer.enable_padding(direction="left", pad_token="<pad>")
        tokenizer.save(str(folder / "tokenizer.json"))
    else:
        write_vocabulary(folder, kind, name)
    if place == "config":
        config["added_tokens_decoder"] = {size + i: token for i, token in enumerate(added)}
    elif place == "old files":
        ids = {token["content"]: size + i for i, token in enumerate(added)}
        (folder / "added_tokens.json").write_text(json.dumps(ids))
        roles = {"sep_token": rng.choice(["<|b|>", flagged(rng, "<|b|>", flags)])}
        (folder / "special_tokens_map.json").write_text(json.dumps(roles))
    if class_name == "AlbertTokenizer":  # It takes these two from the vocabulary only.
        config |= {"cls_token": "<pad>", "sep_token": "</s>"}
        (folder / "special_tokens_map.json").unlink(missing_ok=True)
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def add_language(folder, rng, code):
    """Makes a language code one of a random folder's tokens, as it is in every real one."""
    config = json.loads((folder / "tokenizer_config.json").read_text())
    if (folder / "tokenizer.json").exists():
        stages = json.loads((folder / "tokenizer.json").read_text())
        vocabulary = stages["model"]["vocab"]
        if isinstance(vocabulary, list):
            vocabulary[-1] = [code, 0.0]
        else:
            vocabulary[code] = vocabulary.pop("<0x00>")
        (folder / "tokenizer.json").write_text(json.dumps(stages))
    elif config["tokenizer_class"] == "NllbTokenizer":
        config.pop("extra_special_tokens", None)
        config["additional_special_tokens"] = [*config.get("additional_special_tokens", []), code]
    if rng.random() < 0.5:  # As the real ones have it.
        config.setdefault("additional_special_tokens", None)
    (folder / "tokenizer_config.json").write_text(json.dumps(config))


def tekken_file(tokens, version="v3", specials=None, count=30, unused=5):
    """The content of a tekken.json, whose last ranks are beyond its vocabulary."""
    config = {"pattern": KNOWN_SPLITS["tekken"][0], "num_vocab_tokens": len(tokens), "version": version}
    config |= {"default_vocab_size": count + len(tokens) - unused, "default_num_special_tokens": count}
    ranks = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(tokens)
    ]
    listed = [
        {"rank": rank, "token_str": token, "is_control": True} for rank, token in enumerate(specials or [])
    ]
    return {"config": config, "vocab": ranks} | ({"special_tokens": listed} if specials else {})


def write_kimi_config(folder, ranks):
    """The configuration that goes with a tiktoken.model of that many ranks, laid out as Kimi's is."""
    tokens = {0: "[BOS]", 1: "[EOS]", 2: "<|im_end|>", 3: "<|im_user|>", 17: "<|im_middle|>", 22: "<think>"}
    tokens |= {254: "[UNK]", 255: "[PAD]"}
    config = {f"{role}_token": f"[{role.upper()}]" for role in ("bos", "eos", "unk", "pad")}
    config["added_tokens_decoder"] = {
        ranks + i: {"content": token, "normalized": False, "special": token != "<think>"}
        for i, token in tokens.items()
    }
    config["additional_special_tokens"] = ["<|im_end|>", "<|im_user|>", "<|im_middle|>"]
    config["auto_map"] = {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]}
    (folder / "tokenizer_config.json").write_text(
        json.dumps(config | {"tokenizer_class": "TikTokenTokenizer"})
    )
    return {tokens.get(i, f"<|reserved_token_{ranks + i}|>"): ranks + i for i in range(256)}


def assert_like_transformers(ours, reference, texts):
    """Compares ids, decoded text, offsets, added tokens and settings with an AutoTokenizer."""
    assert len(ours) == len(reference)
    assert ours.special_tokens_map == reference.special_tokens_map
    assert set(ours.all_special_tokens) == set(reference.all_special_tokens)
    assert ours.get_added_vocab() == reference.get_added_vocab()
    for key in ["padding_side", "truncation_side", "model_input_names", "chat_template"]:
        assert getattr(ours, key) == getattr(reference, key), key
    assert float(ours.model_max_length) == float(reference.model_max_length)
    offsets = {"return_offsets_mapping": reference.is_fast}
    for arguments in [(texts,), (texts[:8], [f"{text}a" for text in texts[8:16]])]:
        expected = reference(*arguments, **offsets)
        found = ours(*arguments, **offsets)
        assert set(found) == set(expected)
        for key, rows in expected.items():
            for text, row, expected_row in zip(arguments[0], found[key], rows, strict=True):
                assert row == expected_row, (key, ascii(text[:200]))
    for ids in reference(texts[:200])["input_ids"]:
        for skip in (False, True):
            assert ours.decode(ids, skip_special_tokens=skip) == reference.decode(
                ids, skip_special_tokens=skip
            )
