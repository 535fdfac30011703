"""Writes tests/support/swift_expected.json: what the real ms-swift makes of seeded conversations.

SWIFT_PYTHON=.venv-swift/bin/python .venv/bin/python scripts/make_swift_digests.py
"""

import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
cases = importlib.import_module("swift_cases")

expected = {}
for version in [cases.CURRENT, *cases.EARLIER]:
    with tempfile.TemporaryDirectory() as folder:
        results = cases.ask_swift(os.environ["SWIFT_PYTHON"], cases.kept_jobs(version, Path(folder)), version)
    expected[version] = [",".join(map(cases.digest_of, result)) for result in results]
cases.EXPECTED.write_text(json.dumps(expected, indent=1) + "\n")
