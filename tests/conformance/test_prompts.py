"""Prompts on real rows and the real tokenizers, with torch and `datasets`."""

import csv
import json

import datasets
import pytest
import torch
from transformers import AutoTokenizer

import prompt_reference as reference
import tokenmill
from prompt_cases import digest_of_rows, template_of
from tokenmill import prompts
from upstream_digests import recorded

FILES = [
    ("sst2-validation.jsonl", "glue/sst2"),
    ("rte-validation.jsonl", "glue/rte"),
    ("qnli-dev.tsv", "glue/qnli"),
    ("boolq-validation.jsonl", "superglue/boolq"),
    ("fewglue/BoolQ-train.jsonl", "superglue/boolq"),
    ("fewglue/RTE-train.jsonl", "superglue/rte"),
    ("fewglue/ReCoRD-train.jsonl", "superglue/record"),
    ("fewglue/ReCoRD-dev32.jsonl", "superglue/record"),
]
TEMPLATE = "{sentence} [K] [K] [T] [T] [P]"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path))


def hub_records(file):
    with file.open(encoding="utf-8", newline="") as lines:
        tabs = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        records = list(tabs if file.suffix == ".tsv" else map(json.loads, lines))
    if "ReCoRD" in file.name:
        return [row for record in records for row in reference.hub_layout_of_record(record)]
    classes = {"entailment": 0, "not_entailment": 1}
    labels = (record.get("label", record.get("answer")) for record in records)
    return [
        {**record, "label": classes.get(label, label)} for record, label in zip(records, labels, strict=True)
    ]


@pytest.mark.parametrize("model", ["bert", "bert-cased", "roberta", "gpt2"])
def test_real_rows(data, tokenizer_folder, model):
    folder = tokenizer_folder(model)
    ours, plain, slotted = (
        load(folder)
        for load in (tokenmill.Tokenizer.load, AutoTokenizer.from_pretrained, reference.slot_tokenizer)
    )
    for name, task in FILES:
        file = data / "glue" / name
        records = hub_records(file)
        template = template_of(reference.COLUMNS[task])
        built = tokenmill.build(file, ours, kind="prompt", task=task, prompt=template)
        reference.assert_rows(built, reference.slot_rows(records, slotted, template, task))
        for limit in (None, 63):
            built = tokenmill.build(file, ours, kind="prompt", task=task, max_length=limit)
            reference.assert_rows(built, reference.plain_rows(records, plain, task, max_length=limit))


@pytest.mark.parametrize("case", recorded("promptcare")["real"])
def test_real_rows_are_those_that_promptcare_gave(data, tokenizer_folder, case):
    pipeline, name, model = case.split()
    task = dict(FILES)[name]
    options, without = {"max_length": 128}, ["token_type_ids"] * (task == "superglue/record")
    if pipeline == "hard":
        options, without = {"prompt": template_of(reference.COLUMNS[task]), "task_token_order": "KTPY"}, []
        options["first_entity"] = task == "superglue/record"
    built = tokenmill.build(
        data / "glue" / name, tokenizer_folder(model), kind="prompt", task=task, **options
    )
    assert digest_of_rows(built, without) == recorded("promptcare")["real"][case]


@pytest.mark.parametrize("model", ["llama2", "t5", "xlmr", "opt", "qwen3"])
def test_other_families(data, tokenizer_folder, model):
    folder, file = tokenizer_folder(model), data / "glue/rte-validation.jsonl"
    template = "{sentence1}[K] [T]{sentence2} [P] [T]so"
    tokenizer = prompts.add_task_tokens(AutoTokenizer.from_pretrained(folder))
    built = tokenmill.build(file, folder, kind="prompt", task="glue/rte", prompt=template, prefix_space=False)
    reference.assert_rows(built, reference.slot_rows(hub_records(file), tokenizer, template, "glue/rte"))


def test_tokenized_datasets_objects(data, tokenizer_folder):
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_folder("roberta"))
    rows = datasets.Dataset.from_list(hub_records(data / "glue/sst2-validation.jsonl"))
    splits = datasets.DatasetDict(train=rows.shuffle(seed=1), test=rows.select(range(50)))
    clean = splits.map(lambda batch: tokenizer(batch["sentence"]), batched=True).shuffle(seed=2)
    other = splits.map(lambda row: tokenizer("key " + row["sentence"], padding="max_length", max_length=40))
    paired = prompts.pair(clean.with_format("torch", columns=["input_ids"]), other)
    assert list(paired) == ["train", "test"]
    for name, split in paired.items():
        reference.assert_rows(split, reference.paired_rows(list(clean[name]), list(other[name])))
    assert prompts.pair(clean, other)["train"].path == paired["train"].path
    built = tokenmill.build(rows, tokenizer_folder("roberta"), kind="prompt", prompt=TEMPLATE)
    slotted = reference.slot_tokenizer(tokenizer_folder("roberta"))
    reference.assert_rows(built, reference.slot_rows(rows, slotted, TEMPLATE))


def test_batches_of_tensors(data, tokenizer_folder):
    file = data / "glue/sst2-validation.jsonl"
    built = tokenmill.build(file, tokenizer_folder("gpt2"), kind="prompt", prompt=TEMPLATE)
    arrays, tensors = (
        next(iter(tokenmill.Loader(built, 8, None, "padded", format=form))) for form in ("numpy", "torch")
    )
    table = {"no": [1, 2], "yes": [3, 4]}
    expected = prompts.add_labels(prompts.fill_slots(arrays, prompt_ids=[5, 6], key_ids=[7, 8]), table)
    found = prompts.add_labels(
        prompts.fill_slots(tensors, prompt_ids=torch.tensor([[5, 6]]), key_ids=[7, 8]), table
    )
    for name in ("input_ids", "key_input_ids", "labels", "key_labels"):
        assert torch.equal(found[name], torch.from_numpy(expected[name]))
    assert tensors["input_ids"].max() > 50_256 >= found["key_input_ids"].max()
