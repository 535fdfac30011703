"""The command's CPU seconds on made-up rows. The peak memory is the command's, or else the build's.

The task has the count of "rows", their "shape", and the command's "flags".
"""

import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import tokenmill
from task import TASK, report_seconds, save

ROWS = TASK["rows"]
DOCUMENT = " ".join(f"word{i * i % 997}" for i in range(150))
# Each gives a row's text, and the count of rows that must be kept.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "short": (lambda i: f"Row {i % (ROWS * 9 // 10)} is short.", ROWS * 9 // 10),
    "copies": (lambda i: DOCUMENT, 1),
    "near-copies": (lambda i: f"{DOCUMENT} visitor{i}", 1),
}
text_of, expected = SHAPES[TASK["shape"]]
command, output = Path(sys.executable).with_name("tokenmill"), Path(TASK["output"])

arguments = [
    "-",
    "--input-format",
    "jsonl",
    "-t",
    TASK["model"],
    "-o",
    output / "built",
    "--memory",
    "200MiB",
]
with subprocess.Popen([command, "build", *arguments], stdin=subprocess.PIPE, text=True) as build:
    assert build.stdin
    build.stdin.writelines(f'{{"text": "{text_of(i)}"}}\n' for i in range(ROWS))
before = resource.getrusage(resource.RUSAGE_CHILDREN)
subprocess.run([command, "dedup", output / "built", "-o", output / "kept", *TASK["flags"]], check=True)
after = resource.getrusage(resource.RUSAGE_CHILDREN)
report_seconds(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
if (kept := len(tokenmill.open(output / "kept"))) != expected:
    sys.exit(f"{kept} rows were kept, and not {expected}")
save([[1]])
