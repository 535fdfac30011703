"""Builds on a Ray cluster of this machine whose workers are up, or else in this process."""

import os
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

import tokenmill
from task import TASK, save, timed

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
from loopback import require_only_loopback


def measure(build: Callable[..., tokenmill.Dataset]) -> None:
    tokenizer = tokenmill.Tokenizer.load(TASK["model"])
    # Starts the workers and has them load the tokenizer; the local side gets the same head start.
    build(TASK["files"][:3], tokenizer, Path(TASK["output"], "start"))
    with timed():
        dataset = build(TASK["files"], tokenizer, Path(TASK["output"], "dataset"))
    save([[zlib.crc32(row["input_ids"]) for row in dataset]])


if TASK["side"] == "ray":
    require_only_loopback()
    # Ray writes into the home folder.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", HOME=TASK["output"])
    import ray

    from tokenmill.ray import build as build_on_ray

    ray.init("local", include_dashboard=False, object_store_memory=200 << 20)
    measure(build_on_ray)
    ray.shutdown()
else:
    measure(tokenmill.build)
