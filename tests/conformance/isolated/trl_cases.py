"""`to_datasets()`, and TRL's trainers on it."""

import copy
import importlib
import json
import math
import pickle
import shutil
import subprocess
import sys

import datasets
import numpy as np
import pytest
import torch
import transformers
import trl

import tokenmill
from chats import chat
from exporting import build_all, column, documents, joined, judgements, lines_for, preferences, views_of
from made_datasets import write_dataset, write_zero_pair
from tokenmill.trl import DPOTrainer, KTOTrainer


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_all(tmp_path_factory.mktemp("built"))


@pytest.fixture
def make(built, tmp_path):
    """make(trainer, config, data, ...) has the same tiny model each time, and another one for reference."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(built / "tokenizer", pad_token="<s>")

    def model(seed):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        return transformers.LlamaForCausalLM(
            transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes, initializer_range=0.5)
        )

    def trainer(kind, config, data, **options):
        options = {
            "max_steps": 1,
            "per_device_train_batch_size": 4,
            "bf16": False,
            "use_cpu": True,
            **options,
        }
        args = config(
            tmp_path / "run", report_to=[], save_strategy="no", gradient_checkpointing=False, **options
        )
        reference = {} if kind is trl.SFTTrainer else {"ref_model": model(1)}
        return kind(model(0), args=args, train_dataset=data, processing_class=tokenizer, **reference)

    return trainer


def address_of(table):
    return table.data["input_ids"].chunk(0).values.buffers()[1].address


def test_it_is_a_real_dataset_over_the_files(built, tmp_path):
    data = tokenmill.open(built / "chats/train")
    table = data.to_datasets()
    assert type(table) is datasets.Dataset
    assert address_of(table) == data[0]["input_ids"].ctypes.data
    ids = column(data.path)
    assert table.to_dict() == {"input_ids": ids, "labels": column(data.path, "labels")}
    assert table.with_format("torch")[3]["input_ids"].dtype == torch.int64
    assert table.map(lambda row: {"size": len(row["input_ids"])}, num_proc=2)["size"] == list(map(len, ids))
    assert datasets.concatenate_datasets([table, table.select([2, 0])])["input_ids"] == [*ids, ids[2], ids[0]]
    table.save_to_disk(tmp_path / "saved")
    assert datasets.load_from_disk(tmp_path / "saved")["input_ids"] == ids
    other = tokenmill.open(built / "chats/validation").to_datasets()
    assert table._fingerprint == data.to_datasets()._fingerprint != other._fingerprint


def test_a_pickle_holds_no_ids(build):
    data = build(documents(3000), keep="url")
    table = data.to_datasets().remove_columns("url").shard(2, 1, contiguous=True)
    pickled = pickle.dumps(table)
    assert len(pickled) < 10_000
    assert (
        pickle.loads(pickled).to_dict()
        == copy.deepcopy(table).to_dict()
        == {"input_ids": column(data.path)[1500:]}
    )


def test_more_tokens_than_32_bits_count(tmp_path):
    write_zero_pair(tmp_path / "ids", np.array([2**20] * 2**11 + [2]))
    with open(tmp_path / "ids.bin", "r+b") as file:
        file.seek(-2, 2)
        file.write(b"\7\0")
    table = tokenmill.open(tmp_path / "ids").to_datasets()
    assert len(table) == 2049 and table[-1] == table.select([2048, 0])[0] == {"input_ids": [0, 7]}


def test_tables_of_every_layout(build, tmp_path):
    others = {"title": ["a", "b"], "box": np.arange(8).reshape(2, 2, 2), "score": np.array([0.5, 1.5])}
    data = tokenmill.open(write_dataset(tmp_path / "parts", [[1, 2], [3]], [1], **others))
    assert data.to_datasets()[1] == {"input_ids": [3], "title": "b", "box": [[4, 5], [6, 7]], "score": 1.5}
    frame = data.to_pandas()
    assert [ids.tolist() for ids in frame["input_ids"]] == [[1, 2], [3]] and list(frame["score"]) == [
        0.5,
        1.5,
    ]
    data = build(documents(3), keep="url")
    frame = data.to_pandas()
    assert list(frame["url"]) == data.to_datasets()["url"] == [row["url"] for row in data]
    assert np.shares_memory(frame["input_ids"][1], data[1]["input_ids"])


@pytest.mark.parametrize("cuts", [[], [2, 2, 7]])
def test_views_have_their_rows_and_no_copy(cuts, tmp_path):
    ids, titles = [[row] * (row % 3 + 1) for row in range(10)], list("abcdefghij")
    data = tokenmill.open(write_dataset(tmp_path / "data", ids, cuts, title=titles))
    fingerprints = {data.to_datasets()._fingerprint}
    for view, rows in views_of(data):
        expected = {"input_ids": [ids[row] for row in rows], "title": [titles[row] for row in rows]}
        table, frame = view.to_datasets(), view.to_pandas()
        assert address_of(table) in [data[row]["input_ids"].ctypes.data for row in (0, 1)]
        assert table[:] == table.to_dict() == pickle.loads(pickle.dumps(table))[:] == expected
        assert table.map(dict, num_proc=2)[:] == expected
        table.save_to_disk(tmp_path / "saved")
        assert datasets.load_from_disk(tmp_path / "saved")[:] == expected
        assert {"input_ids": list(map(list, frame["input_ids"])), "title": list(frame["title"])} == expected
        fingerprints.add(table._fingerprint)
    assert len(fingerprints) == 5
    assert data.select([]).to_datasets()[:] == {"input_ids": [], "title": []}


def test_a_view_leaves_no_warning_at_exit(built):
    code = f"import tokenmill; data = tokenmill.open({str(built / 'pairs')!r}).shuffle().to_datasets()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "leaked" not in done.stderr


def test_a_view_checks_its_own_rows(build):
    folder = build(documents(6000)).path
    with open(folder / "input_ids.bin", "r+b") as file:
        file.seek(-4, 2)
        file.write(b"\1\0\1\0")
    data = tokenmill.open(folder)
    assert data.select([2, 0]).to_datasets()["input_ids"] == [
        data[row]["input_ids"].tolist() for row in (2, 0)
    ]
    with pytest.raises(tokenmill.DatasetError, match=r"input_ids\.bin"):
        data.select([-1, 0]).to_datasets()


def test_weights_need_a_trainer_that_handles_them(built, tmp_path):
    records = [{"messages": chat("mill", "wheel")}]
    data = tokenmill.build(records, built / "tokenizer", tmp_path / "data", kind="chat", loss_scale=True)
    with pytest.raises(ValueError, match="would train without loss_scale"):
        data.to_datasets()
    assert data.to_datasets(handled="loss_scale")[0]["loss_scale"] == data[0]["loss_scale"].tolist()


def served_rows(trainer):
    rows = []
    for batch in trainer.get_train_dataloader():
        for ids, labels, mask in zip(
            batch["input_ids"], batch["labels"], batch["attention_mask"], strict=True
        ):
            rows.append((ids[mask == 1].tolist(), labels[mask == 1].tolist()))
    return sorted(rows)


@pytest.mark.parametrize("options", [{}, {"dataset_kwargs": {"skip_prepare_dataset": True}}])
def test_sft_trains_on_our_labels_and_cuts_nothing(options, built, make, tmp_path):
    records = [{"messages": chat("mill " * size, "wheel " * size)} for size in (2, 3, 700)]
    data = tokenmill.build(records, tokenizer=built / "tokenizer", kind="chat", output=tmp_path / "data")
    assert len(data[2]["input_ids"]) > 1024
    trainer = make(trl.SFTTrainer, trl.SFTConfig, data.to_datasets(), max_length=None, **options)
    assert served_rows(trainer) == sorted(zip(column(data.path), column(data.path, "labels"), strict=True))
    (batch,) = tokenmill.Loader(data, batch_size=3, length=None, format="torch")
    expected = trainer.model(**batch).loss.item()
    assert trainer.train().training_loss == pytest.approx(expected, rel=1e-4)


def test_sft_takes_text_and_can_pack_it(built, make):
    data = tokenmill.open(built / "text/train")
    rows = column(data.path)
    trainer = make(trl.SFTTrainer, trl.SFTConfig, data.to_datasets(), max_length=None)
    assert served_rows(trainer) == sorted(zip(rows, rows, strict=True))
    packing = make(trl.SFTTrainer, trl.SFTConfig, data.to_datasets(), max_length=512, packing=True)
    assert sorted(joined(packing.train_dataset["input_ids"])) == sorted(joined(rows))


def test_sft_takes_views(built, make):
    for view, _ in views_of(tokenmill.open(built / "chats/train")):
        rows = [(row["input_ids"].tolist(), row["labels"].tolist()) for row in view]
        trainer = make(trl.SFTTrainer, trl.SFTConfig, view.to_datasets(), max_length=None)
        assert served_rows(trainer) == sorted(rows)
        packing = make(trl.SFTTrainer, trl.SFTConfig, view.to_datasets(), max_length=512, packing=True)
        assert sorted(joined(packing.train_dataset["input_ids"])) == sorted(joined(view["input_ids"]))


@pytest.mark.parametrize(
    "options", [{"to": "datasets"}, {"to": "parquet", "layout": "packed", "length": 300}]
)
def test_sft_on_an_export_has_the_loss_of_the_rows_alone(options, built, make, tmp_path):
    names = {"datasets": datasets, "SFTConfig": dict}
    exec(lines_for(tokenmill.export(built / "chats", tmp_path / "out", **options), "TRL"), names)
    trainer = make(
        trl.SFTTrainer, trl.SFTConfig, names["data"], per_device_train_batch_size=100, **names["args"]
    )
    (batch,) = tokenmill.Loader(built / "chats/train", batch_size=100, length=None, format="torch")
    expected = trainer.model(**batch).loss.item()
    assert trainer.train().training_loss == pytest.approx(expected, rel=1e-4)


def assert_same_training(ours, theirs):
    columns = ours.train_dataset.column_names
    assert ours.train_dataset.to_dict() == theirs.train_dataset.select_columns(columns).to_dict()
    loss = ours.train().training_loss
    assert loss == theirs.train().training_loss
    # What a model gives against itself, whatever the data.
    assert loss not in (pytest.approx(math.log(2), abs=1e-5), pytest.approx(0.5, abs=1e-5))


OPTIONS = [{}, {"max_length": 50}, {"precompute_ref_log_probs": True}]


@pytest.mark.parametrize("options", OPTIONS)
def test_dpo_has_trls_own_loss(options, built, make):
    theirs = make(trl.DPOTrainer, trl.DPOConfig, datasets.Dataset.from_list(preferences(12)), **options)
    ours = make(DPOTrainer, trl.DPOConfig, tokenmill.open(built / "pairs"), **options)
    assert_same_training(ours, theirs)
    raw = datasets.Dataset.from_list(preferences(12))
    losses = [
        each.evaluate(data)["eval_loss"]
        for each, data in [(ours, tokenmill.open(built / "pairs")), (ours, raw), (theirs, raw)]
    ]
    assert len(set(losses)) == 1


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("name", "records"), [("unpaired", judgements(12)), ("pairs", preferences(12))])
def test_kto_has_trls_own_loss(name, records, options, built, make):
    theirs = make(trl.KTOTrainer, trl.KTOConfig, datasets.Dataset.from_list(records), **options)
    assert_same_training(make(KTOTrainer, trl.KTOConfig, tokenmill.open(built / name), **options), theirs)


@pytest.mark.parametrize(
    ("name", "kind", "config"),
    [("pairs", DPOTrainer, trl.DPOConfig), ("unpaired", KTOTrainer, trl.KTOConfig)],
)
@pytest.mark.parametrize("to", ["datasets", "parquet"])
def test_exports_of_preferences_train_alike(to, name, kind, config, built, make, tmp_path):
    lines = lines_for(tokenmill.export(built / name, tmp_path / "out", to=to), "TRL").splitlines()
    exec(lines[0], names := {"datasets": datasets})
    assert kind.__name__ in lines[1]
    assert_same_training(make(kind, config, names["data"]), make(kind, config, tokenmill.open(built / name)))


@pytest.mark.parametrize(
    ("name", "records", "ours", "theirs", "config"),
    [
        ("pairs", preferences(12), DPOTrainer, trl.DPOTrainer, trl.DPOConfig),
        ("pairs", preferences(12), KTOTrainer, trl.KTOTrainer, trl.KTOConfig),
        ("unpaired", judgements(12), KTOTrainer, trl.KTOTrainer, trl.KTOConfig),
    ],
)
def test_a_view_trains_as_its_raw_records_do(name, records, ours, theirs, config, built, make):
    for view, rows in views_of(tokenmill.open(built / name)):
        raw = datasets.Dataset.from_list([records[row] for row in rows])
        assert_same_training(make(ours, config, view), make(theirs, config, raw))


def test_a_question_between_answers_is_not_trained(built, make, tmp_path):
    record = {
        "chosen": chat("mill", "yes", "water", "stone"),
        "rejected": chat("mill", "no", "grain", "wheel"),
    }
    data = tokenmill.build(
        [record], tokenizer=built / "tokenizer", kind="chat", pairs=True, output=tmp_path / "data"
    )
    (batch,) = make(DPOTrainer, trl.DPOConfig, data).get_train_dataloader()
    trained = [
        data.tokenizer.decode(ids[mask == 1])
        for ids, mask in zip(batch["input_ids"], batch["completion_mask"], strict=True)
    ]
    assert trained == ["yes<|im_end|>stone<|im_end|>\n", "no<|im_end|>wheel<|im_end|>\n"]
    assert (
        batch["input_ids"][0][batch["attention_mask"][0] == 1].tolist()
        == data[0]["chosen_input_ids"].tolist()
    )


@pytest.mark.parametrize(
    "rest", [chat("water"), [*chat("water"), {"role": "assistant", "content": "stone", "weight": 0}]]
)
@pytest.mark.parametrize(("kind", "config"), [(DPOTrainer, trl.DPOConfig), (KTOTrainer, trl.KTOConfig)])
def test_untrained_turns_at_the_end_stay_untrained(kind, config, rest, built, make, tmp_path):
    record = {"chosen": chat("mill", "yes") + rest, "rejected": chat("mill", "no") + rest}
    data = tokenmill.build(
        [record], tokenizer=built / "tokenizer", kind="chat", pairs=True, output=tmp_path / "data"
    )
    (batch,) = make(kind, config, data).get_train_dataloader()
    rows = list(zip(batch["input_ids"], batch["completion_mask"], strict=True))
    assert all("water" in data.tokenizer.decode(ids) for ids, _ in rows)
    assert {data.tokenizer.decode(ids[mask == 1]) for ids, mask in rows} == {"yes<|im_end|>", "no<|im_end|>"}


def test_what_trl_would_get_wrong_is_refused(built, make, tmp_path):
    def build(records, **options):
        return tokenmill.build(
            records,
            tokenizer=built / "tokenizer",
            kind="chat",
            pairs=True,
            output=tmp_path / "data",
            **options,
        )

    long = build([{"prompt": "mill " * 1100, "chosen": "yes", "rejected": "no"}])
    with pytest.raises(ValueError, match="Pass max_length=None"):
        make(DPOTrainer, trl.DPOConfig, long)
    assert len(make(DPOTrainer, trl.DPOConfig, long, max_length=None).train_dataset) == 1
    with pytest.raises(ValueError, match="loss_scale"):
        make(DPOTrainer, trl.DPOConfig, build(preferences(2), loss_scale=True))
    for kind, config, flag in [
        (DPOTrainer, trl.DPOConfig, "--pairs"),
        (KTOTrainer, trl.KTOConfig, "--unpaired"),
    ]:
        with pytest.raises(ValueError, match=flag):
            make(kind, config, tokenmill.open(built / "chats/train"))


def test_another_models_ids_are_refused(built, make, tmp_path):
    folder = shutil.copytree(built / "tokenizer", tmp_path / "other")
    described = json.loads((folder / "tokenizer.json").read_text())
    vocab = described["model"]["vocab"]
    vocab["a"], vocab["b"] = vocab["b"], vocab["a"]
    (folder / "tokenizer.json").write_text(json.dumps(described))
    other = tokenmill.build(preferences(4), folder, tmp_path / "data", kind="chat", pairs=True)
    for kind, config in [(DPOTrainer, trl.DPOConfig), (KTOTrainer, trl.KTOConfig)]:
        with pytest.raises(ValueError, match="Build the dataset with this model's tokenizer"):
            make(kind, config, other)


def test_an_unknown_trl_is_refused(monkeypatch):
    monkeypatch.setattr(sys.modules["trl"], "__version__", "1.21.0")
    monkeypatch.delitem(sys.modules, "tokenmill.trl")
    with pytest.raises(ImportError, match=r"works with TRL 1\.20, but this is 1\.21\.0"):
        importlib.import_module("tokenmill.trl")
