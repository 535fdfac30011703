"""One epoch from a CSV file of proteins, with nothing cached: MeMDLM's data module, or its drop-in."""

import os
from types import SimpleNamespace
from typing import Any

import pandas
import torch

from task import TASK, save, timed

BATCH = 8
LENGTH = 1024


class Proteins:
    def __init__(self, path: str) -> None:
        self.table = pandas.read_csv(path)
        self.tokenizer = EsmTokenizer.from_pretrained(TASK["model"])

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, row: int) -> dict[str, Any]:
        options = {"padding": "max_length", "truncation": True, "max_length": LENGTH, "return_tensors": "pt"}
        encoded = self.tokenizer(self.table.iloc[row]["Sequence"].upper(), **options)
        return {key: encoded[key].squeeze(0) for key in ("input_ids", "attention_mask")}


def open_batches(path: str) -> Any:
    if TASK["side"] != "tokenmill":
        return torch.utils.data.DataLoader(Proteins(path), BATCH, num_workers=TASK["workers"])
    config = SimpleNamespace(
        lm={"pretrained_evoflow": TASK["model"]}, data={"max_seq_len": LENGTH, "batch_size": BATCH}
    )
    return ProteinDataModule(config, ProteinDataset(config, path), None, None).train_dataloader()


if TASK["side"] == "tokenmill":
    from tokenmill.protein import ProteinDataModule, ProteinDataset
else:
    from transformers import EsmTokenizer

os.environ["TOKENMILL_CACHE"] = TASK["output"] + "/cache"
with timed():
    batches = open_batches(TASK["files"][0])
    for _ in batches:
        pass
# Holding every batch would time page faults, which no training loop has.
save(batch[key] for batch in batches for key in sorted(batch))
