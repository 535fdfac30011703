"""Runs clang-format, ruff, mypy and clang-tidy on the given files and folders, or on all code."""

import argparse
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

ROOT = Path(__file__).resolve().parents[1]
CODE = ["bench", "examples", "include", "python", "scripts", "src", "tests"]
BUILD = ROOT / "build" / "release"
PASSED = BUILD / "clang-tidy-passed"
INCLUDE_FOLDERS = [ROOT / "include", ROOT / "src", ROOT / "tests" / "cpp"]
TOOLS = Path(sys.executable).parent
# The headers that most files include, from the most common on, in steps that are each compiled once.
COMMON_HEADERS = [
    ["cstdint", "string", "string_view", "vector"],
    ["algorithm", "memory", "optional", "span"],
    ["filesystem", "functional"],
    ["map", "variant"],
    ["fmt/format.h"],
]
MIN_FILES_TO_PRECOMPILE = 8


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


def record_of(source: Path, command: str) -> Path:
    """Exists if the file passed before with the same content, headers, flags and checks."""
    digest = hashlib.sha256(command.encode())
    for file in [ROOT / ".clang-tidy", ROOT / "requirements" / "lint.txt", *with_headers(source)]:
        digest.update(file.read_bytes())
    return PASSED / digest.hexdigest()


def check_once(record: Path, tool: str, *arguments: str | Path) -> bool:
    if not record.exists() and run(tool, *arguments):
        record.touch()
    return record.exists()


def tidy(source: Path, command: str) -> bool:
    # The commands are GCC's, with some options that only GCC knows.
    arguments: list[str | Path] = ["--quiet", "-p", BUILD, "--extra-arg=-Wno-unknown-warning-option", source]
    return check_once(record_of(source, command), "clang-tidy", *arguments)


def common_headers_of(source: Path) -> tuple[str, ...]:
    """Only those that the file includes anyway, so that none that it lacks is hidden."""
    text = "".join(file.read_text(encoding="utf-8") for file in with_headers(source))
    steps = itertools.takewhile(
        lambda step: all(f"#include <{name}>" in text for name in step), COMMON_HEADERS
    )
    return tuple(itertools.chain(*steps))


def compile_alone(sources: dict[Path, str]) -> bool:
    """In a folder's one unit, a file that lacks an include gets it from its neighbours."""
    groups = defaultdict(list)
    for source, command in sources.items():
        # The build has given the warnings.
        flags = command.partition(" -o ")[0] + " -O0 -w"
        if not record_of(source, flags).exists():
            groups[flags, common_headers_of(source)].append(source)
    with tempfile.TemporaryDirectory() as scratch:

        def precompile(number: int, flags: str, headers: tuple[str, ...]) -> Path:
            header = Path(scratch, f"{number}.h")
            header.write_text("".join(f"#include <{name}>\n" for name in headers))
            if len(groups[flags, headers]) >= MIN_FILES_TO_PRECOMPILE:
                run(*shlex.split(flags), "-x", "c++-header", header, "-o", f"{header}.gch")
            return header

        def check(source: Path, flags: str, header: Path) -> bool:
            command = [*shlex.split(flags), "-include", str(header), "-fsyntax-only", str(source)]
            return check_once(record_of(source, flags), *command)

        common = in_parallel(precompile, ((number, *key) for number, key in enumerate(groups)))
        jobs = (
            (file, key[0], header) for key, header in zip(groups, common, strict=True) for file in groups[key]
        )
        return all(in_parallel(check, jobs))


def units_with(files: list[Path]) -> dict[Path, str]:
    """The command of each unit that has one of the files, or includes it."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    return {unit: commands[unit] for unit in commands if not set(files).isdisjoint(with_headers(unit))}


def in_parallel(work: Callable[..., Result], jobs: Iterable[tuple[object, ...]]) -> list[Result]:
    with ThreadPoolExecutor(int(os.environ.get("JOBS", 1))) as pool:
        return list(pool.map(lambda job: work(*job), jobs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true", help="format the files, and check nothing")
    parser.add_argument("--alone", action="store_true", help="only compile each C++ file by itself")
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
    elif arguments.alone:
        PASSED.mkdir(exist_ok=True)
        units = units_with(cxx)
        sources = {file: units[unit] for unit in units for file in included_by(unit) if file.suffix == ".cpp"}
        results["file by file"] = compile_alone(sources)
    else:
        if python:
            results["ruff format"] = run("ruff", "format", "--diff", *python)
            results["ruff check"] = run("ruff", "check", *python)
            results["mypy"] = run("mypy")
        if cxx:
            results["clang-format"] = run("clang-format", "--dry-run", "--Werror", *cxx)
            units = units_with(cxx)
            PASSED.mkdir(exist_ok=True)
            results["clang-tidy"] = all(in_parallel(tidy, units.items()))

    if not results:
        parser.error("found no C++ or Python file there")
    for name, passed in results.items():
        print(f"{name}: {'ok' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
