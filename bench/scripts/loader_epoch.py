"""Epochs of packed batches, made on all the cores that the process may use."""

import os

import tokenmill
from task import TASK, save, timed

# The calling thread makes batches too.
loader = tokenmill.Loader(TASK["dataset"], 32, 2048, "packed", threads=len(os.sched_getaffinity(0)) - 1)
for _ in loader:
    pass
with timed():
    firsts = [batch["input_ids"][0, 0] for _ in range(3) for batch in loader]
save([firsts])
