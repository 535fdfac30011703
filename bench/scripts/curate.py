"""Runs one of tokenmill's curation functions on one thread, from dataset to dataset or with the build.

The task has the "operation" and its "arguments", as pairs. Without a "dataset", one is built first.
"""

import tokenmill
from task import TASK, cpu_timed, save

build, operation = tokenmill.build, getattr(tokenmill, TASK["operation"])
with cpu_timed():
    dataset = TASK["dataset"] or build(
        TASK["files"], tokenizer=TASK["model"], output=TASK["output"] + "/built", threads=1, progress=False
    )
    kept = operation(
        dataset, TASK["output"] + "/kept", **dict(TASK.get("arguments", [])), threads=1, progress=False
    )
save([[kept.origin(row)[1] - 1 for row in range(len(kept))]])
