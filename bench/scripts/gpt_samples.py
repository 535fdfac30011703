"""Megatron's samples: "batches" times serving them, and "index" building their indices."""

import types
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from counting_pair import write_counting_pair
from task import TASK, save, timed
from tokenmill import megatron

LENGTH = 2048
BATCH = 8
SERVED = 16_000
INDEXED_ROWS = 10_000_000

library: Any = megatron
if TASK["side"] == "megatron":
    from megatron.core.datasets import gpt_dataset
    from megatron.core.datasets.blended_megatron_dataset_builder import BlendedMegatronDatasetBuilder

    library = types.SimpleNamespace(
        **vars(gpt_dataset), BlendedMegatronDatasetBuilder=BlendedMegatronDatasetBuilder
    )


def build(prefix: Path, samples: int, length: int) -> Any:
    config = library.GPTDatasetConfig(
        random_seed=1234,
        sequence_length=length,
        blend=([str(prefix)], None),
        split="1",
        path_to_cache=TASK["output"] + "/cache",
        tokenizer=types.SimpleNamespace(vocab_size=50257, eod=50256, unique_identifiers={}),
        reset_position_ids=False,
        reset_attention_mask=False,
        eod_mask_loss=False,
        create_attention_mask=False,
    )
    return library.BlendedMegatronDatasetBuilder(
        library.GPTDataset, [samples, 0, 0], lambda: True, config
    ).build()[0]


if TASK["part"] == "index":
    prefix = write_counting_pair(Path(TASK["output"], "pair"), INDEXED_ROWS)
    with timed():
        dataset = build(prefix, 2 * INDEXED_ROWS // 10, LENGTH)
    save([dataset.document_index, dataset.sample_index, dataset.shuffle_index])
else:
    dataset = build(Path(TASK["dataset"], "input_ids"), SERVED, LENGTH)
    sampler = megatron.MegatronPretrainingSampler(SERVED, 0, BATCH, 0, 1)
    kept = []
    with timed():
        if TASK["side"] == "megatron":
            batches = DataLoader(dataset, batch_sampler=sampler, num_workers=TASK["workers"])
        else:
            batches = dataset.batches(sampler)
        for step, batch in enumerate(batches):
            if step % 100 == 0:
                kept.append({name: np.array(tensor.numpy()) for name, tensor in batch.items()})
    save(batch[name] for batch in kept for name in sorted(batch))
