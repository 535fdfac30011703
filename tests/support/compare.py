"""Comparisons with the `tokenizers` library."""

import json
import random

import tokenizers

import tokenmill
from random_texts import random_text
from random_tokenizers import random_configuration


def load_both(configuration, folder):
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(configuration))
    return tokenmill.Tokenizer.load(path), tokenizers.Tokenizer.from_file(str(path))


def assert_same_ids(ours, reference, texts):
    rows = ours.encode_batch(texts)
    for text, row, expected in zip(texts, rows, reference.encode_batch_fast(texts), strict=True):
        if row.tolist() != expected.ids:
            raise AssertionError(f"the ids differ for {shortest_difference(ours, reference, text)!a}")


def shortest_difference(ours, reference, text):
    size = len(text)
    while size := size // 2:
        for at in range(len(text) - size, -size, -size):
            shorter = text[: max(at, 0)] + text[at + size :]
            if ours.encode(shorter) != reference.encode(shorter).ids:
                text = shorter
    return text


def assert_same_offsets(ours, reference, text):
    expected = reference.encode(text, add_special_tokens=False)
    columns = (expected.ids, expected.offsets, expected.word_ids, expected.tokens)
    assert ours._trace(text) == list(zip(*columns, strict=True)), ascii(text)


def assert_same_text(ours, reference, ids):
    for skip in (False, True):
        assert ours.decode(ids, skip_special_tokens=skip) == reference.decode(ids, skip), (ids, skip)


def check_random_configuration(seed, folder):
    """Returns whether the configuration could be compared: a few have added tokens that are ambiguous."""
    rng = random.Random(seed)
    configuration = random_configuration(rng)
    try:
        ours, reference = load_both(configuration, folder)
    except tokenmill.TokenizerError as error:
        assert "normalizes to" in str(error)
        return False
    added = [token["content"] for token in configuration["added_tokens"]]
    texts = [random_text(rng, added) for _ in range(30)]
    normalize = reference.normalizer.normalize_str
    if any(normalize(content).isspace() for content in added):
        # The reference panics when one token strips the whitespace that is another.
        return False
    assert_same_ids(ours, reference, [*texts, "".join(texts) * 8])
    size = reference.get_vocab_size()
    for text in texts:
        assert_same_offsets(ours, reference, text)
        assert_same_text(ours, reference, reference.encode(text).ids or [0])
        assert_same_text(ours, reference, [0, *(size - rng.randrange(-2, 270) for _ in range(6))][::-1])
    return True
