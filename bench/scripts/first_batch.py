"""Opens a dataset of 100 million rows, and takes one shuffled batch."""

from pathlib import Path

import tokenmill
from counting_pair import write_counting_pair
from task import TASK, save, timed

prefix = write_counting_pair(Path(TASK["output"], "pair"), 100_000_000)
with timed():
    batch = next(iter(tokenmill.Loader(prefix, batch_size=8, length=2048, layout=TASK["layout"])))
save([batch["labels"]])
