"""Writes a dataset's rows in a random order. The side "copy" only copies its files. All sides sync."""

import os
import shutil
from pathlib import Path
from typing import Any

import tokenmill
from task import TASK, save, timed


def sync(folder: Path) -> None:
    for path in [*folder.rglob("*"), folder]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


source, output = Path(TASK["dataset"]), Path(TASK["output"]) / "shuffled"
rows: Any
if TASK["side"] == "datasets":
    import datasets
    import numpy as np
    import pyarrow as pa

    datasets.disable_progress_bars()
    ids = tokenmill.open(source)["input_ids"]
    offsets = np.cumsum([0, *map(len, ids)], dtype=np.int32)
    # `datasets.map` stores a column of this name as int32.
    table = pa.table({"input_ids": pa.ListArray.from_arrays(offsets, np.concatenate(ids, dtype=np.int32))})
    datasets.Dataset(table).save_to_disk(output.with_name("own"))
    sync(output.with_name("own"))
    with timed():
        datasets.load_from_disk(str(output.with_name("own"))).shuffle(seed=0).save_to_disk(output)
        sync(output)
    rows = datasets.load_from_disk(str(output)).with_format("numpy")
elif TASK["side"] == "copy":
    with timed():
        shutil.copytree(source, output)
        sync(output)
    rows = tokenmill.open(output)
else:
    select = tokenmill.select
    with timed():
        rows = select(source, output, shuffle=True)
save([sorted((len(row["input_ids"]), int(row["input_ids"].sum())) for row in rows)])
