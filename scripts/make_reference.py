"""Writes docs/commands.md from the commands' help, and docs/python-api.md from the docstrings.

    .venv/bin/python scripts/make_reference.py [FOLDER]

It replaces torch, Lightning, Ray and TRL by empty modules, so run it in a process of its own.
"""

import enum
import importlib
import inspect
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests/support"))
public_surface = importlib.import_module("public_surface")

# Its label and its explanation.
Flag = tuple[str, str]

MARK = "<!-- Written by scripts/make_reference.py. Edit the {}, and run it again. -->"
# A flag of so many commands is explained before all of them, and any other under the first that has it.
MIN_SHARED = 7

COMMANDS_START = """\
# Commands

`tokenmill COMMAND -h` prints the same text as this page. For the functions, see [the Python
API](python-api.md).

- Results and `--json` go to standard output. Summaries, errors and the progress bar go to standard error, and
  the bar is drawn only on a terminal.
- The exit code is 0 for success, 1 for bad data or another failure, and 2 for a wrong command line. `diff`
  also ends with 1 if there is a difference, and `search` if there is no match.
- A flag without a default is off unless you give it.
- A `SIZE` is a number of bytes, such as `512M` or `2G`. A `SHARE` is a fraction, such as `0.05` or `5%`.
- A *record* is one item of the input, such as a line of JSON. A *row* is one tokenized example of a dataset.
  A *Megatron pair* is a `.bin` file with its `.idx`, named without the extension. The [glossary](glossary.md)
  has the rest.
"""

PYTHON_START = """\
# Python API

`help()` shows the same text as this page. A function that is named like a [command](commands.md) takes that
command's flags as keyword arguments: `--max-length 512` is `max_length=512`, `--no-eod` is `eod=False`, and a
flag that may be repeated takes a list. None stands for the flag's default. `progress=False` hides the
progress bar, which is drawn only on a terminal.
"""


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def wrapped(text: str, **options: Any) -> str:
    """Never within a span of code."""
    text = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", "\0"), text)
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False, **options).replace(
        "\0", " "
    )


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def command_link(name: str) -> str:
    return f"[`{name}`](#tokenmill-{name.replace(' ', '-')})"


def marked_up(text: str) -> str:
    """Plain help as Markdown: flags, and words that Markdown would take for its own, become code."""
    code = r"`[^`]*`|(?<![\w-])--?[a-z][\w-]*|(?<!\S)'[^']*'|[^\s;]*[<>{*\\_=](?:[^\s;]*[^\s,;.:\]])?"
    return re.sub(code, lambda found: found[0] if found[0][0] == "`" else f"`{found[0]}`", text)


def flag_table(flags: list[Flag]) -> str:
    rows = []
    for label, explanation in flags:
        text, _, default = explanation.removesuffix("]").partition(" [default: ")
        text = text if default else explanation
        rows.append([f"`{label}`", marked_up(text[0].upper() + text[1:]), marked_up(default)])
    return table(["Argument", "Meaning", "Default"], rows)


def note_of(paragraph: str) -> str:
    columns = [re.split(r"  +", line) for line in paragraph.splitlines()]
    if all(len(line) == 2 for line in columns):
        return table(columns[0], columns[1:])
    return wrapped(marked_up(" ".join(paragraph.split())))


def command_section(name: str, shown: Any, shared: list[Flag], explained: dict[Flag, str]) -> Iterator[str]:
    """`explained` has the command under which each flag stands, and gains this one's."""
    yield f"## tokenmill {name}"
    yield shown.summary
    yield f"- Usage: `{shown.usage}`\n- Example: `{shown.example}`"
    own = []
    elsewhere: dict[str, list[str]] = {}
    for flag in shown.flags:
        label = flag[0]
        if flag in shared:
            elsewhere.setdefault("", []).append(label)
        elif flag[1] == "as for build":
            elsewhere.setdefault("build", []).append(label)
        elif label.startswith("--") and explained.setdefault(flag, name) != name:
            elsewhere.setdefault(explained[flag], []).append(label)
        else:
            own.append(flag)
    yield flag_table(own)
    for owner, labels in elsewhere.items():
        where = f"As for {command_link(owner)}" if owner else "[Shared flags](#shared-flags)"
        yield wrapped(f"{where}: {listed(label.split()[0] for label in labels)}.")
    yield from (note_of(note) for note in shown.notes if name != "build")
    if name == "build":
        for kind, flags in public_surface.flags_of_kinds().items():
            flags = [(label, text.removeprefix(f"{kind}: ")) for label, text in flags]
            explained.update(dict.fromkeys(flags, name))
            yield from [f"### With `--as {kind}`", flag_table(flags)]


def commands_page() -> Iterator[str]:
    helps = {name: public_surface.help_of(name) for name in public_surface.commands()}
    uses = Counter(flag for shown in helps.values() for flag in shown.flags if flag[0].startswith("--"))
    shared = [flag for flag, count in uses.items() if count >= MIN_SHARED]
    yield from [COMMANDS_START.rstrip(), MARK.format("help texts in src/cli and src/options")]
    yield table(["Command", "Does"], [[command_link(name), shown.summary] for name, shown in helps.items()])
    yield from ["## Shared flags", flag_table(shared)]
    explained: dict[Flag, str] = {}
    for name, shown in helps.items():
        yield from command_section(name, shown, shared, explained)


def signature_of(name: str, function: Any) -> str:
    """Without annotations, which print differently in each version of Python."""
    if hasattr(function, "__nb_signature__"):
        return f"{name}({', '.join(line[3:] for line in public_surface.parameter_lines(function))})"
    parts: list[str] = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and not any(part.startswith("*") for part in parts):
            parts.append("*")
        stars = "*" if one.kind is one.VAR_POSITIONAL else "**" if one.kind is one.VAR_KEYWORD else ""
        parts.append(stars + public_surface.described(one).partition(" in {")[0].replace("'", '"'))
    return f"{name}({', '.join(part for part in parts if part != 'self')})"


def with_links(text: str) -> str:
    text = re.sub(r"\bdocs/([\w-]+\.md)", r"[\1](\1)", " ".join(text.split()))
    return re.sub(r"`tokenmill ([a-z-]+)[^`]*`", r"[\g<0>](commands.md#tokenmill-\1)", text)


def paragraphs_of(docstring: str | None) -> Iterator[str]:
    for paragraph in inspect.cleandoc(docstring or "").split("\n\n"):
        if paragraph.startswith("Args:"):
            entries = [entry.split(": ", 1) for entry in re.split(r"\n {4}(?=\S)", paragraph)[1:]]
            rows = [[listed(names.split(", ")), with_links(text)] for names, text in entries]
            yield table(["Argument", "Meaning"], rows)
        elif paragraph.startswith("python "):
            yield f"Example: `{paragraph}`"
        elif paragraph:
            yield wrapped(with_links(paragraph))


def member_lines(cls: Any) -> Iterator[str]:
    """Those without a docstring are only named: they are another library's, as the class's own says."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("tokenmill")]
    names = (name for base in own for name in [*vars(base), *sorted(public_surface.attributes_of(base))])
    rows, others = [], []
    covered = {"__call__", *re.findall(r"`(\w+)`", cls.__doc__), *inspect.signature(cls.__init__).parameters}
    for name in dict.fromkeys(name for name in names if name[0] != "_" or name == "__call__"):
        member = inspect.getattr_static(cls, name, None)
        is_method = callable(member) or isinstance(member, classmethod)
        is_property = "property" in type(member).__name__
        # nanobind puts the signature first.
        text = re.sub(rf"^{name}\(.*", "", member.__doc__ or "") if is_method or is_property else ""
        if text:
            title = signature_of(name, getattr(cls, name)) if is_method else name
            rows.append([f"`{title}`", with_links(text)])
        elif name not in covered:
            others.append(name)
    if rows:
        yield table(["Member", "Meaning"], rows)
    if others:
        yield wrapped(f"{'Other members' if rows else 'Members'}: {listed(others)}.")


def name_section(title: str, value: Any) -> Iterator[str]:
    name = title.rpartition(".")[2]
    is_class = isinstance(value, type)
    if not value.__doc__:
        sys.exit(f"{title} needs a docstring")
    yield f"### {title}"
    if not is_class or public_surface.has_constructor(name, value):
        signature = signature_of(name, value.__init__ if is_class else value)
        yield f"```text\n{wrapped(signature, subsequent_indent='    ')}\n```"
    yield from paragraphs_of(value.__doc__)
    if is_class and not issubclass(value, enum.Enum):
        yield from member_lines(value)


def python_page() -> Iterator[str]:
    public_surface.stand_in_for_extras()
    package, *modules = public_surface.public_modules()
    yield from [PYTHON_START.rstrip(), MARK.format("docstrings in python/tokenmill")]
    for topic, names in topics_of(package).items():
        yield f"## {topic}"
        for name in names:
            yield from name_section(f"tokenmill.{name}", getattr(package, name))
    for module in modules:
        yield from [f"## {module.__name__}", *paragraphs_of(module.__doc__)]
        for name in module.__all__:
            yield from name_section(f"{module.__name__}.{name}", getattr(module, name))


def topics_of(package: Any) -> dict[str, list[str]]:
    topics = {
        "Building": ["build", "count"],
        "Datasets": ["open", "Dataset", "search", "diff", "select", "merge", "export"],
        "Curation": ["filter", "dedup", "decontaminate"],
        "Training": ["Loader", "Sequences", "check_packing"],
        "Tokenizers": ["Tokenizer", "BatchEncoding", "AddedToken", "train_tokenizer"],
        "Errors": ["Error", "DataError", "DatasetError", "TokenizerError"],
    }
    if missing := set(package.__all__).difference(["__version__"], *topics.values()):
        sys.exit(f"give these a topic in {__file__}: {missing}")
    return topics


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs"
    for name, page in {"commands.md": commands_page, "python-api.md": python_page}.items():
        (folder / name).write_text("\n\n".join(page()) + "\n")
