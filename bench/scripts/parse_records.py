"""Reads the field "text" of JSON Lines or CSV files on one thread, without tokenizing it."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.csv
import pyarrow.json

from task import TASK, report_seconds, timed

PROGRAM = Path(__file__).resolve().parents[2] / "build/release/bin/parse_records"
SCHEMA = pyarrow.schema({"text": pyarrow.string()})


def arrow_batches() -> Iterator[Any]:
    """Streamed, so that Arrow reuses its memory as the other parsers do."""
    for file in TASK["files"]:
        if file.endswith(".csv"):
            yield from pyarrow.csv.open_csv(
                file,
                pyarrow.csv.ReadOptions(use_threads=False),
                pyarrow.csv.ParseOptions(newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=SCHEMA, include_columns=["text"]),
            )
        else:
            yield from pyarrow.json.open_json(
                file,
                pyarrow.json.ReadOptions(use_threads=False),
                pyarrow.json.ParseOptions(explicit_schema=SCHEMA, unexpected_field_behavior="ignore"),
            )


results = Path(TASK["output"]) / "results"
if TASK["side"] == "arrow":
    with timed():
        for _ in arrow_batches():
            pass
    with results.open("wb") as output:
        for batch in arrow_batches():
            output.writelines(text.encode() + b"\xff" for text in batch["text"].to_pylist())
else:
    report_seconds(float(subprocess.check_output([PROGRAM, TASK["side"], results, *TASK["files"]])))
