"""tokenmill and prompt_reference.py, against digests of PromptCARE's own output."""

import pytest
from transformers import AutoTokenizer

import prompt_reference as reference
import tokenmill
from prompt_cases import digest_of_rows, hub_records, template_of, without_task_tokens, write_plain_models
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
    options = {"task": task, "task_style": style or None, "max_length": 128}
    built = tokenmill.build(records, models / model, kind="prompt", **options)
    rewritten = reference.plain_rows(records, AutoTokenizer.from_pretrained(models / model), task, style, 128)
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
    numbers = {name: batch[name] for name in batch if name not in ("sentence", "text")}
    assert digest(numbers) == EXPECTED["other"]["batch"]
    assert digest(prompts.marked_rows(len(other))) == EXPECTED["other"]["marked"]
    for rows in prompts.pair(clean, other), reference.paired_rows(clean, other):
        assert digest_of_rows(rows) == EXPECTED["other"]["paired"]
