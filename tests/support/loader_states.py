"""The runs whose states are kept in tests/data/format-1/loader-states.json.

To write that file, run this one with the Python package of the release that wrote state version 1.
"""

import hashlib
import itertools
import json
import random
import sys
import tempfile
import warnings
from pathlib import Path

import numpy

import tokenmill
from made_datasets import counting_rows, write_dataset, write_pair

STORED = Path(__file__).parents[1] / "data/format-1"
PACKED, PADDED = {"layout": "packed", "length": 16}, {"layout": "padded", "length": 16}
RANK = {"rank": 3, "world_size": 4}
CALLS = {
    "windows": ("text", {"length": 16}),
    "windows with a short last step": ("few", {"length": 7, "drop_last": False, **RANK}),
    "chats without a layout": ("chats", {"length": 16}),
    "isolated chats without a layout": ("chats", {"length": 16, "isolate_rows": True}),
    "padded text": ("text", PADDED),
    "padded text on four ranks": ("few", PADDED | RANK),
    "padded text, split": ("text", PADDED | {"overflow": "split"}),
    "padded chats": ("chats", PADDED),
    "packed text": ("text", PACKED),
    "packed text, in order": ("text", PACKED | {"shuffle": False}),
    "packed chats": ("chats", PACKED | RANK),
    "a budget": ("text", {"layout": "padded", "max_tokens": 32, "batch_size": None}),
    "length groups": ("few", PADDED | {"group_by_length": True}),
    "a mix of windows": ({"text": 1, "few": 2}, {"length": 16}),
    "a mix of whole windows": ({"text": 1, "few": 2}, {"length": 16, "shuffle": False}),
    "a mix without a layout": ({"text": 1, "chats": 2}, {"length": 16}),
    "a padded mix": ({"text": 3, "few": 1}, PADDED),
    "a cropped mix": ({"few": 3, "text": 1}, PADDED | {"overflow": "crop"}),
    "a packed mix": ({"text": 0.5, "few": 0.5}, PACKED),
    "a packed mix with chats": ({"text": 0.5, "chats": 0.5}, PACKED),
    "cut proteins": ("protein", {"layout": "padded", "length": 4}),
    "proteins without a layout": ("protein", {"length": 2, "batch_size": 1}),
}


def write_data(folder):
    draw = random.Random(0)
    text, few, chats = (counting_rows([draw.randint(1, 33) for _ in range(n)]) for n in (9000, 43, 5000))
    labels = [[-100] * (len(row) // 2) + row[len(row) // 2 :] for row in chats]
    return {
        "text": write_pair(folder / "text", text, "i4"),
        "few": write_pair(folder / "few", few, "i4"),
        "chats": write_dataset(folder / "chats", chats, labels=labels),
        "protein": STORED / "protein",
    }


def open_loader(data, name):
    names, options = CALLS[name]
    mix = data[names] if isinstance(names, str) else {data[each]: weight for each, weight in names.items()}
    batch_size = 2 if names == "few" else 50
    return tokenmill.Loader(mix, **{"batch_size": batch_size, "seed": 7, **options})


def batches(loader, count):
    return itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), count)


def digest(served, keys):
    content = [[numpy.asarray(batch[key]).tolist() for key in keys] for batch in served]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def record(data, name):
    """A state from within the first epoch, and two runs of batches after it, which reach into the next."""
    loader = open_loader(data, name)
    steps = len(loader)
    keys = list(next(iter(open_loader(data, name))))
    list(batches(loader, steps * 2 // 3))
    state = loader.state_dict()
    counts = [3, steps]
    digests = [digest(batches(loader, count), keys) for count in counts]
    return {"state": state, "keys": keys, "counts": counts, "digests": digests}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        made = write_data(Path(scratch))
        lines = [f"{json.dumps(name)}: {json.dumps(record(made, name))}" for name in CALLS]
    sys.stdout.write("{\n" + ",\n".join(lines) + "\n}\n")
