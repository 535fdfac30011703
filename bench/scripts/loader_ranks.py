"""One rank's packed steps, among few ranks or many, on 100 million rows. No thread works ahead."""

import itertools
import os
from pathlib import Path

import tokenmill
from counting_pair import write_counting_pair
from task import TASK, save, timed

STEPS, MAX_RANKS = 400, 1024

os.environ["TOKENMILL_CACHE"] = TASK["output"] + "/cache"
prefix = write_counting_pair(Path(TASK["output"], "pair"), 100_000_000)
loader = tokenmill.Loader(prefix, 8, 2048, "packed", rank=0, world_size=TASK["ranks"], threads=0)
len(loader)


def serve() -> None:
    loader.seek(0)
    for _ in itertools.islice(loader, STEPS):
        pass


# Once before, so that the rows are in memory: reading them would hide what the ranks cost.
serve()
with timed():
    serve()

# The first rank's batch at one place in the order is the same for any count of ranks.
loader.seek(5 * MAX_RANKS // TASK["ranks"])
save([next(iter(loader))["position_ids"]])
