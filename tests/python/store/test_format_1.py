"""Datasets of format version 1, as scripts/make_format_samples.py once made them, must always open whole."""

import numpy
import pytest

import tokenmill

# The ids: <eod> a b Q A ? [P] [T] [K] from 0 on, and for proteins <cls> <pad> <eos> <unk> L A G.
ROWS = {
    "text": [
        {"input_ids": [1, 2, 0], "id": "x", "label": 7, "meta": {"k": [1]}},
        {"input_ids": [2, 1, 1, 0], "id": "z", "label": -1, "meta": None},
    ],
    "chat": [
        {
            "input_ids": [3, 1, 0, 4, 2, 2, 0],
            "labels": [-100, -100, -100, -100, 2, 2, 0],
            "loss_scale": [0, 0, 0, 0, 1, 1, 1],
        }
    ],
    "prompt": [
        {
            "input_ids": [1, 2, 7, 5],
            "attention_mask": [1, 1, 1, 1],
            "prompt_mask": [0, 0, 1, 0],
            "predict_mask": [0, 0, 0, 1],
            "key_input_ids": [1, 2, 8, 7, 5],
            "key_attention_mask": [1, 1, 1, 1, 1],
            "key_prompt_mask": [0, 0, 0, 1, 0],
            "key_predict_mask": [0, 0, 0, 0, 1],
            "key_trigger_mask": [0, 0, 1, 0, 0],
            "text": "a b",
            "label": 1,
            "idx": 0,
        }
    ],
    "paired": [
        {
            "input_ids": [1, 2],
            "attention_mask": [1, 1],
            "label": 1,
            "idx": 0,
            "text": "a b",
            "sw_input_ids": [2],
            "sw_attention_mask": [1],
        }
    ],
    "protein": [{"input_ids": [0, 4, 5, 6, 2], "is_upper": [0, 1, 1, 0, 0], "header": "first one"}],
    "calibration/calibration": [{"input_ids": [1]}, {"input_ids": [1]}],
}
LAST_TEXTS_AND_ORIGINS = {
    "text": ("b a a", ("tiny.jsonl", 3)),
    "chat": ("Q a <eod> A b b <eod>", ("chats.jsonl", 1)),
    "prompt": ("a b [T] ?", ("clean.jsonl", 1)),
    "paired": ("a b", ("clean.jsonl", 1)),
    "protein": ("LAg", ("proteins.fasta", 1)),
    "calibration/calibration": ("a", ("clean.jsonl", 1)),
}


@pytest.mark.parametrize("kind", ROWS)
def test_a_dataset_of_format_version_1_opens_whole(cli, repository, kind):
    folder = repository / "tests/data/format-1" / kind
    dataset = tokenmill.open(folder)
    assert dataset.manifest["version"] == 1
    assert [{name: numpy.asarray(cell).tolist() for name, cell in row.items()} for row in dataset] == ROWS[
        kind
    ]
    assert (dataset.decode(len(dataset) - 1), dataset.origin(len(dataset) - 1)) == LAST_TEXTS_AND_ORIGINS[
        kind
    ]
    assert dataset.inspect()["tokens"] == sum(len(row["input_ids"]) for row in ROWS[kind])
    batch = next(iter(tokenmill.Loader(dataset, 1, None, "padded", shuffle=False)))
    assert batch["input_ids"].tolist() == [ROWS[kind][0]["input_ids"]]
    cli("verify", repository / "tests/data/format-1" / kind.split("/")[0])
