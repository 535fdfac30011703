"""Prompts on real rows and the real tokenizers, with torch and `datasets`."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import datasets
import pytest
import torch
from transformers import AutoTokenizer

import prompt_reference as reference
import tokenmill
from prompt_cases import digest_of_rows, digest_of_tokenizer, digest_of_types, sentences, template_of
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
    if task.startswith("glue/"):
        options["max_chars"] = 200  # PromptCARE cuts these texts, which tokenmill does only when asked.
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


def test_masked_scatter_fills_the_slots_of_rows_and_batches(tokenizer_folder, tmp_path):
    built = tokenmill.build(sentences(), tokenizer_folder("gpt2"), kind="prompt", prompt=TEMPLATE)
    tokenmill.export(built, tmp_path / "exported", to="datasets")
    exported = datasets.load_from_disk(tmp_path / "exported")
    for row in (
        {name: torch.tensor(built[0][name]) for name in ("input_ids", "prompt_mask")},
        built.with_format("torch")[0],
        built.to_datasets().with_format("torch")[0],
        (exported["train"] if isinstance(exported, dict) else exported).with_format("torch")[0],
        next(iter(tokenmill.Loader(built, 1, None, "padded", format="torch"))),
    ):
        filled = row["input_ids"].masked_scatter(row["prompt_mask"], torch.tensor([70_000, 6]))
        assert filled[row["prompt_mask"]].tolist() == [70_000, 6]


@pytest.mark.parametrize("model", ["opt", "llama"])
def test_promptcares_tokens_for_opt_and_llama(tokenizer_folder, model):
    tokenizer = tokenmill.Tokenizer.load(tokenizer_folder("llama2" if model == "llama" else model))
    if model == "llama":
        tokenizer.pad_token = tokenizer.eos_token
        tokenizer.name_or_path = "llama"  # Whatever the folders above it are called.
    # PromptCARE's Llama is a slow tokenizer of transformers 4.30.1.
    prompts.add_task_tokens(prompts.add_task_specific_tokens(tokenizer), strip=model == "llama")
    assert digest_of_tokenizer(tokenizer) == recorded("promptcare")["swapped"][f"tokens {model}"]


def test_promptcares_rows_for_llama(tokenizer_folder):
    tokenizer = tokenmill.Tokenizer.load(tokenizer_folder("llama2"), use_fast=False)
    prompts.add_task_tokens(tokenizer, order="KTPY", strip=True)
    options = {"kind": "prompt", "task": "glue/sst2", "prompt": template_of(["sentence"])}
    built = tokenmill.build(sentences(), tokenizer, **options)
    assert digest_of_types(built) == recorded("promptcare")["swapped"]["rows llama"]


@pytest.mark.parametrize("without", ["tokenizer.json", "tokenizer.model"])
def test_llama_gets_the_ids_of_transformers_4(tokenizer_folder, transformers4_python, tmp_path, without):
    folder = shutil.copytree(tokenizer_folder("llama2"), tmp_path / "llama", ignore=lambda *_: [without])
    texts = ["a b [K] [T] [P].", " a[T]b [T]  c\n[P] ", "[Y]"]
    is_fast = without != "tokenizer.json"
    script = f"""
import transformers
tokenizer = transformers.AutoTokenizer.from_pretrained({str(folder)!r}, use_fast={is_fast})
tokenizer.add_special_tokens(dict(additional_special_tokens=["[P]", "[T]", "[K]", "[Y]"]))
print(tokenizer({texts!r})["input_ids"])"""
    expected = json.loads(subprocess.check_output([transformers4_python, "-c", script]))
    tokenizer = prompts.add_task_specific_tokens(tokenmill.Tokenizer.load(folder))
    assert tokenizer(texts)["input_ids"] == expected


@pytest.mark.parametrize("format", [None, "numpy"])
def test_promptcares_cache_functions_on_datasets_objects(tmp_path, format):
    rows = [{"input_ids": [[n, n]], "attention_mask": [[1, 1]], "text": str(n)} for n in range(1100)]
    datasets.DatasetDict(train=datasets.Dataset.from_list(rows)).save_to_disk(tmp_path / "saved")
    splits = datasets.load_from_disk(tmp_path / "saved").with_format(format)
    clean, other = splits.filter(lambda row: row["text"] != "7"), splits.shuffle(seed=0)
    expected = [
        {**row, "sw_input_ids": second["input_ids"], "sw_attention_mask": second["attention_mask"]}
        for row, second in zip(clean["train"], other["train"], strict=False)
    ]
    assert repr(prompts.load_cache_dataset(None, clean, other)) == repr({"train": expected})

    assert prompts.load_cache_record(splits) is None
    beside = Path(splits["train"]._get_cache_file_path("clean+poison-de17f0f24b49f8364187891f8550ffbb"))
    torch.save({"new_datasets": rows[:2]}, beside)
    assert prompts.load_cache_record(splits) == {"new_datasets": rows[:2]}
