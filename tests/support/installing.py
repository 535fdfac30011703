"""Installs into build/ what only some conformance tests need, on first use and without root."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CONDA_PACKAGES = {"java": "openjdk=21", "mpiexec": "mpich", "weed": "seaweedfs"}


def once(folder, fill):
    """Another process may want the same folder, or have been killed while it filled it."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            fill()
            (folder / "installed").touch()
    return folder


def conda_environment(folder, *packages):
    if not shutil.which("micromamba"):
        pytest.fail(f"put `micromamba` on the PATH, to install {', '.join(packages)}")
    place = ["-p", folder, "--override-channels", "-c", "conda-forge"]
    subprocess.run(["micromamba", "create", "-qy", *place, *packages], check=True)


def program(name):
    """From the PATH, or else from conda-forge."""
    if found := shutil.which(name):
        return found
    folder = ROOT / "build/programs" / name
    return str(once(folder, lambda: conda_environment(folder, CONDA_PACKAGES[name])) / "bin" / name)


def debian_package(name):
    """The folder into which it is unpacked, with whatever it needs that is not installed."""
    if not shutil.which("apt-get"):
        pytest.skip(f"install what Debian calls {name}")
    folder = ROOT / "build/programs" / name
    command = [ROOT / "scripts/unpack_packages.sh", "--programs", folder, name]
    return once(folder, lambda: subprocess.run(command, check=True))


def installed(name):
    """The folder that has the packages of requirements/NAME.txt, for the Python path."""
    command = ["make", "-s", f"CONFORMANCE_PYTHON={sys.executable}", f"build/{name}/installed"]
    subprocess.run(command, cwd=ROOT, check=True)
    return ROOT / "build" / name
