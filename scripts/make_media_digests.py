"""Writes tests/data/media-digests.json: what transformers' processors and ms-swift make of the tests' media.

.venv/bin/python scripts/make_media_digests.py .venv-media/bin/python .venv-swift/bin/python
"""

import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def main(media_python: str, swift_python: str) -> None:
    sys.path.insert(0, str(ROOT / "tests/support"))
    cases = importlib.import_module("media_cases")
    jobs = cases.jobs()
    with tempfile.TemporaryDirectory() as scratch:
        folders = {model: cases.save_model(Path(scratch, model), model) for model in cases.MODELS}
        cases.make_files(scratch, jobs)
        rows = cases.ask_references(jobs, folders, scratch, os.path.abspath(media_python), swift_python)
    digests = {name: [cases.summary(row) for row in rows[name]] for name in jobs}
    (ROOT / "tests/data/media-digests.json").write_text(json.dumps(digests, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
