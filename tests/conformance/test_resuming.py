"""The plugin with which `make conformance` goes on after a kill."""

import os
import subprocess
import sys

OUTER = """
import os, subprocess, sys, pytest
def note(name): open("build/ran", "a").write(name + " ")
def test_first(): note("first")
def test_data():
    note("data")
    if "TOKENMILL_DATA" not in os.environ: pytest.skip("no data")
def test_starts_others():
    subprocess.run([sys.executable, "-m", "pytest", "inner.py"], check=True)
def test_last():
    note("last")
    if os.environ.get("END") == "kill": os.kill(os.getpid(), 9)
    assert not os.environ.get("END")
"""
INNER = """
import os, pytest
from test_outer import note
def test_inner(): note("inner")
def test_inner_data():
    if "TOKENMILL_DATA" not in os.environ: pytest.skip("no data")
    note("inner_data")
"""


def test_only_a_pass_at_the_same_sources_is_kept(repository, tmp_path):
    for name, text in {"test_outer.py": OUTER, "inner.py": INNER, ".gitignore": "build\n*cache*\n"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "build").mkdir()
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    common = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(repository / "tests/support"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }

    def run(**variables):
        (tmp_path / "build/ran").write_text("")
        command = [sys.executable, "-m", "pytest", "-p", "resuming"]
        done = subprocess.run(command, cwd=tmp_path, env=common | variables, capture_output=True, text=True)
        return done.returncode, (tmp_path / "build/ran").read_text().split(), done.stdout

    assert run(END="kill")[:2] == (-9, ["first", "data", "inner", "last"])

    status, ran, said = run(END="fail")
    assert (status, ran) == (1, ["data", "last"])
    assert said.splitlines()[-6:] == [
        "skipped: no data",
        "  test_outer.py::test_data",
        "  test_outer.py::test_starts_others › inner.py::test_inner_data",
        "failed: test_outer.py::test_last",
        "tests: 1 failed, 1 passed earlier, 1 passed in part, 1 skipped",
        "tests that those started: 1 passed earlier, 1 skipped",
    ]

    assert run(TOKENMILL_DATA="a")[:2] == (0, ["data", "inner_data", "last"])
    assert run(TOKENMILL_DATA="a")[:2] == (0, [])
    assert run(TOKENMILL_DATA="b")[:2] == (0, ["data", "inner_data", "last"])
    (tmp_path / "test_more.py").write_text("from test_outer import note\ndef test_more(): note('more')")
    assert run(TOKENMILL_DATA="b")[:2] == (0, ["more"])
    (tmp_path / "test_outer.py").write_text(OUTER + "\n")
    assert run(TOKENMILL_DATA="b")[:2] == (0, ["first", "data", "last"])
    (tmp_path / "test_more.py").unlink()
    (tmp_path / "new_source").write_text("")
    assert run(TOKENMILL_DATA="b")[:2] == (0, ["first", "data", "inner", "inner_data", "last"])
