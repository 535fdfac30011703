"""Runs the cases in isolated/ where there is no network but loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from installing import program


@pytest.mark.parametrize("cases", ["stores", "streaming", "uploads", "ray"])
def test_isolated(cases, repository):
    file = Path(__file__).parent / f"isolated/{cases}_cases.py"
    command = [repository / "scripts/only_loopback.sh", sys.executable, "-m", "pytest", "-q", file]
    variables = {**os.environ, "WEED": program("weed")}
    subprocess.run(command, env=variables, cwd=repository, check=True, timeout=3600)
