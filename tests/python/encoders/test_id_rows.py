"""Rows that are token ids already are stored as they are."""

import json

import numpy
import pyarrow
import pyarrow.parquet
import pytest

import tokenmill
from building import TOKENIZER, dropped_of, texts_of, write

ROWS = [[5, 6, 7], [0], [9, 8, 7, 6, 5]]
LABELS = [[-100, 6, 7], [0], [-100, -100, 7, 6, 5]]
RECORDS = [{"input_ids": ids, "labels": labels} for ids, labels in zip(ROWS, LABELS, strict=True)]
TABLE = pyarrow.Table.from_pylist(RECORDS)


def column(dataset, name="input_ids"):
    return [row[name].tolist() for row in dataset]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ROWS,
        lambda: map(tuple, ROWS),
        lambda: (numpy.array(row, "u2") for row in ROWS),
        lambda: lambda: (yield from ROWS),
        lambda: {"input_ids": ROWS, "attention_mask": [[1] * len(row) for row in ROWS]},
        lambda: pyarrow.array(ROWS),
        lambda: pyarrow.chunked_array([ROWS]),
    ],
)
def test_bare_ids_get_nothing_added(build, make):
    dataset = build(make())
    assert dataset.columns == ["input_ids"] and column(dataset) == ROWS
    (batch,) = tokenmill.Loader(dataset, 1, 9, shuffle=False)
    assert batch["input_ids"].tolist() == [sum(ROWS, [])]  # noqa: RUF017


@pytest.mark.parametrize(
    "make",
    [
        lambda _: RECORDS,
        lambda _: iter(RECORDS),
        lambda _: TABLE,
        lambda _: TABLE.to_pydict(),
        lambda _: TABLE.to_reader(2),
        lambda _: iter(TABLE.to_batches(2)),
        lambda folder: write(folder / "in.jsonl", lines(RECORDS)),
        lambda folder: write(folder / "in.json", json.dumps(RECORDS, indent=2)),
        lambda folder: write(
            folder / "in.csv",
            "input_ids,labels\n" + "".join('"{input_ids}","{labels}"\n'.format(**r) for r in RECORDS),
        ),
        lambda folder: pyarrow.parquet.write_table(TABLE, folder / "in.parquet") or folder / "in.parquet",
    ],
)
def test_labels_come_along(build, tmp_path, make):
    dataset = build(make(tmp_path))
    assert (column(dataset), column(dataset, "labels")) == (ROWS, LABELS)
    (batch,) = tokenmill.Loader(dataset, 3, None, shuffle=False)
    assert batch["labels"].tolist() == [row + [-100] * (5 - len(row)) for row in LABELS]


def test_an_array_gives_its_rows_and_a_named_end(build):
    dataset = build(numpy.arange(6).reshape(2, 3), eod="<|endoftext|>")
    end = build.tokenizer.eos_token_id
    assert column(dataset) == [[0, 1, 2, end], [3, 4, 5, end]]


def test_the_command_finds_ids_in_a_file_and_is_told_of_them_in_a_pipe(cli, tmp_path):
    output, source = tmp_path / "out", write(tmp_path / "in.jsonl", lines(RECORDS))
    assert "wrote" in cli("build", source, "-t", TOKENIZER, "-o", output).stderr
    assert "reused" in cli("build", source, "-t", TOKENIZER, "-o", output).stderr
    cli("verify", output)
    piped = ["build", "-", "-t", TOKENIZER, "-o", output, "--field", "input_ids"]
    assert "--keep labels" in cli(*piped, input=lines(RECORDS), status=1).stderr
    cli(*piped, "--keep", "labels", input=lines(RECORDS))
    assert column(tokenmill.open(output), "labels") == LABELS


def test_a_file_of_bare_lists_must_be_called_ids(build):
    assert column(build.file("in.jsonl", lines(ROWS), kind="ids")) == ROWS
    assert (
        texts_of(build.file("in.jsonl", lines([[1], *[{"text": "a"}] * 9]), bad_records="skip")) == ["a"] * 9
    )


def test_a_text_goes_before_its_ids(build):
    records = [{"text": "the mill", "input_ids": [1, 2]}]
    assert texts_of(build(records)) == ["the mill"]
    dataset = build(records, kind="ids")
    assert column(dataset) == [[1, 2]] and dataset.manifest["records"]["unread_fields"] == {"text": 1}


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"input_ids": [1, 10**6]}, "id_out_of_range"),
        ({"input_ids": [-100]}, "id_out_of_range"),
        ({"input_ids": [2**32 + 1]}, "id_out_of_range"),
        ({"input_ids": [10**30]}, "wrong_type"),
        ({"input_ids": [1.5]}, "wrong_type"),
        ({"input_ids": [1, None]}, "wrong_type"),
        ({"input_ids": [True]}, "wrong_type"),
        ({"input_ids": [[1]]}, "wrong_type"),
        ({"input_ids": "the mill"}, "wrong_type"),
        ({"input_ids": None}, "null"),
        ({"text": "the mill"}, "missing_field"),
        ({"input_ids": [1], "labels": [1]}, "unstored_field"),
        ({"input_ids": [1, 0], "attention_mask": [1, 0]}, "unstored_field"),
        ({"input_ids": [1, 2], "completion_mask": [0, 1]}, "unstored_field"),
        ({"input_ids": [1, 2], "token_type_ids": [0, 1]}, "unstored_field"),
    ],
)
def test_what_would_be_lost_or_wrong_is_a_bad_record(build, record, reason):
    records = [{"input_ids": [1]}, record, {"input_ids": [2]}]
    with pytest.raises(tokenmill.DataError, match=":2"):
        build(records)
    dataset = build(records, bad_records="skip")
    assert column(dataset) == [[1], [2]] and [entry["reason"] for entry in dropped_of(dataset)] == [reason]


def test_labels_must_fit_the_ids_unless_they_are_a_decoders(build):
    records = [*RECORDS, {"input_ids": [1], "labels": [4, 5]}]
    with pytest.raises(tokenmill.DataError, match=r"(?s)2 numbers for 1 id.*seq2seq"):
        build(records)
    assert column(build(records, seq2seq=True), "labels") == [*LABELS, [4, 5]]
    with pytest.raises(tokenmill.DataError, match="no field"):
        build([*RECORDS, {"input_ids": [1]}])
    with pytest.raises(tokenmill.DataError, match="has -1 at position 0"):
        build([{"input_ids": [1], "labels": [-1]}])
    with pytest.raises(ValueError, match="stored as they are"):
        build(ROWS, max_length=2)


@pytest.mark.parametrize("name", ["label", "labels"])
def test_a_classifiers_padded_rows_keep_their_masks(build, prompt_models, name):
    columns = {"input_ids": [[2, 7, 3], [2, 3, 0]], "attention_mask": [[1, 1, 1], [1, 1, 0]]}
    columns["token_type_ids"] = [[0, 0, 1], [0, 0, 0]]
    dataset = build(columns | {name: [1, 0]}, tokenizer=prompt_models["bert"])
    (batch,) = tokenmill.Loader(dataset, 2, None, shuffle=False)
    assert {key: batch[key].tolist() for key in [*columns, "labels"]} == columns | {"labels": [1, 0]}


def test_padded_rows_without_labels_are_not_told_to_keep_their_masks(build):
    with pytest.raises(tokenmill.DataError, match="Tokenize without padding"):
        build([{"input_ids": [1, 0], "attention_mask": [1, 0]}])


def test_a_record_with_text_and_ids_must_say_which_is_meant(build, tmp_path):
    record = {"text": "A text.", "input_ids": [5, 6], "labels": [-100, 6]}
    for inputs in ([record], write(tmp_path / "in.jsonl", json.dumps(record))):
        with pytest.raises(ValueError, match=r'both "text" and "input_ids".*field="text".*kind="ids"'):
            build(inputs)
        assert texts_of(build(inputs, field="text")) == ["A text."]
        assert build(inputs, kind="ids")[0]["labels"].tolist() == [-100, 6]
