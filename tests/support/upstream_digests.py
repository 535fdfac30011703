"""Digests of what upstream programs gave. Each file in tests/data says how its own were made."""

import functools
import json
from hashlib import sha256
from pathlib import Path


def digest(value):
    """Of lists, mappings, numbers and arrays, whatever the arrays' types."""
    text = json.dumps(value, sort_keys=True, default=lambda array: array.tolist())
    return sha256(text.encode()).hexdigest()[:16]


@functools.cache
def recorded(program):
    return json.loads((Path(__file__).parents[1] / f"data/{program}-digests.json").read_text())["digests"]
