"""The shortcuts that BPE takes, on vocabularies made to trip them, against `tokenizers`."""

import itertools
import random

import pytest
from tokenizers import pre_tokenizers

from compare import assert_same_ids, load_both
from random_tokenizers import BYTE_LEVEL, configuration, numbered


def spell(text):
    return pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str(text)[0][0]


def random_merges(rng, symbols, count):
    """Merges random neighbours of a sample, as training would, but in no order of frequency."""
    merges = []
    while len(merges) < count and len(symbols) > 1:
        merges.append(rng.choice(list(itertools.pairwise(symbols))))
        merged = []
        for symbol in symbols:
            if merged and (merged[-1], symbol) == merges[-1]:
                merged[-1] += symbol
            else:
                merged.append(symbol)
        symbols = merged
    return merges


@pytest.mark.parametrize("characters", ["ab", "аоя a", "中丸文丸 é", "中🙂я\u0fff\uffff"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_pieces_of_any_length_merge_as_in_the_reference(characters, shuffled, tmp_path):
    for seed in range(20):
        rng = random.Random(seed)
        merges = random_merges(rng, list(spell("".join(rng.choices(characters, k=200)))), 40)
        if shuffled:
            rng.shuffle(merges)
        vocab = numbered([*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)])
        model = {"type": "BPE", "vocab": vocab, "merges": merges}
        ours, reference = load_both(configuration(pre_tokenizer=BYTE_LEVEL, model=model), tmp_path)
        texts = ["".join(rng.choices(characters, k=size)) for size in (*range(1, 70, 3), 500, 5000)]
        assert_same_ids(ours, reference, [*texts, *(c * 777 for c in characters)])
