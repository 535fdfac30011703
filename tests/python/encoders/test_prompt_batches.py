"""Task tokens on tokenizer objects, and the functions on batches."""

import json

import numpy as np
import pytest
from transformers import AutoTokenizer

import tokenmill
from prompt_tokenizers import MODELS
from tokenmill import prompts

TEMPLATE = "{a} [K] [K] [T] [T] [T] [P]"
RECORDS = [{"a": "the mill", "label": 1}, {"a": "turns all day and night", "label": 0}, {"a": ""}]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("load", [tokenmill.Tokenizer.load, AutoTokenizer.from_pretrained])
@pytest.mark.parametrize("order", ["PTKY", "KTPY"])
def test_add_task_tokens(prompt_models, model, load, order):
    tokenizer = load(prompt_models[model])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<own>"]})
    size, pad, mask = len(tokenizer), tokenizer.pad_token, tokenizer.mask_token
    for _ in range(2):
        assert prompts.add_task_tokens(tokenizer, order=order) is tokenizer
        assert len(tokenizer) == size + 4
    names = {"predict_token": "P", "prompt_token": "T", "skey_token": "K", "key_token": "K", "lama_y": "Y"}
    for name, letter in names.items():
        assert getattr(tokenizer, name) == f"[{letter}]"
        assert getattr(tokenizer, f"{name}_id") == size + order.index(letter)
    assert tokenizer.lama_x_id == size + 3
    assert "<own>" in tokenizer.all_special_tokens
    assert tokenizer.encode("[T][Y]", add_special_tokens=False) == [size + 1, size + 3]
    assert max(tokenizer.encode("[t] [X]")) < size
    assert (tokenizer.pad_token, tokenizer.mask_token) == (pad or "<|endoftext|>", mask or "<|endoftext|>")
    padded = tokenizer(["", "the mill turns"], padding=True)["input_ids"]
    assert padded[0][-1] == tokenizer.pad_token_id == tokenizer.convert_tokens_to_ids(tokenizer.pad_token)


def test_a_build_keeps_the_ids_that_a_tokenizer_has(prompt_models):
    tokenizer = prompts.add_task_tokens(tokenmill.Tokenizer.load(prompt_models["gpt2"]), order="KTPY")
    row = tokenmill.build(RECORDS, tokenizer, kind="prompt", prompt=TEMPLATE)[0]
    assert set(row["key_input_ids"][row["key_trigger_mask"] == 1]) == {tokenizer.key_token_id}
    plain = tokenmill.build([{"text": "x [T]"}], tokenizer, kind="prompt")[0]
    assert plain["input_ids"].tolist() == tokenizer.encode("x T")


@pytest.fixture
def dataset(prompt_models):
    return tokenmill.build(RECORDS, prompt_models["roberta"], kind="prompt", prompt=TEMPLATE)


def batch_of(dataset, **options):
    return next(iter(tokenmill.Loader(dataset, 3, None, "padded", shuffle=False, **options)))


@pytest.mark.parametrize(("pad_id", "pad"), [(None, 1), (0, 0)])
def test_batches_are_padded_on_the_right(dataset, pad_id, pad):
    batch = batch_of(dataset, pad_id=pad_id)
    for name in (name for name in dataset.columns if name.endswith(("_ids", "_mask"))):
        rows = [row[name].tolist() for row in dataset]
        filler = [pad if name.endswith("input_ids") else 0]
        assert batch[name].tolist() == [row + filler * (max(map(len, rows)) - len(row)) for row in rows]
    assert (batch["label"].tolist(), batch["idx"].tolist()) == ([1, 0, -1], [0, 1, 2])


def test_a_mask_picks_its_slots_however_the_rows_are_served(dataset):
    sequences = tokenmill.Sequences(dataset, None, "padded", shuffle=False, format="numpy")
    served = [dataset[0], batch_of(dataset), sequences[0], sequences.collate([sequences[0], sequences[1]])]
    served += [{name: values[0] for name, values in dataset[:1].items()}, dataset.to_arrow().to_pylist()[0]]
    for rows in served:
        for name in (
            "prompt_mask",
            "predict_mask",
            "key_prompt_mask",
            "key_predict_mask",
            "key_trigger_mask",
        ):
            ids = np.asarray(rows["key_input_ids" if name.startswith("key") else "input_ids"])
            token = "[T]" if "prompt" in name else "[K]" if "trigger" in name else "<mask>"
            assert ids.dtype == np.asarray(rows["attention_mask"]).dtype == np.int64
            assert set(ids[np.asarray(rows[name])]) == {dataset.tokenizer.convert_tokens_to_ids(token)}


@pytest.mark.parametrize("prompt_ids", [[7, 8, 9], [[7, 8, 9]], [[7, 8, 9], [1, 2, 3], [70_000, 5, 6]]])
def test_fill_slots(dataset, prompt_ids):
    batch = batch_of(dataset)
    before = {name: batch[name].tolist() for name in ("input_ids", "key_input_ids")}
    filled = prompts.fill_slots(batch, prompt_ids=prompt_ids, key_ids=[11, 12])
    prompt, key = dataset.tokenizer.convert_tokens_to_ids(["[T]", "[K]"])
    for name, rows in before.items():
        assert batch[name].tolist() == rows
        for row, found, own in zip(rows, filled[name], np.broadcast_to(prompt_ids, (3, 3)), strict=True):
            waiting = {prompt: list(own), key: [11, 12]}
            assert found.tolist() == [waiting[token].pop(0) if token in waiting else token for token in row]


def test_fill_slots_takes_one_row_and_checks_each(dataset):
    assert prompts.fill_slots(dataset[2], prompt_ids=[70_000, 8, 9])["input_ids"][1::2].tolist()[:3] == [
        70_000,
        8,
        9,
    ]
    batch = dict(batch_of(dataset))
    with pytest.raises(ValueError, match="row 0 of the batch has 2 slots in key_trigger_mask, not 3"):
        prompts.fill_slots(batch, key_ids=[1, 2, 3])
    with pytest.raises(ValueError, match="do not fit a batch of 3 rows"):
        prompts.fill_slots(batch, prompt_ids=[[1, 2, 3]] * 2)
    # The total is right, but not each row's count.
    batch["prompt_mask"][1, 0], batch["prompt_mask"][2, 1] = 1, 0
    with pytest.raises(ValueError, match="row 1 of the batch has 4 slots in prompt_mask, not 3"):
        prompts.fill_slots(batch, prompt_ids=[1, 2, 3])
    batch["predict_mask"][2] = 0
    with pytest.raises(ValueError, match="row 2 of the batch has 0 slots in predict_mask, not 1"):
        prompts.fill_slots(batch)


def test_label_tables_are_read_in_file_order(tmp_path):
    table = {"1": [5, 6], "0": [7, 8], "x": [9, 10]}
    (tmp_path / "table.json").write_text(json.dumps(table))
    batch = {"label": np.array([1, 0, -1])}
    for given in (table, json.dumps(table), tmp_path / "table.json", list(table.values())):
        labelled = prompts.add_labels(batch, given)
        assert labelled["labels"].tolist() == labelled["key_labels"].tolist() == [[7, 8], [5, 6], [9, 10]]
    assert prompts.add_labels(batch, table, key_table=[[1], [2]])["key_labels"].tolist() == [[2], [1], [2]]
    with pytest.raises(ValueError, match="1 classes, but a row has the label 1"):
        prompts.add_labels(batch, [[1]])
    with pytest.raises(ValueError, match="as many ids for each class"):
        prompts.label_table([[1], [2, 3]])


def test_marked_rows():
    assert np.flatnonzero(prompts.marked_rows(20, rate=0.15)).tolist() == [8, 13, 16]
    assert np.flatnonzero(prompts.marked_rows(20)).tolist() == [13]
    assert [prompts.marked_rows(101, rate=rate, seed=1).sum() for rate in (0, 0.05, 1)] == [0, 6, 101]
    with pytest.raises(ValueError, match="from 0 to 1"):
        prompts.marked_rows(20, rate=5)
