"""Turns the templates of an installed ms-swift 4 into definition files for `--chat-template`.

python -m tokenmill.swift gemma phi4 -o templates
"""

import argparse
import difflib
import importlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

__all__ = ["definition", "names"]

_OPTIONAL_FIELDS = (
    "default_system",
    "auto_add_bos",
    "agent_template",
    "is_thinking",
    "thinking_prefix",
    "non_thinking_prefix",
    "history_thinking_prefix",
    "preserve_thinking",
)


def names() -> list[str]:
    """The templates that `definition` can convert, those registered by the caller among them."""
    return sorted(name for name, meta in _registry().TEMPLATE_MAPPING.items() if not _own_code(meta))


def definition(name: str) -> dict[str, Any]:
    """What a definition file holds. Raises ValueError if the template is unknown, or has code of its own."""
    known = _registry().TEMPLATE_MAPPING
    if name not in known:
        near = " or ".join(difflib.get_close_matches(name, known))
        raise ValueError(f"ms-swift has no template {name!r}" + (f"; did you mean {near}?" if near else ""))
    meta = known[name]
    if code := _own_code(meta):
        raise ValueError(f"the template {name!r} cannot be converted, since it has code of its own ({code})")
    version = importlib.import_module("swift").__version__
    fields = {
        "about": f"The template {name} of ms-swift {version} (Apache-2.0)",
        "prefix": meta.prefix,
        "system_prefix": meta.system_prefix,
        "prompt": meta.system_prompt if meta.is_post_system else meta.prompt,
        "chat_sep": meta.chat_sep,
        "suffix": meta.suffix,
        # Those given as ids only stop generation.
        "stop_words": [word for word in meta.stop_words if isinstance(word, str)],
    }
    for key in _OPTIONAL_FIELDS:
        value = getattr(meta, key, None)
        if value != getattr(_registry().TemplateMeta, key, None):
            fields[key] = value
    return fields


def _registry() -> Any:
    try:
        return importlib.import_module("swift.template")
    except ImportError as error:
        raise ImportError(f"converting needs ms-swift 4: pip install ms-swift==4.5.2 ({error})") from error


def _own_code(meta: Any) -> str:
    """The name of the class that changes how the template encodes, if any does."""
    swift = _registry()
    if meta.template_cls is not swift.Template:
        return str(meta.template_cls.__name__)
    methods = ("init", "check_system", "__post_init__")
    is_plain = all(getattr(type(meta), one) is getattr(swift.TemplateMeta, one) for one in methods)
    return "" if is_plain else type(meta).__name__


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
        texts = {
            options.output / f"{name}.json": json.dumps(definition(name), indent=2, ensure_ascii=False) + "\n"
            for name in options.names or names()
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
        others = sorted(set(_registry().TEMPLATE_MAPPING) - set(names()))
        print(f"left out {len(others)} with code of their own: {', '.join(others)}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
