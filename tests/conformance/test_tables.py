"""Records are the rows that `datasets`, pandas, Polars and Spark give, from their folders too."""

import json
import random
import subprocess
import sys
from pathlib import Path

import datasets
import numpy
import pandas
import polars
import pyarrow.parquet
import pytest

import tokenmill
from building import Builder, texts_of, write
from installing import program
from random_tables import assert_rows, random_records, random_table

KEEP = ["a?", "b?"]


@pytest.fixture
def build(tmp_path):
    return Builder(tmp_path)


def write_lines(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


def load(tmp_path, *arguments, **options):
    return datasets.load_dataset(*map(str, arguments), cache_dir=str(tmp_path / "cache"), **options)


def rows_of_frame(frame):
    """pandas has several spellings for a missing value, and JSON has one."""
    gaps = frame.isna().to_dict("records")
    rows = frame.to_dict("records")
    return [
        {name: None if gap[name] else row[name] for name in row} for row, gap in zip(rows, gaps, strict=True)
    ]


@pytest.mark.parametrize("seed", range(40))
def test_mixed_records_through_datasets(build, tmp_path, seed):
    source = write_lines(tmp_path / "in.jsonl", random_records(random.Random(seed)))
    loaded = load(tmp_path, "json", data_files=str(source))["train"].shuffle(seed=seed).select(range(1, 11))
    loaded.to_parquet(tmp_path / "a.parquet", batch_size=4)
    loaded.flatten_indices().save_to_disk(tmp_path / "saved", num_shards=2)
    for inputs in (loaded, loaded.to_iterable_dataset(), tmp_path / "a.parquet", tmp_path / "saved"):
        assert_rows(build(inputs, keep=KEEP), list(loaded))


@pytest.mark.parametrize("seed", range(40))
def test_mixed_records_through_pandas(build, seed):
    frame = pandas.DataFrame(random_records(random.Random(seed))).sample(frac=1, random_state=seed)
    assert_rows(build(frame, keep=KEEP), rows_of_frame(frame))


@pytest.mark.parametrize("seed", range(40))
def test_typed_tables_through_data_frames(build, seed):
    table = random_table(random.Random(seed))
    backed = table.to_pandas(types_mapper=pandas.ArrowDtype)
    assert_rows(build(backed, keep=KEEP), table.to_pylist())
    frame = polars.from_arrow(table)
    assert_rows(build(frame, keep=KEEP), frame.to_arrow().to_pylist())


@pytest.mark.parametrize("compression", ["uncompressed", "snappy", "zstd", "lz4"])
@pytest.mark.parametrize("seed", range(10))
def test_parquet_files_that_polars_writes(build, tmp_path, seed, compression):
    rng = random.Random(seed)
    frame = polars.from_arrow(random_table(rng, 500)).with_columns(
        label=polars.Series(rng.choices(["x", "y", None], k=500), dtype=polars.Categorical),
        score=polars.Series(rng.choices([-1, 7, None], k=500), dtype=polars.Int16),
    )
    path = tmp_path / "a.parquet"
    frame.write_parquet(path, compression=compression, row_group_size=170, data_page_size=300)
    rows = pyarrow.parquet.read_table(path).to_pylist()
    assert_rows(build(path, keep=["label?", "score?"]), rows, ["label", "score"])
    assert_rows(build(path, keep=KEEP), rows)


def test_call_arguments_keep_their_types_and_order(build, tmp_path):
    template = "{% for m in messages %}<{{ m.role }}>{{ m.content }}"
    template += "{{ m.tool_calls | tojson if m.tool_calls }}{{ eos_token }}{% endfor %}"
    options = {"kind": "chat", "chat_template": write(tmp_path / "template.jinja", template)}

    def chats(*arguments):
        calls = [[{"type": "function", "function": {"name": "f", "arguments": one}}] for one in arguments]
        question = {"role": "user", "content": "One\nTwo"}
        return [
            {"messages": [question, {"role": "assistant", "content": "", "tool_calls": one}]} for one in calls
        ]

    records = chats({"a": 1, "b": "x"}, {"b": "y", "a": 2.5})
    source = write_lines(tmp_path / "in.jsonl", records)
    expected = texts_of(build(source, **options))
    assert '{"a": 1, "b": "x"}' in expected[0]
    assert texts_of(build(pandas.DataFrame(records), **options)) == expected
    assert texts_of(build(load(tmp_path, "json", data_files=str(source))["train"], **options)) == expected

    # Parquet gives each call the arguments of all, as nulls.
    records = chats({"a": "x"}, {"b": "y"})
    pandas.DataFrame(records).to_parquet(tmp_path / "a.parquet")
    expected = texts_of(build(records, **options))
    assert texts_of(build(pandas.read_parquet(tmp_path / "a.parquet"), **options)) == expected


def test_an_index_a_period_and_an_array_of_objects(build):
    cells = [numpy.array([{"a": 1, "b": "x"}, {"b": "y", "a": 2.5}])]
    frame = pandas.DataFrame(
        {"text": ["x"], "a": cells, "b": pandas.period_range("2020", periods=1, freq="M"), "c": 7}
    )
    assert_rows(
        build(frame.set_index("c"), keep=list("abc")),
        [{"text": "x", "a": cells[0], "b": "2020-01", "c": 7}],
        "abc",
    )


def test_what_pandas_writes(build, tmp_path):
    frame = pandas.DataFrame({"text": list("xyz"), "a": [2, 10, 2], "b": ["é/1", "01", "x"]})
    frame.to_csv(tmp_path / "a.csv.zip")
    assert texts_of(build(tmp_path / "a.csv.zip")) == list("xyz")
    frame.to_parquet(tmp_path / "in", partition_cols=["a", "b"])
    assert_rows(build(tmp_path / "in", keep=KEEP), rows_of_frame(pandas.read_parquet(tmp_path / "in")))


def splits_in(folder):
    names = json.loads((folder / "manifest.json").read_text()).get("splits", ["."])
    return {name.replace(".", "train"): texts_of(tokenmill.open(folder / name)) for name in names}


def texts_by_split(splits):
    return {name: list(rows["text"]) for name, rows in splits.items()}


def test_a_dataset_dict_and_its_folder_keep_their_splits(build, tmp_path):
    def make(*names):
        return datasets.DatasetDict(
            {name: datasets.Dataset.from_dict({"text": [name, "x"]}) for name in names}
        )

    make("stale").save_to_disk(tmp_path / "saved")
    splits = make("held_out", "train")
    splits.save_to_disk(tmp_path / "saved")
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"text": "mapped"})
    for inputs in (splits, tmp_path / "saved"):
        assert texts_of(build(inputs)) == ["train", "x"]
        assert splits_in(build.output) == texts_by_split(datasets.load_from_disk(tmp_path / "saved"))


CARD = "---\nconfigs:\n- config_name: default\n  {}\n---\n"


@pytest.mark.parametrize(
    ("names", "card"),
    [
        (["data/train-00000-of-00002", "data/train-00001-of-00002", "data/test_gen-00000-of-00001-0a1b"], ""),
        (["x/training/0", "x/training/test", "x/val/0", "x/evaluation_2/0"], ""),
        (["my_train_1", "my_train_2", "dev", "contest.test"], ""),
        (["latest", "contest", "trained"], ""),
        (["a/0", "a/b/1", "c/2"], CARD.format("data_files: a/**")),
        (["a/0", "a/b/1", "c/2"], CARD.format("data_files: [c/*, a/*.jsonl]")),
        (["a/train", "a/test", "c/train"], CARD.format("data_dir: a")),
        (
            ["0", "1", "2"],
            CARD.format("data_files: [{split: test, path: '0*'}, {split: train, path: ['2*']}]"),
        ),
    ],
)
def test_a_repositorys_files_and_splits_are_those_of_load_dataset(build, tmp_path, names, card):
    for name in names:
        write_lines(tmp_path / f"repository/{name}.jsonl", [{"text": name}])
    write(tmp_path / "repository/README.md", card + "About it")
    build(tmp_path / "repository")
    assert splits_in(build.output) == texts_by_split(load(tmp_path, tmp_path / "repository"))


SPARK = """
import datetime, decimal, json, sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", False).getOrCreate()
schema = "text string, a int, b string, c struct<m: map<string, int>, d: date, n: decimal(5, 2)>"
inner = ({"k": 1}, datetime.date(2024, 2, 29), decimal.Decimal("1.50"))
rows = [(f"row {n}", n % 3, ["en", "a b/c:é", "007"][n % 4 % 3], inner if n % 2 else None) for n in range(24)]
frame = spark.createDataFrame(rows, schema).repartition(3)
frame.write.partitionBy("a", "b").parquet("parquet")
frame.drop("c").write.partitionBy("a", "b").json("json", compression="gzip")
frame.drop("c").write.partitionBy("a", "b").csv("csv", header=True)
frame.replace("en", None).write.partitionBy("b").parquet("nulls")
"""


def test_what_spark_writes(build, repository, tmp_path):
    variables = ["env", "SPARK_LOCAL_IP=127.0.0.1", f"PYSPARK_PYTHON={sys.executable}"]
    variables.append(f"JAVA_HOME={Path(program('java')).resolve().parents[1]}")
    command = [repository / "scripts/only_loopback.sh", *variables, sys.executable, "-c", SPARK]
    subprocess.run(command, cwd=tmp_path, check=True)
    rows = pyarrow.parquet.read_table(tmp_path / "parquet").to_pylist()
    assert len(rows) == 24
    assert_rows(build(tmp_path / "parquet", keep=list("abc")), rows, "abc")

    def by_text(dataset, names):
        return {dataset.decode(n): [dataset[n][name] for name in names] for n in range(len(dataset))}

    for form in ("json", "csv"):
        assert by_text(build(tmp_path / form, keep=["a", "b"]), "ab") == {
            row["text"]: [row["a"], row["b"]] for row in rows
        }
    assert by_text(build(tmp_path / "nulls", keep="b"), "b") == {
        row["text"]: [None if row["b"] == "en" else row["b"]] for row in rows
    }
