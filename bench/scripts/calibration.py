"""Makes a recipe's two sets from local files, with an empty cache. The tokenizer's load counts."""

import os
import sys
from pathlib import Path
from typing import Any

from task import TASK, save, timed

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
import gptq_recipes

RECIPE = TASK["recipe"]
folder = Path(TASK["output"])
for name, file in zip(gptq_recipes.FILES[RECIPE], TASK["files"], strict=True):
    (folder / name).symlink_to(file)

stream: Any
if TASK["side"] == "tokenmill":
    from tokenmill.calibration import get_loaders

    os.environ["TOKENMILL_CACHE"] = str(folder / "cache")
    with timed():
        pairs, evaluation = get_loaders(RECIPE, model=TASK["model"], data_dir=folder, format="numpy")
    samples, stream = [inputs[0] for inputs, _ in pairs], evaluation.input_ids[0]
else:
    from transformers import AutoTokenizer, GPT2Tokenizer, LlamaTokenizer

    with timed():
        tokenizer = AutoTokenizer.from_pretrained(TASK["model"], use_fast=False)
        samples, stream = gptq_recipes.load(
            RECIPE, folder, lambda text: tokenizer(text).input_ids, 128, 0, 2048
        )
    # Naming the classes imports them before the clock starts.
    assert isinstance(tokenizer, GPT2Tokenizer | LlamaTokenizer)
save([samples, stream])
