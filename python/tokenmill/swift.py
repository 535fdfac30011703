"""Writes the templates of the installed ms-swift as definition files for `--chat-template`.

python -m tokenmill.swift gemma phi4 -o templates
"""

import argparse
import difflib
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tokenmill._swift.convert import convert
from tokenmill._swift.library import Refusal, load_library

__all__ = ["definition", "names"]


def names() -> list[str]:
    """The templates that `definition` can convert, those registered by the caller among them."""
    return [name for name, _ in _all_definitions()]


def definition(name: str) -> dict[str, Any]:
    """What a definition file holds. Raises ValueError if the template is unknown, or none reproduces it."""
    library = load_library()
    if library.find(name) is None:
        # A name with other digits is another model's.
        digits = [*filter(str.isdigit, name)]
        alike = [other for other in library.names() if [*filter(str.isdigit, other)] == digits]
        near = " or ".join(difflib.get_close_matches(name, alike))
        raise ValueError(f"ms-swift has no template {name!r}" + (f"; did you mean {near}?" if near else ""))
    try:
        return convert(library, name)
    except Refusal as refusal:
        raise ValueError(f"the template {name!r} cannot be converted, since {refusal}") from None


def _all_definitions() -> Iterator[tuple[str, dict[str, Any]]]:
    library = load_library()
    for name in library.names():
        try:
            yield name, convert(library, name)
        except Refusal:
            continue


def _main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("python -m tokenmill.swift", description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="ms-swift's name for a template")
    parser.add_argument("--all", action="store_true", help="every template that can be converted")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path(), metavar="DIR", help="where NAME.json goes"
    )
    parser.add_argument("--force", action="store_true", help="replace files that hold something else")
    options = parser.parse_args(arguments)
    if bool(options.names) == options.all:
        parser.error("name the templates, or pass --all")
    try:
        converted = {name: definition(name) for name in options.names} or dict(_all_definitions())
        texts = {
            options.output / f"{name}.json": json.dumps(fields, indent=2, ensure_ascii=False) + "\n"
            for name, fields in converted.items()
        }
        for file, text in texts.items():
            if not options.force and file.exists() and file.read_bytes() != text.encode():
                raise FileExistsError(f"{file} holds something else; pass --force to replace it")
        options.output.mkdir(parents=True, exist_ok=True)
        for file, text in texts.items():
            file.write_bytes(text.encode())
            print(file)
    except (ImportError, OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    if options.all:
        others = sorted(set(load_library().names()) - set(converted))
        print(f"left out {len(others)} that no definition reproduces: {', '.join(others)}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
