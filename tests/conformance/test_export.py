"""Runs isolated/export_cases.py and trl_cases.py, whose readers import cloud clients and ask for updates."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from installing import installed


@pytest.mark.parametrize("cases", ["export", "trl"])
def test_isolated(cases, repository):
    installed("trainer-sources")
    path = os.pathsep.join([*filter(None, [os.environ.get("PYTHONPATH")]), str(installed("trainers"))])
    file = Path(__file__).parent / f"isolated/{cases}_cases.py"
    command = [repository / "scripts/only_loopback.sh", sys.executable, "-m", "pytest", "-q", file]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, cwd=repository, check=True, timeout=1800)
