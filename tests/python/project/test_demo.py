"""`make demo` runs the README's pipeline, and prints the batch that the README shows."""

import os
import subprocess

from doc_pages import blocks_of


def test_the_demo_is_the_readmes_pipeline(repository, command, tmp_path):
    commands, python, batch = (block.text for block in blocks_of("README.md") if block.mark is None)
    script = repository / "examples/demo.sh"
    assert commands in script.read_text() and python in script.read_text()

    (tmp_path / "examples").symlink_to(repository / "examples")
    variables = {**os.environ, "PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["sh", script], cwd=tmp_path, env=variables, text=True) == batch
