"""Writes a dataset in a trainer's format, and saves a digest of the ids that the files hold.

The side "copy" copies the files of an export, and "writer" is the format's own. All sync their files.
"""

import hashlib
import itertools
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

import tokenmill
from task import TASK, save, timed

ROOT = Path(__file__).parents[2]
TO, LAYOUT, WINDOW = TASK["to"], TASK.get("layout"), 2048
IN_WINDOWS = TO == "mds" and not LAYOUT
OUTPUT = Path(TASK["output"], "export")
DATASET = tokenmill.open(TASK["dataset"])


def sync(folder: Path) -> None:
    for path in folder.rglob("*"):
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def stored_ids() -> Any:
    ids = np.memmap(DATASET.path / "input_ids.bin", np.uint16, "r").view(np.ndarray)
    return ids[: len(ids) // WINDOW * WINDOW] if IN_WINDOWS else ids


def samples() -> Iterator[Any]:
    rows = stored_ids().reshape(-1, WINDOW) if IN_WINDOWS else (row["input_ids"] for row in DATASET)
    return (ids.astype(np.int32) for ids in rows)


def own_writer() -> None:
    sys.path += [str(ROOT / "tests/support"), str(ROOT / "build/trainers")]
    from loopback import require_only_loopback
    from trainer_sources import import_streaming

    require_only_loopback()
    import litdata
    import torch

    streaming = import_streaming()
    with timed():
        if TO == "mds":
            columns = {"tokens": "ndarray:int32" if LAYOUT else f"ndarray:int32:{WINDOW}"}
            with streaming.MDSWriter(out=str(OUTPUT), columns=columns) as writer:
                for ids in samples():
                    writer.write({"tokens": ids})
        else:
            # The writer inside `optimize`, without the seconds that its processes take to start.
            OUTPUT.mkdir()
            cache = litdata.streaming.Cache(str(OUTPUT), chunk_size=2**24, item_loader=litdata.TokensLoader())
            for number, ids in enumerate(samples()):
                cache[number] = torch.from_numpy(ids)
            cache.done()
            cache.merge()
        sync(OUTPUT)


def written_ids() -> Iterator[Any]:
    if TO in ("mds", "litdata"):
        index = json.loads((OUTPUT / "index.json").read_text())
        for entry in index.get("shards") or index["chunks"]:
            data = np.fromfile(OUTPUT / (entry.get("filename") or entry["raw_data"]["basename"]), np.uint8)
            offsets = data[4 : 8 + 4 * int(data[:4].view("<u4")[0])].view("<u4").tolist()
            for start, end in itertools.pairwise(offsets):
                yield data[start + (5 + 2 ** (int(data[start + 4]) % 4) if LAYOUT else 0) : end].view("<i4")
    for file in sorted(OUTPUT.rglob("*") if TO not in ("mds", "litdata") else []):
        if file.suffix in (".bin", ".npy", ".ds"):
            yield np.fromfile(file, "<u2", offset=1024 if TO == "llmc" else 0)
        elif file.suffix == ".arrow":
            yield from (batch["input_ids"].flatten() for batch in pyarrow.ipc.open_stream(file))
        elif file.suffix == ".parquet":
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(1024, columns=["input_ids"])
            yield from (batch["input_ids"].flatten() for batch in batches)


def digest(pieces: Iterator[Any]) -> str:
    """Packing changes the order, so for packs it is of how often each id is there."""
    hasher, counts = hashlib.sha256(), np.zeros(2**16, np.int64)
    for piece in pieces:
        ids = np.asarray(piece, np.int32)
        np.add.at(counts, ids, 1) if TO == "bridge" else hasher.update(ids.tobytes())
    hasher.update(counts.tobytes())
    return hasher.hexdigest()


if TASK["side"] == "writer":
    own_writer()
elif TASK["side"] == "copy":
    tokenmill.export(DATASET, source := OUTPUT.with_name("source"), to=TO, layout=LAYOUT)
    with timed():
        sync(Path(shutil.copytree(source, OUTPUT)))
else:
    with timed():
        tokenmill.export(DATASET, OUTPUT, to=TO, layout=LAYOUT)
found = digest(written_ids())
if TASK["side"] == "tokenmill" and found != digest(iter(np.array_split(stored_ids(), 256))):
    sys.exit("the files do not hold the dataset's ids")
save([list(found.encode())])
