"""The records of Arrow data are the rows that pyarrow gives. tests/conformance has the other libraries."""

import json
import random
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

import tokenmill
from building import TOKENIZER, jsonl, many_texts, texts_of, write
from random_tables import assert_rows, random_records, random_table

KEEP = ["a?", "b?"]


@pytest.mark.parametrize("seed", range(40))
def test_tables_and_their_files_have_pyarrows_rows(build, tmp_path, seed):
    table = random_table(random.Random(seed)).slice(1)
    assert_rows(build(table, keep=KEEP), table.to_pylist())
    assert_rows(build(table.to_pylist(), keep=KEEP), table.to_pylist())
    with pyarrow.ipc.new_file(tmp_path / "a.arrow", table.schema) as file:
        file.write_table(table, max_chunksize=5)
    assert_rows(build(tmp_path / "a.arrow", keep=KEEP), table.to_pylist())
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert_rows(
        build(tmp_path / "a.parquet", keep=KEEP),
        pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pylist(),
    )


@pytest.mark.parametrize("seed", range(5))
def test_json_values_are_what_they_spell_and_paths_lead_into_them(build, tmp_path, seed):
    records = random_records(random.Random(seed))
    field = pyarrow.field("all", pyarrow.string(), metadata={"ARROW:extension:name": "arrow.json"})
    table = pyarrow.table([list(map(json.dumps, records))], schema=pyarrow.schema([field]))
    with pyarrow.ipc.new_stream(tmp_path / "a.arrow", table.schema) as stream:
        stream.write_table(table)
    dataset = build(tmp_path / "a.arrow", field="all.text", keep=["all.a?", "all"])
    rows = [{"text": record["text"], "all.a": record.get("a"), "all": record} for record in records]
    assert_rows(dataset, rows, ["all.a", "all"])


def test_partition_columns_come_from_the_folders(build, tmp_path):
    columns = {"text": list("wxyz"), "a": [7, 2024, 7, -1], "b": ["en", "a b/c=é", "007", "en"]}
    pyarrow.parquet.write_to_dataset(pyarrow.table(columns), tmp_path / "in", partition_cols=["a", "b"])
    write(tmp_path / "in/_unfinished/0.parquet", "no table")
    rows = pyarrow.parquet.read_table(tmp_path / "in").to_pylist()
    for inputs in (tmp_path / "in", (tmp_path / "in").glob("a=*/*/*")):
        assert_rows(build(inputs, keep=["a", "b"]), rows)
    (tmp_path / "in/a=7").rename(tmp_path / "in/a=8")
    assert_rows(
        build(tmp_path / "in", keep=["a", "b"]), pyarrow.parquet.read_table(tmp_path / "in").to_pylist()
    )


def test_a_folder_above_a_named_file_adds_nothing_to_a_chat(build, repository, tmp_path):
    (folder := tmp_path / "system=v2").mkdir()
    pyarrow.parquet.write_table(pyarrow.table({"query": ["a"], "response": ["b"]}), folder / "a.parquet")
    template = repository / "examples/sample/chat_template.jinja"
    assert "v2" not in build(folder / "a.parquet", kind="chat", chat_template=template).decode(0)


def test_arrays_and_iterators_of_batches(build):
    assert texts_of(build(pyarrow.array(["a", "b"]))) == ["a", "b"]
    assert texts_of(build(iter(pyarrow.table({"text": list("abc")}).to_batches(2)))) == list("abc")


def test_the_first_field_that_a_record_has_counts(build, cli, tmp_path):
    write(
        tmp_path / "in/a.jsonl",
        '{"content": "1", "text": "no"}\n{"text": "2"}\n{"content": null, "text": "3"}',
    )
    write(tmp_path / "in/b.csv", "title\n\nid,text\n0,4\n")
    pyarrow.parquet.write_table(
        pyarrow.table({"text": ["no", "6"], "content": ["5", None]}), tmp_path / "in/c.parquet"
    )
    cli(
        "build", tmp_path / "in", "--field", "content", "--field", "text", "-t", TOKENIZER, "-o", build.output
    )
    assert texts_of(tokenmill.open(build.output)) == list("123456")
    with pytest.raises(tokenmill.DataError, match='no field "content", nor "text"; this record has "body"'):
        build([{"text": "1"}, {"body": "2"}], field=["content", "text"])


def test_so_it_does_for_chats(build, repository):
    messages = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    options = {"kind": "chat", "chat_template": repository / "examples/sample/chat_template.jinja"}
    expected = texts_of(build([{"messages": messages}] * 3, **options))
    names = ["talk", "conversations", "messages"]
    dataset = build([{name: messages} for name in names], field=names, **options)
    assert texts_of(dataset) == expected and "unread_fields" not in dataset.manifest["records"]


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_zip_archive_of_one_file_is_that_file(build, tmp_path):
    texts = many_texts(20_000)
    table = "text\n" + "\n".join(texts)
    assert texts_of(build(zipped(tmp_path / "a.csv.zip", {"a": table, "__MACOSX/._a": "x"}))) == texts
    archive = zipped(tmp_path / "a.zip", {"folder/a.jsonl": jsonl(texts)})
    assert texts_of(build(archive)) == texts
    whole = archive.read_bytes()
    for content in (whole[:-100], whole[:9000] + bytes(9) + whole[9009:]):
        with pytest.raises(tokenmill.DataError, match=r"a\.zip"):
            build(write(archive, content))
    with pytest.raises(tokenmill.DataError, match="holds 2 files"):
        build(zipped(archive, {"a.csv": table, "b.csv": table}))


def test_the_guesses_of_a_table_can_be_overridden(build):
    content = "text, n\nn, text\n1, a\n"
    assert texts_of(build.file("a.csv", content)) == ["n", "1"]
    assert texts_of(build.file("a.csv", content, csv_header_line=2)) == ["a"]
    assert texts_of(build.file("a.csv", content, csv_header_line=2, skip_initial_space=False)) == [" a"]
