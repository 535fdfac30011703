"""Writes docs/swift-templates.md: every template of ms-swift, compared with the real one.

export MEDIA_PYTHON=.venv-media/bin/python SWIFT_PYTHON=.venv-swift/bin/python
.venv/bin/python scripts/make_template_table.py
"""

import importlib
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
table = importlib.import_module("swift_table")

pythons = os.environ["MEDIA_PYTHON"], os.environ["SWIFT_PYTHON"]
by_version = {version: table.run_census(version, *pythons) for version in table.PINS}
for version, results in by_version.items():
    if faults := table.faults_of(results):
        sys.exit(f"ms-swift {version} differs: {faults}")
table.PAGE.write_text(table.page_of(by_version), "utf-8")
