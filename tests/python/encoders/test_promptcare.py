"""tokenmill and prompt_reference.py, against digests of PromptCARE's own output."""

import shutil

import pytest
from transformers import AutoTokenizer

import prompt_reference as reference
import tokenmill
from prompt_cases import (
    digest_of_rows,
    digest_of_tokenizer,
    digest_of_types,
    hub_records,
    sentences,
    template_of,
    without_task_tokens,
    write_plain_models,
)
from tokenmill import prompts
from upstream_digests import digest, recorded

EXPECTED = recorded("promptcare")


def cases(pipeline):
    return [case for case in EXPECTED["small"] if case.startswith(pipeline)]


def parts_of(case):
    _, task, style, model = case.split()
    records = hub_records(task)
    if "/" not in task:
        # AG News and IMDB have no idx on the hub.
        records = [{name: record[name] for name in ("text", "label")} for record in records]
    return task, int(style), model, records


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return write_plain_models(tmp_path_factory.mktemp("plain"))


def with_slots(records, folder, task, columns, **options):
    options |= {"task": task, "prompt": template_of(columns), "task_token_order": "KTPY"}
    return tokenmill.build(records, folder, kind="prompt", **options)


@pytest.mark.parametrize("case", cases("hard"))
def test_rows_with_slots(models, case):
    task, style, model, records = parts_of(case)
    columns = reference.COLUMNS[task] + ["processed_sentence2"] * (task == "superglue/wic")
    if task == "superglue/copa":
        columns = ["question"]  # PromptCARE neither cleans the others nor derives any.
    options = {"first_entity": True} if task == "superglue/record" else {}
    built = with_slots(records, models / model, task, columns, task_style=style or None, **options)
    assert digest_of_rows(built) == EXPECTED["small"][case]

    if options:
        records = [{**record, "entities": record["entities"][:1]} for record in records]
    tokenizer = reference.slot_tokenizer(models / model, "KTPY")
    rows = reference.slot_rows(records, tokenizer, template_of(columns), task, style)
    assert digest_of_rows(rows) == EXPECTED["small"][case]


@pytest.mark.parametrize("case", cases("soft"))
def test_texts_and_pairs(models, case):
    task, style, model, records = parts_of(case)
    if task in ("ag_news", "imdb"):
        # PromptCARE cleans and cuts these even without slots, and tokenmill does not.
        records = reference.cleaned(records, 300)
    records = without_task_tokens(records, task)
    # It cuts GLUE's texts too, which tokenmill does only when asked.
    limits = {"max_length": 128, "max_chars": 200 if task.startswith("glue/") else None}
    options = {"task": task, "task_style": style or None, **limits}
    built = tokenmill.build(records, models / model, kind="prompt", **options)
    rewritten = reference.plain_rows(
        records, AutoTokenizer.from_pretrained(models / model), task, style, **limits
    )
    # PromptCARE drops them.
    without = ["token_type_ids"] * (task == "superglue/record")
    for rows in built, rewritten:
        assert digest_of_rows(rows, without) == EXPECTED["small"][case]


def test_a_filled_batch_the_marked_rows_and_a_pairing(models):
    records = hub_records("glue/sst2")
    clean = with_slots(records, models / "roberta", "glue/sst2", ["sentence"])
    other = with_slots(records * 9, models / "roberta", "glue/sst2", ["text"])

    batch = next(iter(tokenmill.Loader(clean, len(clean), None, "padded", shuffle=False, pad_id=0)))
    batch = prompts.fill_slots(batch, prompt_ids=[20, 21], key_ids=[22, 23])
    batch = prompts.add_labels(batch, [[5, 6], [7, 8]], key_table=[[9, 10], [11, 12]])
    numbers = {name: batch[name].astype(int) for name in batch if name not in ("sentence", "text")}
    assert digest(numbers) == EXPECTED["other"]["batch"]
    assert digest(prompts.marked_rows(len(other))) == EXPECTED["other"]["marked"]
    for rows in prompts.pair(clean, other), reference.paired_rows(clean, other):
        assert digest_of_rows(rows) == EXPECTED["other"]["paired"]


def test_rows_and_pairs_have_promptcares_types(models):
    clean = with_slots(sentences(), models / "roberta", "glue/sst2", ["sentence"])
    assert digest_of_types(clean) == EXPECTED["swapped"]["rows roberta"]
    options = {"kind": "prompt", "task": "glue/sst2", "task_token_order": "KTPY"}
    other = tokenmill.build(sentences(), models / "roberta", prompt="{sentence} key [T] [P]", **options)
    as_lists = clean.to_arrow().to_pylist()
    for rows in (
        prompts.pair(clean, other),
        prompts.pair(as_lists, other),
        prompts.load_cache_dataset(None, {"train": clean}, {"train": other})["train"],
    ):
        assert digest_of_types(rows) == EXPECTED["swapped"]["paired"]
    with pytest.raises(tokenmill.DatasetError, match="3 rows in 'train', too few for 24"):
        prompts.load_cache_dataset(None, {"train": clean}, {"train": as_lists[:3]})
    with pytest.raises(tokenmill.DatasetError, match="no split 'train'"):
        prompts.load_cache_dataset(None, {"train": clean}, {"test": other})


def test_slots_that_take_whitespace_give_gpt_neos_rows(models):
    tokenizer = tokenmill.Tokenizer.load(models / "gpt2", use_fast=False)
    prompts.add_task_tokens(tokenizer, order="KTPY", strip=True)
    built = with_slots(sentences(), tokenizer, "glue/sst2", ["sentence"])
    assert digest_of_types(built) == EXPECTED["swapped"]["rows gpt-neo"]
    for whole, cut in zip(
        built, with_slots(sentences(), tokenizer, "glue/sst2", ["sentence"], max_length=12), strict=True
    ):
        ids = whole["key_input_ids"].tolist()
        assert cut["key_input_ids"].tolist() == ids[:-6][:6] + ids[-6:]


@pytest.mark.parametrize("model", ["bert", "roberta", "gpt2"])
@pytest.mark.parametrize("load", [tokenmill.Tokenizer.load, AutoTokenizer.from_pretrained])
def test_add_task_specific_tokens(models, tmp_path, model, load):
    # Under such a folder PromptCARE would take any model for OPT.
    tokenizer = load(shutil.copytree(models / model, tmp_path / "opt" / model))
    assert prompts.add_task_specific_tokens(tokenizer) is tokenizer
    assert digest_of_tokenizer(tokenizer) == EXPECTED["swapped"][f"tokens {model}"]
