"""Runs clang-format, ruff, mypy and clang-tidy on the given files and folders, or on all code."""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CODE = ["bench", "examples", "include", "python", "scripts", "src", "tests"]
BUILD = ROOT / "build" / "release"
PASSED = BUILD / "clang-tidy-passed"
INCLUDE_FOLDERS = [ROOT / "include", ROOT / "src", ROOT / "tests" / "cpp"]
TOOLS = Path(sys.executable).parent


def run(tool: str, *arguments: str | Path) -> bool:
    """Prints the tool's output only if it fails."""
    done = subprocess.run(
        [TOOLS / tool, *arguments], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode != 0:
        print(done.stdout, end="", flush=True)
    return done.returncode == 0


@functools.cache
def included_by(file: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include ["<](.+?)[">]', file.read_text(encoding="utf-8"), re.MULTILINE)
    candidates = [folder / name for name in names for folder in [file.parent, *INCLUDE_FOLDERS]]
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def with_headers(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        files.extend(header for header in included_by(file) if header not in files)
    return files


def tidy(source: Path, command: str) -> bool:
    """Skips a file that passed before with the same content, headers, flags and checks."""
    digest = hashlib.sha256(command.encode())
    for file in [ROOT / ".clang-tidy", ROOT / "requirements" / "lint.txt", *with_headers(source)]:
        digest.update(file.read_bytes())
    stamp = PASSED / digest.hexdigest()
    if stamp.exists():
        return True
    # The commands are GCC's, with some options that only GCC knows.
    if not run("clang-tidy", "--quiet", "-p", BUILD, "--extra-arg=-Wno-unknown-warning-option", source):
        return False
    stamp.touch()
    return True


def tidy_all(files: list[Path]) -> bool:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    # A header is checked through the sources that include it.
    sources = [source for source in commands if not set(files).isdisjoint(with_headers(source))]
    PASSED.mkdir(exist_ok=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS", 1))) as pool:
        return all(list(pool.map(tidy, sources, [commands[source] for source in sources])))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true", help="format the files, and check nothing")
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT / folder for folder in CODE])
    arguments = parser.parse_args()

    files = sorted(file.resolve() for path in arguments.paths for file in [path, *path.rglob("*")])
    cxx = [file for file in files if file.suffix in (".cpp", ".h")]
    python = [file for file in files if file.suffix == ".py"]

    results = {}
    if arguments.fix:
        if cxx:
            results["clang-format"] = run("clang-format", "-i", *cxx)
        if python:
            results["ruff"] = run("ruff", "check", "--fix-only", *python) and run("ruff", "format", *python)
    else:
        if python:
            results["ruff format"] = run("ruff", "format", "--diff", *python)
            results["ruff check"] = run("ruff", "check", *python)
            results["mypy"] = run("mypy")
        if cxx:
            results["clang-format"] = run("clang-format", "--dry-run", "--Werror", *cxx)
            results["clang-tidy"] = tidy_all(cxx)

    if not results:
        parser.error("found no C++ or Python file there")
    for name, passed in results.items():
        print(f"{name}: {'ok' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
