"""Caching parts of Unigram's words, and rewriting plain words by a table, must not change an id."""

import itertools
import random
import string

import pytest

from compare import assert_same_ids, load_both
from random_tokenizers import BEHAVIORS, configuration, sequence, split


def metaspace(scheme):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": True}


LAYOUTS = {
    "t5": [{"type": "WhitespaceSplit"}, metaspace("always")],
    **{scheme: [metaspace(scheme)] for scheme in ("always", "first", "never")},
}


def unigram(layout, scores, unknown=0):
    model = {"type": "Unigram", "vocab": list(scores.items()), "unk_id": unknown}
    return configuration(pre_tokenizer=sequence("pretokenizers", LAYOUTS[layout]), model=model)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_sum_before_a_sign_decides_a_tie_after_it(layout, tmp_path):
    rng = random.Random(1)
    tokens = ["<unk>", "▁", "-", "aa", *string.ascii_lowercase]
    scores = {token: -1 - rng.random() * 9 for token in tokens} | {"a": -7.1, "aa": -8.3}
    ours, reference = load_both(unigram(layout, scores), tmp_path)
    texts = [" " + "".join(rng.choices("bcdefgh", k=rng.randint(1, 9))) + "-aaa" for _ in range(200)]
    assert {tuple(reference.encode(text).tokens[-2:]) for text in texts} == {("a", "aa"), ("aa", "a")}
    assert_same_ids(ours, reference, [*texts, "".join(texts) * 3, "".join(texts).replace(" ", "")])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_words_with_signs(layout, tmp_path):
    for seed in range(25):
        rng = random.Random(seed)
        tokens = [rng.choice(["<unk>", "-", "-é", ".1a"]), *rng.sample("▁abc-.,1", 7)]
        for letters in ("ab", "abc", "▁ab", "-.", ",1", "ab-.,"):
            tokens += ["".join(rng.choices(letters, k=rng.randint(2, 4))) for _ in range(rng.randrange(4))]
        scores = {token: rng.choice([-0.1, -0.3, -rng.random() * 9]) for token in tokens}
        ours, reference = load_both(unigram(layout, scores), tmp_path)
        parts = [*"aabbcx--.,1  \n\té▁\u00a0", tokens[0]]
        texts = ["".join(rng.choices(parts, k=rng.randint(1, 30))) for _ in range(200)]
        whole = "".join(texts)
        assert_same_ids(ours, reference, [*texts, whole * 3, "".join(whole.split()) * 3 + " a-b"])


NORMALIZERS = [None, {"type": "Lowercase"}, {"type": "NFKC"}]
SPLITS = [
    {"type": "Whitespace"},
    *({"type": "Digits", "individual_digits": alone} for alone in (False, True)),
    *({"type": "Punctuation", "behavior": behavior} for behavior in BEHAVIORS),
    *(
        {**split("", behavior, invert), "pattern": {"String": text}}
        for behavior, invert, text in itertools.product(BEHAVIORS, (False, True), ("a", "b", "bc"))
    ),
    *({"type": "Metaspace", "replacement": marker, "prepend_scheme": "always"} for marker in "ab▁"),
]


def test_plain_words_after_any_steps(tmp_path):
    letters = "abcB1-▁ \u0301"
    words = ["".join(word) for size in (1, 2, 3) for word in itertools.product("abcB1-", repeat=size)]
    tokens = ["?", *letters, *(f"##{letter}" for letter in letters)]
    model = {
        "type": "WordPiece",
        "vocab": {token: number for number, token in enumerate(tokens)},
        "unk_token": "?",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    rng = random.Random(2)
    for step in SPLITS * 3:
        steps = [{"type": "WhitespaceSplit"}, step, *rng.sample(SPLITS, rng.randrange(2))]
        stages = {"normalizer": rng.choice(NORMALIZERS), "pre_tokenizer": sequence("pretokenizers", steps)}
        ours, reference = load_both(configuration(**stages, model=model), tmp_path)
        assert_same_ids(ours, reference, [*words, " ".join(words)])
