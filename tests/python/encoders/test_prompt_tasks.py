"""The presets of --task, against the plain transformers reference."""

import json

import pytest
from transformers import AutoTokenizer

import prompt_reference as reference
import tokenmill
from prompt_cases import hub_records


@pytest.fixture
def rows(prompt_models):
    def build(records, task, **options):
        return tokenmill.build(records, prompt_models["roberta"], kind="prompt", task=task, **options)

    return build


@pytest.mark.parametrize(
    ("task", "style"),
    [*((task, None) for task in reference.COLUMNS), ("superglue/wic", 1), ("superglue/wsc", 1)],
)
def test_every_task_with_and_without_slots(rows, prompt_models, task, style):
    folder, records = prompt_models["roberta"], hub_records(task)
    expected = reference.plain_rows(records, AutoTokenizer.from_pretrained(folder), task, style or 0)
    reference.assert_rows(rows(records, task, task_style=style), expected)
    template = (
        " ".join(f"{{{name}}}" for name in reference.COLUMNS[task]).replace("choice", "choice2")
        + " [K] [T] [P]"
    )
    expected = reference.slot_rows(records, reference.slot_tokenizer(folder), template, task, style or 0)
    reference.assert_rows(rows(records, task, task_style=style, prompt=template), expected)


PASSAGE = {
    "passage": {
        "text": "Zoë met Al.\n@highlight\nAl left",
        "entities": [{"start": 0, "end": 2}, {"start": 8, "end": 9}, {"start": 23, "end": 24}],
    },
    "qas": [
        {"query": "@placeholder left.", "answers": [{"text": "Al"}, {"text": "Al"}], "idx": 4},
        {"query": "Who is @placeholder?", "idx": 5},
    ],
    "idx": 2,
}


@pytest.mark.parametrize(
    "records", [[PASSAGE], reference.hub_layout_of_record(PASSAGE)], ids=["original", "hub"]
)
def test_record_has_a_row_for_each_entity(rows, records):
    built = rows(records, "superglue/record", prompt="{passage} {question} [P]")
    assert [
        (row["entity"], row["label"], row["question_id"], row["idx"], row["answers"]) for row in built
    ] == [
        ("Al", 1, 4, 4, ["Al"]),
        ("Zoë", 0, 4, 4, ["Al"]),
        ("Al", 0, 5, 5, []),
        ("Zoë", 0, 5, 5, []),
    ]
    assert built[1]["text"] == "Zoë met Al.\n- Al left Zoë left. [P]"
    assert built[3]["index"] == {"passage": 2, "query": 5}
    assert [row["entity"] for row in rows(records, "superglue/record", first_entity=True)] == ["Al", "Al"]


def test_a_record_without_entities_is_counted_and_a_broken_one_leaves_no_row(rows):
    empty = {**PASSAGE, "passage": {"text": "x", "entities": []}}
    outside = {**PASSAGE, "passage": {"text": "x", "entities": [{"start": 0, "end": 1}]}}
    half = {**PASSAGE, "qas": [PASSAGE["qas"][0], {"query": 3}]}
    built = rows([empty, outside, half, PASSAGE], "superglue/record", bad_records="skip")
    assert len(built) == 4
    assert built.manifest["records"]["dropped"] == {"no_candidates": 1, "bad_span": 1, "wrong_type": 1}


def test_original_layouts(rows):
    answers = [{"text": "Yes", "idx": 7, "label": 1}, {"text": "No", "idx": 8}]
    passage = {
        "idx": 0,
        "passage": {"text": "P.", "questions": [{"question": "Q?", "idx": 3, "answers": answers}]},
    }
    multirc = rows([passage], "superglue/multirc", prompt="{paragraph} {question_answer} [P]")
    assert [(row["text"], row["label"], row["idx"], row["question_id"]) for row in multirc] == [
        ("P. Q? Yes [P]", 1, 7, 3),
        ("P. Q? No [P]", -1, 8, 3),
    ]
    target = {"span1_text": "Al", "span2_text": "he", "span2_index": 2}
    wsc = [{"text": "Al said he left", "target": target, "label": True}]
    assert rows(wsc, "superglue/wsc")[0]["span2_word_text"] == "he: Al said he left"
    assert rows(wsc, "superglue/wsc", task_style=1)[0]["span2_word_text"] == "Al said *he* left"
    with pytest.raises(tokenmill.DataError, match="span2_index is 2, but the text has 1 word"):
        rows([{**wsc[0], "text": "Al"}], "superglue/wsc", task_style=1)
    pair = {"sentence1": "a", "sentence2": "b", "label": "entailment"}
    assert [rows([pair], task)[0]["label"] for task in ("glue/rte", "glue/wnli")] == [0, 1]
    assert rows([{"question": "q", "passage": "p", "answer": True}], "superglue/boolq")[0]["label"] == 1


def test_the_wic_question_is_a_parameter(rows):
    record = {"word": "run", "sentence1": "A.", "sentence2": "B."}
    assert rows([record], "superglue/wic", wic_question="{word}?")[0]["processed_sentence1"] == "A. B. run?"


def test_cased_bert_gets_style_one_by_its_name(prompt_models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bert-base-cased").symlink_to(prompt_models["bert"])
    (tmp_path / "wic.jsonl").write_text(json.dumps({"word": "run", "sentence1": "A.", "sentence2": "B."}))
    options = {"kind": "prompt", "task": "superglue/wic", "prompt": "{processed_sentence1} [P]"}
    assert tokenmill.build("wic.jsonl", "bert-base-cased", **options)[0]["text"] == "run: A. [P]"
    assert tokenmill.build("wic.jsonl", prompt_models["bert"], **options)[0]["text"].startswith("A. B. ")


def test_a_glue_text_without_slots_stays_whole(rows):
    premise = "The mill turns. " * 14 + "Then it stops."
    built = rows([{"sentence1": premise, "sentence2": "It stops.", "label": 0}], "glue/rte")
    assert premise in built.decode(0)
