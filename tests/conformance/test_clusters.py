"""Runs the cases in isolated/ where there is no network but loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def weed(repository):
    """SeaweedFS, from the PATH or else from conda-forge."""
    if found := shutil.which("weed"):
        return found
    folder = repository / "build/seaweedfs"
    if not (folder / "bin/weed").exists():
        if not shutil.which("micromamba"):
            pytest.fail("put SeaweedFS's `weed` on the PATH, or `micromamba` to install it")
        subprocess.run(
            [
                "micromamba",
                "create",
                "-qy",
                "-p",
                folder,
                "--override-channels",
                "-c",
                "conda-forge",
                "seaweedfs",
            ],
            check=True,
        )
    return str(folder / "bin/weed")


@pytest.mark.parametrize("cases", ["stores", "streaming", "uploads", "ray"])
def test_isolated(cases, repository, weed):
    file = Path(__file__).parent / f"isolated/{cases}_cases.py"
    command = [repository / "scripts/only_loopback.sh", sys.executable, "-m", "pytest", "-q", file]
    subprocess.run(command, env={**os.environ, "WEED": weed}, cwd=repository, check=True, timeout=1800)
