"""In a folder's one unit, a file that lacks an include gets it from its neighbours."""

import subprocess


def test_each_file_compiles_by_itself(repository):
    subprocess.run([repository / ".venv/bin/python", repository / "scripts/lint.py", "--alone"], check=True)
