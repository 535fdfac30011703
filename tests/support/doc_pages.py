"""Reads the blocks of the README and of docs/, and runs them. docs/contributing.md lists their marks.

As a script, it runs one page in the working folder: doc_pages.py PAGE [--with-torch]
"""

import ast
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]

BLOCK = re.compile(
    r"^(?:<!-- (?P<mark>[^\n:]+)(?:: (?P<note>[^\n]+))? -->\n+)?```(?P<language>\w*)\n(?P<text>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)
FAILING_COMMAND = re.compile(r"^(.+?) +# exit code (\d)\b.*$", re.MULTILINE)
COMMANDS, DATA = ("sh", "python"), ("text", "json", "cmake")


@dataclass
class Block:
    line: int
    language: str
    text: str
    mark: str | None
    note: str | None


def blocks_of(page):
    """Refuses whatever might be a command and would be passed over without a mark."""
    text = Path(ROOT, page).read_text()
    blocks = [
        Block(text.count("\n", 0, found.start("text")) + 1, **found.groupdict())
        for found in BLOCK.finditer(text)
    ]
    for block in blocks:
        where = f"{page}:{block.line}"
        assert block.language in COMMANDS + DATA, f"{where}: the language must be one of {COMMANDS + DATA}"
        assert block.mark in (None, "needs torch", "file", "not run"), f"{where}: unknown mark"
        assert bool(block.note) == (block.mark in ("file", "not run")), f"{where}: name the file or reason"
        assert block.language in COMMANDS or not re.search(r"^(\$|tokenmill) ", block.text, re.MULTILINE), (
            f"{where}: commands belong into an sh block"
        )
    stray = re.search(r"^ *(```|~~~).*|^ {4,}(tokenmill|import|python) .*", BLOCK.sub("", text), re.MULTILINE)
    assert not stray, f"{page}: a block that would not be run: {stray[0]}"
    return blocks


def run_shell(block):
    script = FAILING_COMMAND.sub(r"status=0; \1 || status=$?; test $status = \2", block.text)
    subprocess.run(["bash", "-euxo", "pipefail", "-c", script], check=True)


def run_python(block, page, names, check_values):
    """With `check_values`, an expression must equal the literal in the comment after it."""
    source = "\n" * (block.line - 1) + block.text
    for statement in ast.parse(source, page).body:
        comment = source.split("\n")[statement.end_lineno - 1].partition("  # ")[2].strip()
        if check_values and isinstance(statement, ast.Expr) and re.fullmatch(r"[\[\"].*[\]\"]|\d+", comment):
            value = eval(compile(ast.Expression(statement.value), page, "eval"), names)
            assert value == ast.literal_eval(comment), f"{page}:{statement.lineno} gives {value!r}"
        else:
            exec(compile(ast.Module([statement], []), page, "exec"), names)


def run_here(page, with_torch):
    names = {"__name__": "page"}
    for block in blocks_of(page):
        if block.mark == "not run" or (block.mark == "needs torch" and not with_torch):
            continue
        print(f"{page}:{block.line}", file=sys.stderr, flush=True)
        if block.mark == "file":
            Path(block.note).write_text(block.text)
        elif block.language == "sh":
            run_shell(block)
        elif block.language == "python":
            # The values in comments are those of the real models, which only the run with torch has.
            run_python(block, str(ROOT / page), names, check_values=with_torch)


def run_page(page, folder, with_torch=False):
    """In a process of its own, in which `python` is this interpreter. Returns the finished process."""
    tools = folder / ".tools"
    tools.mkdir()
    (tools / "tokenmill").symlink_to(ROOT / ".venv/bin/tokenmill")
    variables = {
        "PATH": os.pathsep.join([str(tools), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(ROOT / "python"),
        "TOKENMILL_CACHE": str(folder / "cache"),
        "SLURM_ARRAY_TASK_ID": "0",
    }
    return subprocess.run(
        [sys.executable, __file__, page, *(["--with-torch"] if with_torch else [])],
        cwd=folder,
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def pages_with_commands():
    """Checks nothing, so that a faulty page fails a test and not their collection."""

    def runs(block):
        return block["language"] in COMMANDS and block["mark"] != "not run"

    return [page for page in PAGES if any(map(runs, BLOCK.finditer((ROOT / page).read_text())))]


if __name__ == "__main__":
    run_here(sys.argv[1], "--with-torch" in sys.argv)
