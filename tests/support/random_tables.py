"""Seeded records with nested, mixed and missing values, and Arrow tables of every type."""

import datetime
import decimal
import json
import math
import uuid

import numpy
import pyarrow

TEXTS = ["", "a", "One\nTwo", '"quoted"', "é\\🙂", "null", "12", "[1]", " x "]
NUMBERS = [0, -1, 2**53 + 1, 1.0, 0.1, -2.5e-9, 1e22]


def random_value(rng, depth=3):
    kind = rng.choice(["text", "number", "constant"] + ["list", "object"] * (depth > 0))
    if kind == "list":
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    if kind == "object":
        return {key: random_value(rng, depth - 1) for key in rng.sample("abcé", rng.randrange(4))}
    return rng.choice({"text": TEXTS, "number": NUMBERS, "constant": [None, True, False]}[kind])


def random_records(rng, count=12):
    """Each has a text, and most have the fields a and b. b is of one kind, apart from its members."""
    like = rng.choice([TEXTS, NUMBERS, [[{"k": random_value(rng)} for _ in range(n)] for n in range(3)]])
    records = [{"text": f"row {n}", "a": random_value(rng), "b": rng.choice(like)} for n in range(count)]
    for record in rng.sample(records[1:], count // 4):
        del record[rng.choice("ab")]
    return records


_MOMENT = datetime.datetime(2024, 2, 29, 1, 2, 3, 4000)
_LEAVES = [
    *((kind, TEXTS) for kind in (pyarrow.string(), pyarrow.large_string())),
    *((kind, [0, -1, 127]) for kind in (pyarrow.int8(), pyarrow.int32(), pyarrow.int64())),
    *((kind, [0.1, 1.0, -math.inf, math.nan]) for kind in (pyarrow.float32(), pyarrow.float64())),
    (pyarrow.uint64(), [2**64 - 1]),
    (pyarrow.bool_(), [True, False]),
    (pyarrow.null(), [None]),
    (pyarrow.dictionary(pyarrow.int32(), pyarrow.string()), TEXTS),
    (pyarrow.timestamp("ms"), [_MOMENT]),
    (pyarrow.timestamp("us", "Asia/Tokyo"), [_MOMENT]),
    (pyarrow.date32(), [_MOMENT.date()]),
    (pyarrow.time64("us"), [_MOMENT.time()]),
    (pyarrow.duration("ms"), [datetime.timedelta(seconds=1.5)]),
    (pyarrow.decimal128(9, 2), [decimal.Decimal("1.50")]),
]


def _random_type(rng, depth):
    """A type, and a function that draws a value of it."""
    form = rng.choice(["leaf"] + ["list", "large", "struct", "map"] * (depth > 0))
    if form == "leaf":
        kind, values = rng.choice(_LEAVES)
        return kind, lambda: rng.choice([*values, None])
    (first, draw), (second, draw_other) = _random_type(rng, depth - 1), _random_type(rng, depth - 1)
    kind, draw_whole = {
        "list": (pyarrow.list_(first), lambda: [draw() for _ in range(rng.randrange(3))]),
        "large": (pyarrow.large_list(first), lambda: [draw()]),
        "struct": (pyarrow.struct([("x", first), ("y", second)]), lambda: {"x": draw(), "y": draw_other()}),
        "map": (pyarrow.map_(pyarrow.string(), first), lambda: [("k", draw()), ("l", draw())]),
    }[form]
    return kind, lambda: draw_whole() if rng.random() < 0.8 else None


def random_table(rng, count=12):
    columns = {"text": [f"row {n}" for n in range(count)]}
    for name in "ab":
        kind, draw = _random_type(rng, rng.randrange(4))
        columns[name] = pyarrow.array([draw() for _ in range(count)], kind)
    return pyarrow.table(columns)


def spelled(value):
    """As JSON, which tells 1 from 1.0 and keeps the order of keys."""

    def plain(odd):
        if isinstance(odd, numpy.ndarray | numpy.generic):
            return odd.tolist()
        return (
            str(odd) if isinstance(odd, decimal.Decimal | uuid.UUID | datetime.timedelta) else odd.isoformat()
        )

    return json.dumps(value, default=plain)


def assert_rows(dataset, rows, names="ab"):
    """`dataset` has kept the columns `names`."""
    found = [[dataset.decode(n), *(dataset[n][name] for name in names)] for n in range(len(dataset))]
    expected = [[row["text"], *map(row.get, names)] for row in rows]
    assert list(map(spelled, found)) == list(map(spelled, expected))
