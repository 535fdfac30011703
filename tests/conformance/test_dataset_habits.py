"""Indexing and views against `datasets`, and the validation hash against xxHash's own library."""

import random

import datasets
import pytest
import xxhash

import tokenmill
from building import TOKENIZER, many_texts, texts_of
from views import plain, some_view

TEXTS = many_texts(500)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    records = [{"text": text, "n": n, "url": f"u{n}"} for n, text in enumerate(TEXTS)]
    return tokenmill.build(
        records, TOKENIZER, tmp_path_factory.mktemp("habits"), keep=["n:int64", "url:text"]
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_chain_of_views_has_the_rows_that_datasets_has(dataset, seed):
    reference = datasets.Dataset.from_list([plain(row) for row in dataset])
    view, reference = some_view(dataset, random.Random(seed), reference)
    for index in (slice(None), slice(10, 20), slice(-3, None), slice(9, 2, -3), [1, 5, 1], range(3), -1):
        assert plain(view[index]) == reference[index]
    # A view in `datasets` fails on a negative number in a list.
    assert plain(view[[1, -1]]) == reference[[1, len(reference) - 1]]
    assert view["url"] == list(reference["url"])


def test_the_validation_hash_is_that_of_the_format_page(dataset):
    expected = [text for text in TEXTS if xxhash.xxh3_64_intdigest(text.encode(), 7) < 0.1 * 2**64]
    assert texts_of(dataset.train_test_split(0.1, seed=7)["test"]) == expected
