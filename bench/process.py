"""Runs a command in a fresh process, and measures it."""

import functools
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from inputs import ROOT, Failure

Command = Sequence[str | Path]
# The one that runs the benchmark, or that of requirements/NAME.txt.
Environment = Literal["own", "peers", "conformance", "transformers4", "swift", "curation", "decon"]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float


@functools.cache
def interpreter(environment: Environment) -> Path:
    """Made on first use, so that a case without torch does not wait for it."""
    if environment == "own":
        return Path(sys.executable)
    default = ROOT / f".venv-{environment}" / "bin" / "python"
    python = Path(os.environ.get(f"{environment.upper()}_PYTHON", default))
    if python == default and subprocess.call(["make", "-s", f".venv-{environment}/installed"], cwd=ROOT):
        raise Failure(f"could not install requirements/{environment}.txt")
    return python


def run_measured(command: Command) -> Run:
    # NumPy starts sooner without a pool of threads that no job uses.
    variables = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(ROOT / "python")}
    # Or every start would compile its imports again.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    stopwatch = [sys.executable, "-S", str(ROOT / "bench" / "stopwatch.py")]
    done = subprocess.run([*stopwatch, *command], env=variables, capture_output=True, errors="replace")
    if done.returncode != 0:
        raise Failure(f"{' '.join(map(str, command[:2]))} failed:\n{done.stderr}")
    return Run(*map(float, done.stdout.split()))
