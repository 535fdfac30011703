"""First epochs, in which each block is checked. The side "unchecked" times second ones."""

import time

import tokenmill
from task import TASK, report_seconds, save

seconds, sums = 0.0, []
for _ in range(5):
    dataset = tokenmill.open(TASK["dataset"])
    if TASK["side"] == "unchecked":
        for _batch in tokenmill.Loader(dataset, 8, 2048, TASK["layout"]):
            pass
    start = time.perf_counter()
    sums = [batch["input_ids"][0, :8].sum() for batch in tokenmill.Loader(dataset, 8, 2048, TASK["layout"])]
    seconds += time.perf_counter() - start
report_seconds(seconds)
save([sums])
