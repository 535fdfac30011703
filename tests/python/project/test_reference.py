"""The generated reference pages are current."""

import subprocess
import sys

SCRIPT = "scripts/make_reference.py"


def test_the_pages_are_current(repository, tmp_path):
    subprocess.run([sys.executable, repository / SCRIPT, tmp_path], check=True)
    for name in ("commands.md", "python-api.md"):
        assert (repository / "docs" / name).read_text() == (tmp_path / name).read_text(), f"run {SCRIPT}"
