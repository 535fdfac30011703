"""Lists what is public: Python's names and signatures, and the command's flags and JSON keys.

    .venv/bin/python tests/support/public_surface.py > tests/data/public-surface.txt

torch, Lightning, Ray and TRL are replaced by empty modules, so run it in a process of its own. That changes
no line, since only what tokenmill's own classes define is listed. Of annotations, which print differently in
each version of Python, only the choices of a Literal are.
"""

import abc
import ast
import enum
import functools
import importlib
import importlib.machinery
import inspect
import itertools
import json
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
import textwrap
import types
import typing
from pathlib import Path

SAMPLE = Path(__file__).parents[2] / "examples/sample"
COMMAND = [sys.executable, "-m", "tokenmill"]
PROTOCOLS = {"__call__", "__getitem__", "__getitems__", "__iter__", "__len__"}
# Users get their objects from a function.
WITHOUT_CONSTRUCTOR = {"Dataset", "Tokenizer", "Media"}
# Their objects are returned to users, but their names and modules are private.
RETURNED = {
    "_core": ["DecodeStream", "TokenRows"],
    "_tokenizer.encoding": ["CharSpan", "Encoding", "TokenSpan"],
}


def stand_in_for_extras():
    class TorchDataset(typing.Generic[typing.TypeVar("T")]): ...

    contents = {
        "lightning": {},
        "lightning.pytorch": {"LightningDataModule": type("LightningDataModule", (), {})},
        "ray": {},
        "trl": {
            "__version__": "1.20.0",
            **{name: type(name, (), {}) for name in ("DPOTrainer", "KTOTrainer")},
        },
        "torch": {
            "Tensor": object,
            "utils": types.SimpleNamespace(data=types.SimpleNamespace(Dataset=TorchDataset)),
        },
    }
    for name, members in contents.items():
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(members, __spec__=importlib.machinery.ModuleSpec(name, None))


def indented(lines):
    return ["    " + line for line in lines]


def choices(annotation):
    literal = re.search(r"Literal\[(.*?)\]", str(annotation))
    return f" in {{{literal[1]}}}" if literal else ""


def described(parameter):
    default = parameter.default
    if default is parameter.empty:
        shown = ""
    elif isinstance(default, enum.Enum):
        shown = f"={type(default).__name__}.{default.name}"
    else:
        shown = f"={default.__name__ if callable(default) else repr(default)}"
    return parameter.name + shown + choices(parameter.annotation)


def parameter_lines(function):
    """One for each, so that a new parameter changes no line. Those that go by position have theirs."""
    if hasattr(function, "__nb_signature__"):
        (definition,) = ast.parse(function.__nb_signature__[0][0] + ": ...").body
        return [f"{i}: {one.arg}" for i, one in enumerate(definition.args.args[1:], 1)]
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    lines = []
    for position, one in enumerate(parameters, 1):
        if "ChatOptions" in str(one.annotation):
            options = importlib.import_module("tokenmill._chat.options").ChatOptions.__annotations__
            lines += [f"{name}=...{choices(kind)}" for name, kind in options.items()]
        elif one.kind in (one.VAR_KEYWORD, one.VAR_POSITIONAL):
            lines.append("**" if one.kind is one.VAR_KEYWORD else "*")
        else:
            lines.append(("" if one.kind is one.KEYWORD_ONLY else f"{position}: ") + described(one))
    return lines


def attributes_of(base):
    """Those that its body declares, or that its methods set."""
    names = set(inspect.get_annotations(base))
    if base.__module__ not in ("tokenmill", "tokenmill._core"):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                names |= {node.attr} if ast.unparse(node.value) == "self" else set()
    return names


def has_constructor(name, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("tokenmill")]
    return name not in WITHOUT_CONSTRUCTOR and any("__init__" in vars(base) for base in own)


def class_lines(title, cls, is_made_by_users):
    if issubclass(cls, enum.Enum):
        return [f"enum {title}", *indented(f"{member.name} = {member.value}" for member in cls)]
    own = [base for base in cls.__mro__ if base.__module__.startswith("tokenmill")]
    # The nearest base that a user can name.
    parent = next(base for base in cls.__mro__[1:] if base not in own or base.__module__ == "tokenmill")
    lines = [f"class {title}" + ("" if parent in (object, abc.ABC) else f"({parent.__name__})")]
    if is_made_by_users:
        lines += indented(["__init__()", *indented(parameter_lines(cls.__init__))])
    for name in sorted({name for base in own for name in {*vars(base), *attributes_of(base)}}):
        if name.startswith("_") and name not in PROTOCOLS:
            continue
        member = inspect.getattr_static(cls, name, None)
        if name in PROTOCOLS - {"__call__"}:
            lines.append(f"    {name}")
        elif callable(member) or isinstance(member, classmethod):
            lines += indented([f"{name}()", *indented(parameter_lines(getattr(cls, name)))])
        else:
            lines.append(f"    {name}")
    return lines


def public_modules():
    package = importlib.import_module("tokenmill")
    inner = sorted(found.name for found in pkgutil.iter_modules(package.__path__) if found.name[0] != "_")
    return [package, *(getattr(package, name) for name in inner)]


def python_lines():
    for module in public_modules():
        for name in sorted(module.__all__):
            title, value = f"{module.__name__}.{name}", getattr(module, name)
            if isinstance(value, type):
                yield from class_lines(title, value, has_constructor(name, value))
            elif callable(value):
                yield from [f"def {title}", *indented(parameter_lines(value))]
            else:
                yield title
    for module, names in RETURNED.items():
        for name in names:
            cls = getattr(importlib.import_module(f"tokenmill.{module}"), name)
            yield from class_lines(f"{name}, as a result", cls, is_made_by_users=False)


def run(*arguments, **options):
    return subprocess.check_output(
        [*COMMAND, *map(str, arguments)], text=True, stderr=subprocess.PIPE, **options
    )


class Help(typing.NamedTuple):
    summary: str
    usage: str
    example: str
    # Each has its label, such as "-o, --output DIR", and its explanation.
    flags: list[tuple[str, str]]
    notes: list[str]


def commands():
    return re.findall(r"^  ([a-z-]+(?: [a-z]+)?)  ", run("-h"), re.MULTILINE)


@functools.cache
def help_of(command):
    def joined(text):
        return " ".join(text.replace("\\\n", "").split())

    head, table, *notes = run(*command.split(), "-h").split("\n\n")
    # A long label has its help on the next line, and a long help goes on there.
    entries = re.sub(r"\n {8,}", "  ", table).splitlines()
    flags = [tuple(map(joined, entry.strip().split("  ", 1))) for entry in entries]
    return Help(*map(joined, re.split(r"\n  (?:usage|example):", head)), flags, notes)


def flags_of_kinds():
    """Those that `build` has for one kind of data alone."""
    return {
        kind: [flag for flag in help_of(f"build --as {kind}").flags if flag not in help_of("build").flags]
        for kind in ("chat", "prompt", "protein")
    }


def flag_lines():
    for command in commands():
        yield f"tokenmill {command}"
        *_, flags, notes = help_of(command)
        positions = itertools.count(1)
        for label, explanation in itertools.chain(
            flags, *flags_of_kinds().values() if command == "build" else ()
        ):
            default = re.search(r"(\[default: [^ \]]+?)(\]|, )", explanation)
            label = label if label.startswith("-") else f"{next(positions)}: {label}"
            yield f"    {label}" + (f" {default[1]}]" if default else "")
        for note in notes:
            if note.startswith("Megatron's other flags"):
                yield from indented(re.findall(r"--[\w-]+", note))
    yield "python -m tokenmill.swift"
    usage = subprocess.check_output([sys.executable, "-m", "tokenmill.swift", "-h"], text=True).partition(
        "options:"
    )[2]
    yield from indented(re.findall(r"(?<= )--?\w[\w-]*", usage))


def keys_of(value, depth=2):
    """A list stands for its first item."""
    value = value[0] if isinstance(value, list) and value else value
    for key in sorted(value) if isinstance(value, dict) and depth else ():
        yield from [key, *indented(keys_of(value[key], depth - 1))]


def json_lines():
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": {**os.environ, "TOKENMILL_CACHE": f"{folder}/cache"}}
        corpus, tokenizer = SAMPLE / "corpus.jsonl", SAMPLE / "tokenizer"
        build = "import sys, tokenmill; tokenmill.build(*sys.argv[1:])"
        subprocess.check_call([sys.executable, "-c", build, corpus, tokenizer], **options)
        for title, arguments in {
            "build": [corpus, "-t", tokenizer, "-o", "a"],
            "calibrate": ["stream", "a", "--length", 8, "-o", "samples"],
            "train-tokenizer": [corpus, "--vocab-size", 300, "-o", "trained"],
            "inspect": ["a"],
            "inspect --row 0": ["a"],
            "diff": ["a", "a"],
            "verify": ["a"],
            "merge": ["a", "a", "-o", "merged"],
            "pair": ["a", "a", "-o", "paired"],
            "export": ["a", "--to", "llmc", "-o", "exported"],
            "cache": [],
        }.items():
            yield f"tokenmill {title} --json"
            yield from indented(keys_of(json.loads(run(*title.split(), *arguments, "--json", **options))))
        loader = importlib.import_module("tokenmill").Loader(f"{folder}/a", length=8)
        yield from ["tokenmill.Loader.report()", *indented(keys_of(loader.report()))]
        yield from ["tokenmill.Loader.trace()", *indented(keys_of(loader.trace(0)))]


if __name__ == "__main__":
    stand_in_for_extras()
    print("# What every later release must keep. tests/support/public_surface.py writes this file.")
    print("# A parameter with a number may be passed at that position, and the others only by name.")
    for section in (python_lines, flag_lines, json_lines):
        for line in section():
            print(line if line.startswith(" ") else "\n" + line)
