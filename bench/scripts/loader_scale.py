"""Calls on new packed loaders, after another has made the pass that all ranks share. "pass" times that."""

import os
from pathlib import Path

import tokenmill
from counting_pair import write_counting_pair
from task import TASK, save, timed

os.environ["TOKENMILL_CACHE"] = TASK["output"] + "/cache"
prefix = write_counting_pair(Path(TASK["output"], "pair"), TASK["rows"])


def open_loader() -> tokenmill.Loader:
    return tokenmill.Loader(prefix, batch_size=8, length=2048, layout="packed", rank=0, world_size=8)


with timed():
    steps = len(open_loader())
if TASK["part"] == "calls":
    far = 3 * steps + steps // 2
    with timed():
        counted, moved, sought = len(open_loader()), open_loader(), open_loader()
        moved.set_epoch(3)
        sought.seek(far)
        rows = open_loader().trace(far)
    assert (counted, moved.step, sought.epoch) == (steps, 3 * steps, 3)
    served = (next(iter(sought))["segment_ids"] != 0).sum()
    assert served == sum(row["stop"] - row["start"] for row in rows if row["rank"] == 0)
save([[steps]])
