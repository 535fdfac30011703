"""The generated reference pages are current and complete."""

import inspect
import re
import subprocess
import sys

import pytest

import tokenmill

SCRIPT = "scripts/make_reference.py"


def test_the_pages_are_current(repository, tmp_path):
    subprocess.run([sys.executable, repository / SCRIPT, tmp_path], check=True)
    for name in ("commands.md", "python-api.md"):
        assert (repository / "docs" / name).read_text() == (tmp_path / name).read_text(), f"run {SCRIPT}"


@pytest.mark.parametrize(
    "function", [tokenmill.Loader, tokenmill.AddedToken, tokenmill.calibration.get_loaders, tokenmill.open]
)
def test_a_docstring_explains_each_argument_that_no_flag_does(function):
    named = set(re.findall(r"`(\w+)`", function.__doc__))
    for names in re.findall(r"^ +([\w, ]+): ", function.__doc__, re.MULTILINE):
        named.update(names.split(", "))
    assert set(inspect.signature(function).parameters) <= named
