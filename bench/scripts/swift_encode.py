"""ms-swift's template.encode, from JSON Lines to a pair and its labels.

It is called directly, which is faster than through ms-swift's loader and its datasets.map.
"""

import json
import multiprocessing
import os
from pathlib import Path
from typing import Any

import numpy as np

from megatron_pair import PairWriter
from task import TASK

os.environ.update(HF_HUB_OFFLINE="1", USE_HF="1", LOG_LEVEL="ERROR", TOKENIZERS_PARALLELISM="false")

from swift.model import get_processor
from swift.template import get_template

# ms-swift wants a model's config beside the tokenizer.
model = Path(TASK["output"]).with_name("model")
model.mkdir()
for file in Path(TASK["model"]).iterdir():
    (model / file.name).symlink_to(file)
(model / "config.json").write_text('{"model_type": "qwen2"}')
processor = get_processor(str(model), model_type="qwen2")
template = get_template(processor, template_type=TASK["template"], max_length=10**9)
template.set_mode("train")


def encode(line: bytes) -> Any:
    row = template.encode({"messages": json.loads(line)["messages"]})
    return np.array([row["input_ids"], row["labels"]], np.int32)


lines = [line for name in TASK["files"] for line in Path(name).read_bytes().splitlines()]
if TASK["processes"] == 1:
    rows = list(map(encode, lines))
else:
    with multiprocessing.get_context("fork").Pool(TASK["processes"]) as pool:
        rows = pool.map(encode, lines)
np.concatenate([row[1] for row in rows]).tofile(TASK["output"] + "/labels.bin")
writer = PairWriter()
writer.add_rows([row[0] for row in rows])
writer.finish()
