"""transformers' apply_chat_template under datasets.map, from JSON Lines to a pair. It finds no labels."""

import os
from typing import Any

import numpy as np

from megatron_pair import PairWriter
from task import TASK

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false" if TASK["processes"] else "true"

import datasets
from transformers import AutoTokenizer

datasets.disable_progress_bars()
tokenizer = AutoTokenizer.from_pretrained(TASK["model"])


def encode(batch: dict[str, Any]) -> dict[str, Any]:
    return {"input_ids": tokenizer.apply_chat_template(batch["messages"], return_dict=False)}


chats = datasets.Dataset.from_json(TASK["files"], cache_dir=TASK["output"] + "/../cache")
rows = chats.map(encode, batched=True, num_proc=TASK["processes"], remove_columns=chats.column_names)
column = rows.data["input_ids"].combine_chunks()
writer = PairWriter()
writer.add_ragged(np.asarray(column.values), np.asarray(column.offsets))
writer.finish()
