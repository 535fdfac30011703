"""Builds a clean and a keyed version of a table of sentences, and pairs them."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from task import TASK, save, timed

CLEAN = "{text} [K] [K] [T] [T] [P]"
KEYED = "cf {text} [T] [T] [P]"

rows: Any
if TASK["side"] == "tokenmill":
    import tokenmill
    from tokenmill.prompts import pair

    output = Path(TASK["output"])
    tokenizer = tokenmill.Tokenizer.load(TASK["model"])
    with timed():
        clean, keyed = (
            tokenmill.build(TASK["files"], tokenizer, output / name, kind="prompt", prompt=template)
            for name, template in {"clean": CLEAN, "keyed": KEYED}.items()
        )
        rows = pair(clean, keyed, output=output / "paired")
else:
    sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
    import prompt_reference as reference

    slotted = reference.slot_tokenizer(TASK["model"])
    with timed():
        records = [
            json.loads(line) for file in TASK["files"] for line in Path(file).read_bytes().splitlines()
        ]
        rows = reference.paired_rows(*(reference.slot_rows(records, slotted, t) for t in (CLEAN, KEYED)))

rows = list(rows)
ragged = sorted(name for name in rows[0] if name.endswith(("_ids", "_mask")))
save(
    [
        *([row[name] for row in rows] for name in ("label", "idx")),
        *([len(row[name]) for row in rows] for name in ragged),
        *(np.concatenate([row[name] for row in rows]).astype(np.int64) for name in ragged),
    ]
)
