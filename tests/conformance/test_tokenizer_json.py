"""Real tokenizer.json files against `tokenizers`: whole corpora, every code point, random and long texts."""

import functools
import json
import random

import pytest
import tokenizers

import tokenmill
from compare import assert_same_ids, assert_same_offsets, assert_same_text, check_random_configuration
from random_texts import every_character, random_text

NAMES = "gpt2 roberta smollm2 gpt-neox qwen2 qwen3 deepseek-v3"
NAMES += " llama2 mistral-v1 gemma2 bert bert-cased t5 xlmr esm2"
CORPORA = [
    *(f"web/{name}.jsonl" for name in ("web-00", "web-01", "web-02", "c4-sample")),
    "multilingual/multilingual.jsonl",
]


@pytest.fixture(scope="module", params=NAMES.split())
def both(request, tokenizer_folder):
    path = tokenizer_folder(request.param) / "tokenizer.json"
    return tokenmill.Tokenizer.load(path), tokenizers.Tokenizer.from_file(str(path))


@functools.cache
def read_texts(path):
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize("corpus", CORPORA)
def test_corpus(both, corpus, data_file):
    ours, reference = both
    texts = read_texts(data_file(corpus))
    # A protein alphabet makes a token of each character of prose, so a part of it says as much.
    texts = texts[:200] if reference.get_vocab_size() < 100 else texts
    for start in range(0, len(texts), 500):
        assert_same_ids(ours, reference, texts[start : start + 500])
    for text in texts[:: len(texts) // 40]:
        assert_same_offsets(ours, reference, text)
        assert_same_text(ours, reference, reference.encode(text).ids)


def test_every_code_point(both):
    characters = every_character()
    groups = [characters[start : start + 64] for start in range(0, len(characters), 64)]
    texts = ["".join(f"a{c}'s {c}1" for c in group) for group in groups]
    for start in range(0, len(texts), 500):
        assert_same_ids(*both, texts[start : start + 500])


def test_random_texts_and_ids(both):
    ours, reference = both
    rng = random.Random(0)
    added = [token.content for token in reference.get_added_tokens_decoder().values()]
    texts = [random_text(rng, added, 60) for _ in range(5000)]
    assert_same_ids(ours, reference, texts)
    size = reference.get_vocab_size()
    for text in texts[:1000]:
        assert_same_offsets(ours, reference, text)
        assert_same_text(ours, reference, [rng.randrange(rng.choice([500, size + 9])) for _ in range(8)])


@pytest.mark.parametrize("size", [1_000_000, 10_000_000])
@pytest.mark.parametrize("name", ["gpt2", "llama2"])
def test_long_runs(name, size, tokenizer_folder):
    path = tokenizer_folder(name) / "tokenizer.json"
    ours, reference = tokenmill.Tokenizer.load(path), tokenizers.Tokenizer.from_file(str(path))
    for character in "a^- ":
        assert_same_ids(ours, reference, [character * size])


def test_more_random_configurations(tmp_path):
    assert sum(check_random_configuration(seed, tmp_path) for seed in range(1000, 4000)) > 2700
