"""A tokenizer.json that cannot be reproduced, or is damaged, is refused at load."""

import json
import random

import pytest

import tokenmill
from compare import assert_same_ids, load_both
from random_tokenizers import configuration, random_configuration

MODEL = {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]}


def load(text, folder):
    (folder / "tokenizer.json").write_text(text)
    return tokenmill.Tokenizer.load(folder / "tokenizer.json")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"normalizer": {"type": "Rot13"}}, 'the normalizer "Rot13"'),
        ({"pre_tokenizer": {"type": "Jieba"}}, 'the pre-tokenizer "Jieba"'),
        ({"post_processor": {"type": "Sign"}}, 'the post-processor "Sign"'),
        ({"decoder": {"type": "Morse"}}, 'the decoder "Morse"'),
        ({"model": {**MODEL, "type": "Neural"}}, 'the model "Neural"'),
        ({"model": {**MODEL, "dropout": 0.1}}, "BPE dropout"),
        ({"model": {**MODEL, "merges": [["a", "b"], ["b", "a"]]}}, 'merge 2 needs the token "ba"'),
        ({"model": {**MODEL, "vocab": {"a": 2**40}}}, "more than 2,097,152 ids"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAA"}}, "character map is damaged"),
        ({"version": "3.0"}, '"3.0"'),
    ],
)
def test_the_message_names_the_file_and_the_feature(change, named, tmp_path):
    with pytest.raises(tokenmill.TokenizerError) as refusal:
        load(json.dumps({**configuration(model=MODEL), **change}), tmp_path)
    assert named in str(refusal.value)
    assert str(tmp_path) in str(refusal.value)


def test_a_missing_unknown_token_is_an_error_only_when_it_is_needed(tmp_path):
    ours, reference = load_both(configuration(model={**MODEL, "unk_token": "<unk>"}), tmp_path)
    assert_same_ids(ours, reference, ["abba"])
    with pytest.raises(tokenmill.TokenizerError, match='no token for "c"'):
        ours.encode("abc")


def damage(rng, value):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.2:
        return rng.choice([None, "", "ab", -1, 0, 10**12, 0.5, True, [], {}, [[]]])
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.2:
        del value[key]
    else:
        value[key] = damage(rng, value[key])
    return value


def test_a_damaged_file_loads_or_is_refused_but_never_crashes(tmp_path):
    refused = 0
    for seed in range(300):
        rng = random.Random(seed)
        text = json.dumps(damage(rng, random_configuration(rng)))
        try:
            tokenizer = load(text if seed % 10 else text[: rng.randrange(len(text))], tmp_path)
            tokenizer.decode(tokenizer.encode("a <s> 中 ab"))
        except tokenmill.TokenizerError:
            refused += 1
    assert 100 < refused < 300
