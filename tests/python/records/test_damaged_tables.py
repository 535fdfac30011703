"""Arrow and Parquet files with a few changed bytes are read or refused by name."""

import collections
import io
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokenmill
from random_tables import random_table

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))


def as_arrow(table):
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, max_chunksize=5)
    return sink.getvalue()


def as_parquet(table):
    pq.write_table(table, sink := io.BytesIO(), compression="none")
    return sink.getvalue()


@pytest.mark.parametrize(("name", "stored"), [("a.arrow", as_arrow), ("a.parquet", as_parquet)])
def test_changed_bytes_give_rows_or_a_refusal(build, name, stored):
    outcomes = collections.Counter()
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        content = bytearray(stored(random_table(rng)))
        for _ in range(rng.choice([1, 1, 2, 8])):
            at = rng.randrange(8, len(content) - 8)
            content[at] = rng.choice([0, 1, 127, 128, 255, content[at] ^ 1 << rng.randrange(8)])
        try:
            dataset = build.file(name, bytes(content), keep=["a", "b"], threads=1)
        except tokenmill.DataError as error:
            assert name in str(error), seed
            outcomes["refused"] += 1
        else:
            assert all(row.keys() >= {"input_ids", "a", "b"} for row in dataset), seed
            outcomes["read"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > ROUNDS // 10
