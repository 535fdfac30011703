"""Runs clang-format, ruff, mypy and clang-tidy on the given files and folders, or on all code."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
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


def check_once(source: Path, command: str, check: Callable[[], bool]) -> bool:
    """Skips a file that passed before with the same content, headers, flags and checks."""
    digest = hashlib.sha256(command.encode())
    for file in [ROOT / ".clang-tidy", ROOT / "requirements" / "lint.txt", *with_headers(source)]:
        digest.update(file.read_bytes())
    record = PASSED / digest.hexdigest()
    if not record.exists() and check():
        record.touch()
    return record.exists()


def tidy(source: Path, command: str) -> bool:
    # The commands are GCC's, with some options that only GCC knows.
    arguments: list[str | Path] = ["--quiet", "-p", BUILD, "--extra-arg=-Wno-unknown-warning-option", source]
    return check_once(source, command, lambda: run("clang-tidy", *arguments))


def compile_alone(source: Path, command: str) -> bool:
    """In a folder's one unit, a file that lacks an include gets it from its neighbours."""
    compiler, *flags = shlex.split(command.partition(" -o ")[0])
    return check_once(source, "alone " + command, lambda: run(compiler, *flags, "-fsyntax-only", source))


def units_with(files: list[Path]) -> dict[Path, str]:
    """The command of each unit that has one of the files, or includes it."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    return {unit: commands[unit] for unit in commands if not set(files).isdisjoint(with_headers(unit))}


def check_all(check: Callable[[Path, str], bool], commands: dict[Path, str]) -> bool:
    PASSED.mkdir(exist_ok=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS", 1))) as pool:
        return all(list(pool.map(check, commands, commands.values())))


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
            units = units_with(cxx)
            results["clang-tidy"] = check_all(tidy, units)
            sources = {
                file: units[unit] for unit in units for file in included_by(unit) if file.suffix == ".cpp"
            }
            results["file by file"] = check_all(compile_alone, sources)

    if not results:
        parser.error("found no C++ or Python file there")
    for name, passed in results.items():
        print(f"{name}: {'ok' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
