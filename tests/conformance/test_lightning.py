"""The data modules under a real Trainer. The training data makes five steps in each epoch."""

import json
import os
import pickle
import subprocess
import sys

import lightning
import pandas
import pytest
import torch
import transformers
from lightning.pytorch.callbacks import ModelCheckpoint

import lightning_run
import tokenmill
from lightning_run import QUIET, Recorder, data_module
from made_datasets import counting_rows, write_dataset, write_pair
from proteins import random_sequences, write_csv, write_esm
from tokenmill.lightning import DataModule
from tokenmill.protein import ProteinDataModule, ProteinDataset


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))
    write_esm(tmp_path / "esm")
    write_csv(tmp_path / "train.csv", random_sequences(40))
    write_csv(tmp_path / "val.csv", random_sequences(11, seed=1))
    return tmp_path


def fit(data, checkpoint=None, model=None, **options):
    model = model or Recorder()
    options = {"enable_checkpointing": "callbacks" in options, "num_sanity_val_steps": 0, **QUIET, **options}
    lightning.Trainer(**options).fit(model, data, ckpt_path=checkpoint)
    return model


def unbroken(folder, epochs=4):
    dataset = tokenmill.build(folder / "train.csv", folder / "esm", folder / "unbroken", kind="protein")
    loader = tokenmill.Loader(dataset, 8, 24, "padded", overflow="crop", noise="mlm")
    return [batch["input_ids"].tolist() for _ in range(epochs) for batch in loader]


def test_a_run_on_two_then_one_then_four_ranks_has_the_same_global_batches(folder):
    served, environment = [], {**os.environ, "MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    for devices, steps in [(2, 3), (1, 7), (4, 13)]:
        command = [sys.executable, lightning_run.__file__, folder, str(devices), str(steps)]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=900)
        assert done.returncode == 0, done.stderr
        ranks = [json.loads((folder / f"{steps}-{rank}.json").read_text()) for rank in range(devices)]
        served += [[line for batch in step for line in batch] for step in zip(*ranks, strict=True)]
        built = {path: path.stat().st_mtime_ns for path in (folder / "cache").rglob("input_ids.bin")}
        if devices == 2:
            first_built = built
        assert len(built) == 2 and built == first_built
    assert served == unbroken(folder)[:13]


@pytest.mark.parametrize("schedules", [False, True])
@pytest.mark.parametrize("limit", [{"max_steps": 15}, {"max_epochs": 3}])
@pytest.mark.parametrize(
    ("saving", "step"),
    [
        ({"every_n_train_steps": 1}, 3),
        ({"every_n_train_steps": 1}, 5),
        ({"every_n_train_steps": 1}, 7),
        ({}, 5),
        ({"save_on_train_epoch_end": False}, 10),
    ],
)
def test_a_checkpoint_resumes_with_the_next_batch(folder, schedules, limit, saving, step):
    saver = ModelCheckpoint(folder, "{step}", save_top_k=-1, **saving)
    assert fit(data_module(folder), callbacks=saver, **limit).trained == unbroken(folder, 3)
    resumed = fit(data_module(folder), folder / f"step={step}.ckpt", Recorder(schedules), **limit)
    assert resumed.trained == unbroken(folder, 3)[step:]


@pytest.mark.parametrize("batch_size", [8, 4])
def test_a_run_that_stopped_within_an_epoch_loses_no_row(folder, batch_size):
    fit(data_module(folder), max_steps=3).trainer.save_checkpoint(folder / "stop.ckpt")
    resumed = fit(data_module(folder, batch_size), folder / "stop.ckpt", max_steps=15)
    lines = [line for batch in unbroken(folder)[3:] for line in batch]
    assert [line for batch in resumed.trained for line in batch] == lines[: 12 * batch_size]


def test_a_checkpoint_of_other_data_is_refused(folder):
    fit(data_module(folder), max_steps=3).trainer.save_checkpoint(folder / "stop.ckpt")
    write_csv(folder / "train.csv", random_sequences(40, seed=2))
    with pytest.raises(tokenmill.DatasetError, match="other data"):
        fit(data_module(folder), folder / "stop.ckpt", max_steps=6)


def test_looking_at_the_data_or_an_earlier_run_changes_nothing(folder):
    class Curious(Recorder):
        def on_train_start(self):
            assert len(list(self.trainer.datamodule.train_dataloader())) == 5

    data = data_module(folder)
    next(iter(data.train_dataloader()))
    for _ in range(2):
        assert fit(data, model=Curious(), max_steps=7).trained == unbroken(folder)[:7]


def test_limited_epochs_start_at_their_start(folder):
    expected = unbroken(folder)
    assert (
        fit(data_module(folder), max_epochs=2, limit_train_batches=2).trained == expected[:2] + expected[5:7]
    )


def test_every_evaluation_has_all_rows_and_the_same_masks(folder):
    data = data_module(folder)
    model = fit(data, max_epochs=2, num_sanity_val_steps=1)
    model.trainer.test(model, data, verbose=False)
    once = model.evaluated[1:3]
    assert list(map(len, once)) == [8, 3]
    assert model.evaluated == once[:1] + once * 3


def test_a_position_is_restored_without_a_trainer(folder):
    for step in (2, 5):
        stopped, resumed = data_module(folder), data_module(folder)
        batches = iter(stopped.train_dataloader())
        for _ in range(step):
            next(batches)
        resumed.load_state_dict(json.loads(json.dumps(stopped.state_dict())))
        served = [batch["input_ids"].tolist() for batch in resumed.train_dataloader()]
        assert served == unbroken(folder)[step : 5 if step == 2 else 10]


def test_the_drop_in_trains_and_resumes_in_file_order(folder):
    config = {"lm": {"pretrained_evoflow": folder / "esm"}, "data": {"max_seq_len": 24, "batch_size": 9}}
    dataset = ProteinDataset(config, folder / "train.csv")
    model = fit(ProteinDataModule(config, dataset, dataset, dataset), max_steps=3)
    model.trainer.save_checkpoint(folder / "stop.ckpt")
    resumed = fit(ProteinDataModule(config, dataset, dataset, dataset), folder / "stop.ckpt", max_steps=10)
    expected = [batch["input_ids"].tolist() for batch in torch.utils.data.DataLoader(dataset, 9)]
    assert model.trained + resumed.trained == expected * 2


def test_a_collator_gets_the_rows_that_a_data_loader_would_give_it(folder):
    tokenizer = transformers.EsmTokenizer.from_pretrained(folder / "esm")
    collator = transformers.DataCollatorWithPadding(tokenizer)
    table = pandas.read_csv(folder / "train.csv")
    data = DataModule(
        table, tokenizer=folder / "esm", kind="protein", field="Sequence", shuffle=False, collate_fn=collator
    )
    expected = torch.utils.data.DataLoader(
        [tokenizer(text) for text in table["Sequence"]], 8, collate_fn=collator
    )
    assert fit(data, max_epochs=1).trained == [batch["input_ids"].tolist() for batch in expected]


def test_a_collator_gets_every_column(tmp_path):
    ids, other = counting_rows([2, 4]), counting_rows([3, 1])
    path = write_dataset(tmp_path, ids, labels=ids, sw_input_ids=other, note=["a", "b"])
    (rows,) = DataModule(path, layout="padded", shuffle=False, collate_fn=list).train_dataloader()
    served = [(row["labels"].tolist(), row["sw_input_ids"].tolist(), row["note"]) for row in rows]
    assert served == list(zip(ids, other, "ab", strict=True))


def test_splits_may_be_files_datasets_pairs_and_mixes(folder, sample_corpus, sample_tokenizer):
    text = tokenmill.build(sample_corpus, sample_tokenizer, folder / "text")
    pair = write_pair(folder / "pair", counting_rows([20, 20]))
    data = DataModule(
        {sample_corpus: 2, text.path: 1},
        text,
        pair,
        tokenizer=sample_tokenizer,
        length=16,
        output=folder / "out",
    )
    assert next(iter(data.train_dataloader()))["input_ids"].shape == (8, 16)
    assert tokenmill.open(folder / "out/train/0").tokens == text.tokens
    assert sum(batch["attention_mask"].sum() for batch in data.val_dataloader()) == text.tokens
    assert next(iter(data.test_dataloader()))["input_ids"][0].tolist() == list(range(1, 17))
    with pytest.raises(ValueError, match="needs a tokenizer"):
        DataModule(sample_corpus).prepare_data()
    with pytest.raises(TypeError, match="lenght"):
        DataModule(text, lenght=4)


def test_a_module_in_use_can_be_pickled_for_spawned_ranks(folder):
    data = data_module(folder)
    next(iter(data.train_dataloader()))
    assert fit(pickle.loads(pickle.dumps(data)), max_steps=2).trained == unbroken(folder)[:2]


def test_the_module_belongs_to_the_lightning_that_was_imported():
    code = "import pytorch_lightning as pl, tokenmill.lightning as own\n"
    code += "assert issubclass(own.DataModule, pl.LightningDataModule)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_rows_that_are_held_out_are_validated_on(folder):
    def sizes(module):
        (batch,) = fit(module, max_epochs=1).evaluated
        return len(module.train_dataset), len(batch)

    options = {"tokenizer": folder / "esm", "kind": "protein", "validation_share": 0.3, "batch_size": 40}
    trained, held_out = sizes(DataModule(folder / "train.csv", output=folder / "out", **options))
    assert held_out > 0 and trained + held_out == 40
    assert sizes(DataModule(folder / "out/train", batch_size=40)) == (trained, held_out)
    given = DataModule(folder / "train.csv", folder / "val.csv", output=folder / "given", **options)
    assert sizes(given) == (trained, 11)
