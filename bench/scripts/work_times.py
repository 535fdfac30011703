"""The share of a build's work that takes turns.

Reading and writing each take turns, but they overlap, so the longer one bounds what more threads can give.
"""

import json
import os
from pathlib import Path

import tokenmill
from task import TASK, report_seconds, save

output = Path(TASK["output"])
os.environ["TOKENMILL_WORK_TIMES"] = str(output / "times.json")
dataset = tokenmill.build(TASK["files"], TASK["model"], output / "dataset")
times = json.loads((output / "times.json").read_text())
report_seconds(max(times["reading in turn"], times["writing in turn"]) / sum(times.values()))
save(row["input_ids"] for row in dataset)
