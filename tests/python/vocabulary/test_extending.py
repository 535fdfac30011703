"""An extended tokenizer keeps its old ids, and makes no text longer."""

import itertools
import json
import random
import re
from collections import Counter

import pytest
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import tokenmill
from bpe_training import assert_same_model, described, new_tokens, reference_model, summary_of
from random_texts import random_text
from small_tokenizers import write_model_folder

HINDI = ["नया पाठ और नया शब्द", "यह पाठ नया है 中", "शब्द और पाठ\nयह है"] * 20


@pytest.fixture
def base_of(sample_texts, tmp_path):
    # With more characters, the reference's trainer leaves some out by chance.
    texts = [re.sub("[^a-z .,]", "", text.lower()) for text in sample_texts]

    def write(family, **model):
        (folder := tmp_path / "base").mkdir()
        file = described(write_model_folder(family, texts, folder))
        file["model"] |= model
        (folder / "tokenizer.json").write_text(json.dumps(file))
        return folder

    return write


@pytest.mark.parametrize("seed", range(10))
def test_extending_on_the_same_text_is_the_references_longer_training(seed, tmp_path):
    rng = random.Random(seed)
    texts = [random_text(rng, max_fragments=200) for _ in range(100)]
    tokenmill.train_tokenizer(iter(texts), tmp_path / "base", rng.randint(257, 500), special_tokens="<|e|>")
    tokenmill.train_tokenizer(iter(texts), tmp_path / "out", 700, extend=tmp_path / "base")
    assert_same_model(tmp_path / "out", reference_model(texts, 700, ["<|e|>"]))


def test_each_new_merge_is_the_most_frequent_pair_under_those_before_it(base_of, tmp_path):
    folder = base_of("roberta")
    tokenmill.train_tokenizer(iter(HINDI), tmp_path / "out", 520, extend=folder)
    file = described(tmp_path / "out")
    merges, ids = file["model"]["merges"], file["model"]["vocab"]
    for rank in range(len(merges) - 20, len(merges)):
        file["model"]["merges"] = merges[:rank]
        pairs = Counter()
        for row in Tokenizer.from_str(json.dumps(file)).encode_batch(HINDI, add_special_tokens=False):
            tokens = itertools.pairwise(zip(row.ids, row.word_ids, strict=True))
            pairs.update((left, right) for (left, word), (right, same) in tokens if word == same)
        assert min(pairs, key=lambda pair: (-pairs[pair], pair)) == tuple(map(ids.get, merges[rank]))


BASES = [
    ("roberta", {}),
    ("roberta", {"ignore_merges": True}),
    ("llama", {}),
    ("llama", {"byte_fallback": False}),
    ("llama", {"byte_fallback": False, "fuse_unk": True}),
    ("llama", {"byte_fallback": False, "unk_token": None}),
]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("family", "model"), BASES, ids=str)
def test_old_ids_stay_and_no_text_gets_longer(family, model, seed, base_of, sample_texts, tmp_path):
    rng = random.Random(seed)
    base = tokenmill.Tokenizer.load(base_of(family, **model))
    base.add_tokens(["<think>", "camel"])
    base.save_pretrained(tmp_path / "added")
    texts = [random_text(rng, ["<s>", "<think>"], 100) for _ in range(300)]
    size = len(base) + rng.choice([1, 20, 120])
    ours = tokenmill.train_tokenizer(iter(texts[:200]), tmp_path / "out", size, extend=base)
    old, new = (AutoTokenizer.from_pretrained(tmp_path / name) for name in ("added", "out"))
    assert len(new) == size and old.get_vocab().items() <= new.get_vocab().items()
    old_ids = {token["id"]: token["old_ids"] for token in new_tokens(tmp_path / "out")}
    assert list(old_ids) == list(range(len(old), size))
    for text in [*texts, *sample_texts]:
        ids = new.encode(text)
        assert ours.encode(text) == ids
        assert [part for one in ids for part in old_ids.get(one, [one])] == old.encode(text)
    assert sum(map(len, new(texts).input_ids)) < sum(map(len, old(texts).input_ids))


def test_missing_characters_get_tokens_by_their_worth(base_of, tmp_path):
    texts = [*HINDI, "ﬃ"]
    ours = tokenmill.train_tokenizer(iter(texts), tmp_path / "out", 530, extend=base_of("llama"))
    tokens = [token["token"] for token in new_tokens(tmp_path / "out")]
    assert tokens[:2] == ["ा", "य"] and "▁पाठ" in tokens and "ﬃ" not in tokens
    assert not any("<0x" in token for token in tokens)
    assert [ours.decode(ours.encode(text), skip_special_tokens=True) for text in texts] == texts


def test_characters_that_must_stay_unknown_are_counted(base_of, tmp_path):
    folder = base_of("llama", byte_fallback=False, fuse_unk=True)
    tokenmill.train_tokenizer(iter(["中文 seeneet"] * 3), tmp_path / "out", 501, extend=folder)
    assert summary_of(tmp_path / "out")["unknown_characters"] == 6


@pytest.mark.parametrize(("option", "spans"), [({}, False), ({"split_at_spaces": False}, True)])
def test_new_tokens_stay_within_words_by_default(option, spans, base_of, tmp_path):
    file = described(folder := base_of("llama"))
    file["pre_tokenizer"]["split"] = False
    (folder / "tokenizer.json").write_text(json.dumps(file))
    texts = iter(["नया पाठ " * 50, *HINDI])
    tokenmill.train_tokenizer(texts, tmp_path / "out", 520, extend=folder, **option)
    assert any("▁" in token["token"][1:] for token in new_tokens(tmp_path / "out")) == spans


def test_new_special_tokens_come_first_and_list_their_spelling(sample_tokenizer, tmp_path):
    base = tokenmill.Tokenizer.load(sample_tokenizer)
    special = ["<|endoftext|>", "<|hi|>"]
    ours = tokenmill.train_tokenizer(
        iter(HINDI), tmp_path / "out", len(base) + 5, extend=base, special_tokens=special
    )
    assert new_tokens(tmp_path / "out")[0] == {
        "id": len(base),
        "token": "<|hi|>",
        "old_ids": base.encode("<|hi|>"),
    }
    assert ours.encode("".join(special)) == [base.eos_token_id, len(base)]
