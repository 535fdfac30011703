"""Writes tests/data/media-digests.json and media-family-digests.json: what transformers' processors
and ms-swift make of the tests' media.

.venv/bin/python scripts/make_media_digests.py .venv-media/bin/python .venv-swift/bin/python
"""

import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def write_digests(name: str, module: str, media_python: str, swift_python: str) -> None:
    tools, cases = importlib.import_module("media_cases"), importlib.import_module(module)
    jobs = cases.jobs()
    with tempfile.TemporaryDirectory() as scratch:
        folders = {model: cases.save_model(Path(scratch, model), model) for model in cases.MODELS}
        tools.make_files(scratch, jobs)
        rows = tools.ask_references(jobs, folders, scratch, os.path.abspath(media_python), swift_python)
    digests = {job: [cases.summary(row) for row in rows[job]] for job in jobs}
    (ROOT / "tests/data" / name).write_text(json.dumps(digests, indent=1) + "\n")


def main(media_python: str, swift_python: str) -> None:
    sys.path.insert(0, str(ROOT / "tests/support"))
    write_digests("media-digests.json", "media_cases", media_python, swift_python)
    write_digests("media-family-digests.json", "media_families", media_python, swift_python)


if __name__ == "__main__":
    main(*sys.argv[1:])
