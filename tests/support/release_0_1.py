"""Builds release 0.1.0 from this repository's history, once, into build/."""

import shutil
import subprocess
from pathlib import Path

COMMIT = "377786c"
ROOT = Path(__file__).parents[2]
FOLDER = ROOT / f"build/release-{COMMIT}"
# No result depends on optimization, which takes most of a build's time. Without it, simdjson's header would
# turn on checks that its compiled library lacks.
UNOPTIMIZED = "-O0 -DNDEBUG -DSIMDJSON_DEVELOPMENT_CHECKS=0"


def is_in_history():
    found = subprocess.run(["git", "cat-file", "-e", f"{COMMIT}^{{commit}}"], cwd=ROOT, capture_output=True)
    return found.returncode == 0


def build():
    """Gives its checkout, with the extension in python/. After a kill, it goes on with what is missing."""
    if not FOLDER.exists():
        unfinished = FOLDER.with_suffix(".partial")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", unfinished], input=archive, check=True)
        unfinished.rename(FOLDER)

    tools = ROOT / ".venv/bin"
    settings = {
        "CMAKE_MAKE_PROGRAM": tools / "ninja",
        "CMAKE_CXX_FLAGS_RELEASE": UNOPTIMIZED,
        "Python_EXECUTABLE": tools / "python",
        "TOKENMILL_PYTHON": "ON",
        "TOKENMILL_UNPACK_DIR": ROOT / "build/unpacked",
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run([tools / "cmake", "-G", "Ninja", "-B", "build", *definitions], cwd=FOLDER, check=True)
    subprocess.run([tools / "cmake", "--build", "build", "--target", "_core"], cwd=FOLDER, check=True)
    return FOLDER
