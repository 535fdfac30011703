"""Helpers for the tests of reading datasets by ranges."""

import itertools
import random

import numpy


def varied_texts(count, seed=0):
    """Some are longer than a line, and no two are alike."""
    pick = random.Random(seed)
    return [f"{n} " + pick.randbytes(int(pick.paretovariate(2) * 30)).hex() for n in range(count)]


def files_of(folder, prefix):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {f"{prefix}/{path.relative_to(folder)}": path.read_bytes() for path in files}


def plain(batch):
    return {name: numpy.asarray(value).tolist() for name, value in batch.items()}


def assert_same_batches(remote, local, steps=None):
    """And the same state after them."""
    count = 0
    for one, other in itertools.islice(zip(remote, local, strict=True), steps):
        assert one.keys() == other.keys()
        for name in one:
            assert numpy.array_equal(one[name], other[name]), (count, name)
        count += 1
    assert count and remote.state_dict() == local.state_dict()
