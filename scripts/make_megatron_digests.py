"""Writes what megatron-core makes of seeded configurations. Run it in the conformance environment."""

import importlib
import json
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
CASES = 60

if __name__ == "__main__":
    sys.path.append(str(TESTS / "support"))
    cases = importlib.import_module("megatron_cases")
    with tempfile.TemporaryDirectory() as folder:
        splits = (cases.megatron_splits(*cases.random_case(seed, Path(folder))) for seed in range(CASES))
        digests = list(map(cases.digest, splits))
    (TESTS / "data/megatron-digests.json").write_text(json.dumps(digests, indent=0) + "\n")
