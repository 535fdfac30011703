"""What is public keeps working in every later release, so it is compared with a committed listing."""

import subprocess
import sys

import pytest

LISTING = "tests/data/public-surface.txt"
SCRIPT = "tests/support/public_surface.py"

LOST = """These were public, and are gone or changed. That breaks users' scripts, so bring them back.
A name, a flag, a default and a parameter's position stay for ever; a better one may be added beside them."""
NEW = f"""These are new. Adding is fine, but each will have to keep working in every later release.
If one is not meant for users, make it private. Otherwise update the listing:
    .venv/bin/python {SCRIPT} > {LISTING}"""


def promises(listing):
    """Each line with those that it is indented under. A set of choices makes one promise for each."""
    above, found = [], set()
    for line in listing.splitlines():
        if line and not line.startswith("#"):
            depth = (len(line) - len(line.lstrip())) // 4
            text, _, choices = line.strip().removesuffix("}").partition(" in {")
            if text.startswith("-") and "|" in text:
                flag, choices, *default = text.split(" ", 2)
                text, choices = " ".join([flag, *default]), choices.replace("|", ", ")
            above[depth:] = [text]
            found |= {" / ".join(filter(None, [*above, choice])) for choice in ["", *choices.split(", ")]}
    return found


def complaint(promised, offered):
    before, now = promises(promised), promises(offered)
    groups = {LOST: before - now, NEW: now - before}
    return "\n\n".join("\n  ".join([f"{why}\n", *sorted(lines)]) for why, lines in groups.items() if lines)


def test_the_public_surface_is_the_promised_one(repository):
    offered = subprocess.check_output([sys.executable, repository / SCRIPT], text=True)
    if message := complaint((repository / LISTING).read_text(), offered):
        pytest.fail(message, pytrace=False)


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ("def f\n    1: a", "def f\n    1: a\n    b=0", False),
        ("def f\n    a='x' in {'x'}", "def f\n    a='x' in {'x', 'y'}", False),
        ("c\n    --as a|b [default: a]", "c\n    --as a|b|c [default: a]", False),
        ("c\n    --as a|b [default: a]", "c\n    --as a|b [default: b]", True),
        ("def f\n    a=0", "def f\n    a=1", True),
        ("def f\n    1: a", "def f\n    1: b\n    2: a", True),
        ("def f\n    a=0\ndef g", "def f\ndef g\n    a=0", True),
    ],
)
def test_an_addition_is_told_from_a_break(old, new, is_break):
    message = complaint(old, new)
    assert NEW in message
    assert (LOST in message) == is_break
