"""`Dataset.to_arrow()`. tests/conformance has `to_pandas()` and `to_datasets()`."""

import gc
import json

import numpy as np
import pyarrow as pa
import pytest

import tokenmill
from building import jsonl, many_texts, write
from exporting import views_of
from made_datasets import write_dataset, write_legacy_pair, write_pair, write_zero_pair

ROWS = [[1, 2, 3], [], [4], [5, 6]]


def checked(table):
    table.validate(full=True)
    return table


@pytest.mark.parametrize("cuts", [[], [1, 1, 3]])
def test_every_layout(cuts, tmp_path):
    columns = {
        "labels": [[-100, 2, 3], [], [4], [-100, 6]],
        "scores": [[0.5], [1.0, 2.0], [], []],
        "title": ["a", "", "é🙂", "d"],
        "number": np.arange(4, dtype="i2"),
        "box": np.arange(24, dtype="f4").reshape(4, 2, 3),
    }
    data = tokenmill.open(write_dataset(tmp_path, ROWS, cuts, **columns))
    table = checked(data.to_arrow())
    lists = {name: getattr(rows, "tolist", lambda rows=rows: rows)() for name, rows in columns.items()}
    assert table.to_pydict() == {"input_ids": ROWS, **lists}
    for view, rows in [*views_of(data), (data.select([]), []), (data.select([1, 1]), [1, 1])]:
        assert checked(view.to_arrow()).schema == table.schema
        assert view.to_arrow().to_pylist() == [table.to_pylist()[row] for row in rows]


@pytest.mark.parametrize("write_rows", [write_pair, write_legacy_pair])
@pytest.mark.parametrize("dtype", ["u2", "i4", "i8"])
@pytest.mark.parametrize("rows", [ROWS, [[], []], []])
def test_bare_pairs(write_rows, dtype, rows, tmp_path):
    table = checked(tokenmill.open(write_rows(tmp_path / "ids", rows, dtype)).to_arrow())
    assert table.to_pydict() == {"input_ids": rows}
    assert table.schema.types == [pa.large_list(pa.from_numpy_dtype(dtype))]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (['a "b"\n', None, "é"], pa.large_string()),
        ([1, None, -(2**63)], pa.int64()),
        ([1, 0.5, 1e300], pa.float64()),
        ([True, None, False], pa.bool_()),
        ([None], pa.large_string()),
        *((values, None) for values in ([1, "1"], [2**60 + 1, 0.5], [[1], {"a": None}], [True, 1])),
    ],
)
def test_json_values_get_a_type_if_one_fits_them_all(values, kind, build):
    data = build([{"text": "a", "meta": value} for value in values], keep="meta?")
    found = checked(data.to_arrow())["meta"]
    assert found.type == (kind or pa.large_string())
    assert (found.to_pylist() if kind else list(map(json.loads, found.to_pylist()))) == values


def test_views_have_the_types_of_the_whole(build):
    data = build([{"text": "a", "meta": value} for value in (1, None, 2, 0.5)], keep="meta?")
    for rows, values in [([1, 2], [None, 2]), ([2, 0], [2, 1])]:
        assert data.select(rows).to_arrow()["meta"] == pa.chunked_array([values], pa.float64())


def test_a_range_of_rows_is_not_copied(build):
    data = build(iter(many_texts(50)))
    ids = data.select(range(7, 30)).to_arrow()["input_ids"]
    assert ids.chunk(0).values.buffers()[1].address == data[7]["input_ids"].ctypes.data


def test_the_ids_are_the_files_and_outlive_the_dataset(build):
    data = build(iter(many_texts(50)))
    rows, table = [row["input_ids"].tolist() for row in data], data.to_arrow()
    assert table["input_ids"].chunk(0).values.buffers()[1].address == data[0]["input_ids"].ctypes.data
    del data
    build(iter(["another"]))
    gc.collect()
    assert table["input_ids"].to_pylist() == rows


def test_row_numbers_count_on_through_shards(cli, prompt_models, tmp_path):
    corpus = write(tmp_path / "corpus.jsonl", jsonl(many_texts(40, words=3), label=0))
    for shard in range(2):
        options = ["--as", "prompt", "--prompt", "{text} [P]", "--shard", f"{shard}/2"]
        cli("build", corpus, "-t", prompt_models["bert"], "-o", tmp_path / f"all/{shard}", *options)
    cli("merge", tmp_path / "all", "--in-place")
    data = tokenmill.open(tmp_path / "all")
    assert checked(data.to_arrow())[data.manifest["numbered"]].to_pylist() == list(range(40))
    for view, rows in views_of(data):
        assert view.to_arrow()[data.manifest["numbered"]].to_pylist() == rows


@pytest.mark.unsanitized
def test_more_tokens_than_32_bits_count(tmp_path):
    """The file is a hole but for its last id."""
    write_zero_pair(tmp_path / "ids", np.array([2**20] * 2**11 + [2]))
    with open(tmp_path / "ids.bin", "r+b") as file:
        file.seek(-2, 2)
        file.write(b"\7\0")
    ids = tokenmill.open(tmp_path / "ids").to_arrow()["input_ids"]
    assert ids[-1].as_py() == [0, 7] and len(ids.chunk(0).values) == 2**31 + 2


@pytest.mark.parametrize("name", ["input_ids.bin", "input_ids.idx", "url.bin"])
def test_damage_is_found_before_arrow_reads_it(name, build):
    folder = build([{"text": text, "url": text} for text in many_texts(2000)], keep="url:text").path
    with open(folder / name, "r+b") as file:
        file.seek(6000)
        file.write(b"\1\0\1\0")
    for rows in (slice(None), slice(1, None), slice(None, None, -1)):
        with pytest.raises(tokenmill.DatasetError, match=name):
            tokenmill.open(folder).select(rows).to_arrow()
