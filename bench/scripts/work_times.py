"""The workers' seconds in a build of one file: all, or those of the stage that takes turns for longest.

Reading and writing each take turns, but they overlap, so the longer one bounds what more threads can give.
"""

import json
import os
import shutil
from pathlib import Path

import tokenmill
from task import TASK, report_seconds, save

output = Path(TASK["output"])
with (output / "joined.jsonl").open("wb") as joined:
    for file in TASK["files"]:
        with open(file, "rb") as part:
            shutil.copyfileobj(part, joined)
os.sync()
os.environ["TOKENMILL_WORK_TIMES"] = str(output / "times.json")
dataset = tokenmill.build(output / "joined.jsonl", TASK["model"], output / "dataset")
times = json.loads((output / "times.json").read_text())
in_turn = max(times["reading in turn"], times["writing in turn"])
report_seconds(in_turn if TASK["side"] == "in-turn" else sum(times.values()))
save(row["input_ids"] for row in dataset)
