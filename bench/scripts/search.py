"""The rows that hold a phrase, by a scan of the ids on one core or by a look at the texts.

The time is that for a billion tokens.
"""

import json
import time

import tokenmill
from task import TASK, report_seconds, save

dataset = tokenmill.open(TASK["dataset"])
start = time.perf_counter()
if TASK["side"] == "tokenmill":
    rows = [match["row"] for match in tokenmill.search(dataset, TASK["phrase"], threads=1)]
else:
    rows, row = [], 0
    for file in TASK["files"]:
        with open(file, "rb") as lines:
            for line in lines:
                rows += [row] * (TASK["phrase"] in json.loads(line)["text"])
                row += 1
report_seconds((time.perf_counter() - start) * 1e9 / dataset.tokens)
save([rows])
