"""Builds on a Ray cluster of this machine whose workers are up, or else in this process."""

import os
import sys
import zlib
from pathlib import Path

import tokenmill
from task import TASK, save, timed

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
from loopback import require_only_loopback

tokenizer = tokenmill.Tokenizer.load(TASK["model"])
output = Path(TASK["output"], "dataset")
if TASK["side"] == "ray":
    require_only_loopback()
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    from tokenmill.ray import build

    ray.init("local", include_dashboard=False, object_store_memory=200 << 20)
    cores = int(ray.cluster_resources()["CPU"])
    build([{"text": "Starts the workers."}] * cores, tokenizer, output.with_name("start"))
    with timed():
        dataset = build(TASK["files"], tokenizer, output)
    ray.shutdown()
else:
    with timed():
        dataset = tokenmill.build(TASK["files"], tokenizer, output)

save([[zlib.crc32(row["input_ids"]) for row in dataset]])
