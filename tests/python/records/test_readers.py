"""Files as people save them give the documents of clean ones."""

import bz2
import csv
import gzip
import io
import itertools
import json
import lzma
import os
import random
import resource
import sys

import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
import zstandard

import tokenmill
from building import TOKENIZER, jsonl, lines_of, many_texts, texts_of, write
from random_texts import random_text

TEXTS = ["plain", 'a "quoted", é; word', "two\nlines 🙂"]
LINES = jsonl(TEXTS).decode()
RECORDS = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]
COMPRESSORS = {"gzip": gzip.compress, "zstd": zstandard.compress, "xz": lzma.compress, "bzip2": bz2.compress}


def table(rows, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(rows)
    return out.getvalue()


ROWS = [["id", "text"], *enumerate(TEXTS)]
CSV = table(ROWS)

SAME_AS_CLEAN = {
    "bom.jsonl": "\ufeff" + LINES,
    "joined-boms.jsonl": "".join("\ufeff" + line for line in LINES.splitlines(keepends=True)),
    "crlf.jsonl": LINES.replace("\n", "\r\n"),
    "cr.jsonl": LINES.replace("\n", "\r"),
    "blank-lines.jsonl": "\n" + LINES.replace("\n", " \n \t\n\n"),
    "no-last-line-end.jsonl": LINES[:-1],
    "joined-without-line-end.jsonl": LINES.replace("\n", "", 1),
    "commas.jsonl": LINES.replace("\n", ",\n"),
    "utf-16.jsonl": LINES.encode("utf-16"),
    "utf-16-be.jsonl": ("\ufeff" + LINES).encode("utf-16-be"),
    "utf-32.jsonl": LINES.encode("utf-32"),
    "nan.jsonl": jsonl(TEXTS, score=float("nan"), low=-float("inf")),
    "no-extension": LINES,
    "UPPER.JSONL": LINES,
    "not-packed.jsonl.gz": LINES,
    "twice.jsonl.gz": gzip.compress(gzip.compress(LINES.encode())),
    "padded.jsonl.gz": gzip.compress(LINES.encode()) + bytes(700),
    "skippable.jsonl.zst": b"\x50\x2a\x4d\x18\2\0\0\0ab" + zstandard.compress(LINES.encode()),
    "lines.json": LINES,
    "array.json": json.dumps(RECORDS),
    "array.jsonl": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2),
    "strings.json": json.dumps(TEXTS),
    "two-arrays.json": json.dumps(RECORDS[:1]) + "\n" + json.dumps(RECORDS[1:]),
    "jq.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "clean.csv": CSV,
    "utf-16.csv": CSV.encode("utf-16"),
    "bom.csv": "\ufeff" + table([["text"], *([text] for text in TEXTS)]),
    "semicolons.csv": table(ROWS, delimiter=";"),
    "tabs.csv": table(ROWS, delimiter="\t"),
    "quoted.tsv": table(ROWS, delimiter="\t"),
    "all-quoted.csv": table(ROWS, quoting=csv.QUOTE_ALL),
    "sep-line.csv": "sep=|\r\n" + table(ROWS, delimiter="|"),
    "header-case.csv": table([["ID ", " Text "], *ROWS[1:]]),
    "title.csv": "Export of texts\r\n\r\n" + CSV,
    "padded-title.csv": "Export,\r\nDate:,2024\r\n,\r\n" + CSV,
    "empty-rows.csv": table([ROWS[0], ["", ""], ROWS[1], [], *ROWS[2:], ["", ""]]),
    "last-separator.csv": table([[*row, ""] for row in ROWS]),
    "spaced.csv": 'id, text\n0, plain\n1, "a ""quoted"", é; word"\n2, "two\nlines 🙂"\n',
    "joined.csv": table([*ROWS[:2], ROWS[0], *ROWS[2:]]),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_a_saved_file_gives_the_documents_of_a_clean_one(build, name):
    dataset = build.file(name, SAME_AS_CLEAN[name])
    assert texts_of(dataset) == TEXTS
    assert dataset.manifest["records"]["read"] == len(TEXTS)


@pytest.mark.parametrize(
    ("name", "content", "options", "texts", "lines"),
    [
        ("a.txt", "one\r\n\r\ntwo\r\n", {}, ["one\n\ntwo\n"], [1]),
        ("a.txt", "one\r\n\ntwo\rhalf", {"input_format": "lines"}, ["one", "two\rhalf"], [1, 3]),
        (
            "a.txt",
            "one\r\rtwo\r",
            {"input_format": "lines", "keep_empty": True},
            ["one", "", "two"],
            [1, 2, 3],
        ),
        ("a.txt", "\n a\nb\n \t\n\nc\n", {"input_format": "paragraphs"}, [" a\nb", "c"], [2, 6]),
        ("a.txt", "a\r\n--\r\nb\nc\n--\n", {"separator": "\n--\n"}, ["a", "b\nc"], [1, 3]),
        ("a", "a<end>b<end>\n", {"separator": "<end>"}, ["a", "b"], [1, 1]),
        ("a", "[1] A note.", {}, ["[1] A note."], [1]),
        ("a", "BZh is how it starts", {}, ["BZh is how it starts"], [1]),
        ("a.fa", ";note\n>p1 x\r\nMK\r\nT \r\n\n>p2\nA", {}, ["MKT", "A"], [2, 6]),
        ("a", ">p1 x y\nMKT\n", {"field": "description"}, ["x y"], [1]),
        ("a.csv", "text\nNA\nnull\nNone\n007\n", {}, ["NA", "null", "None", "007"], [2, 3, 4, 5]),
        (
            "a.csv",
            'text\na, b; c\n""\n5" nail\n',
            {"keep_empty": True},
            ["a, b; c", "", '5" nail'],
            [2, 3, 4],
        ),
        ("a.csv", 'T\n\ntext,n\n"a\r\nb",1\nc,2', {}, ["a\r\nb", "c"], [4, 6]),
        ("a.csv", "n:text\n1:a,b\n", {"separator": ":"}, ["a,b"], [2]),
        ("a.tsv", 'n\ttext\n1\t"Hi," he said\n2\t"open\n', {}, ['"Hi," he said', '"open'], [2, 3]),
        ("a.tsv", 'n\ttext\n1\t"Hi"\n', {"input_format": "tsv-unquoted"}, ['"Hi"'], [2]),
        ("a.jsonl", '\n{"text": "2020-01-02"}\n', {}, ["2020-01-02"], [2]),
        ("a.json", '\n[\n {"text":\n"a"},\n {"text": "]"}]', {}, ["a", "]"], [3, 5]),
        ("a.jsonl", '{"b": {"c": "no"}, "a": {"b": [0, {"c": "yes"}]}}', {"field": "a.b.1.c"}, ["yes"], [1]),
        ("a.jsonl", '{"a.b": "flat"}', {"field": "a.b"}, ["flat"], [1]),
        ("a.jsonl", '{"x": {"text": "no"}, "t\\u0065xt": "yes"}', {}, ["yes"], [1]),
    ],
)
def test_documents_and_their_lines(build, name, content, options, texts, lines):
    dataset = build.file(name, content, **options)
    assert (texts_of(dataset), lines_of(dataset)) == (texts, lines)


@pytest.mark.parametrize(
    ("name", "described"),
    [
        ("no-extension", "jsonl"),
        ("twice.jsonl.gz", "jsonl, gzip, gzip"),
        ("not-packed.jsonl.gz", "jsonl"),
        ("array.jsonl", "json-array"),
        ("jq.json", "json-indented"),
        ("bom.csv", "csv, one column, quoted, header on line 1"),
        ("tabs.csv", 'csv, separator "\\t", quoted, header on line 1'),
        ("sep-line.csv", 'csv, separator "|", quoted, header on line 2'),
        ("padded-title.csv", 'csv, separator ",", quoted, header on line 4'),
        ("spaced.csv", 'csv, separator ", ", quoted, header on line 1'),
    ],
)
def test_a_dataset_records_what_was_guessed(build, name, described):
    dataset = build.file(name, SAME_AS_CLEAN[name])
    assert dataset.manifest["records"]["formats"] == {described: 1}
    assert json.loads((dataset.path / "sources.jsonl").read_bytes())["format"] == described


def test_the_summary_counts_the_files_of_each_format(cli, tmp_path):
    files = [write(tmp_path / name, 'n\ttext\n1\t"Hi" there\n') for name in ("a.tsv", "b.tsv")]
    pyarrow.parquet.write_table(pyarrow.table({"text": TEXTS}), tmp_path / "c")
    done = cli("build", *files, tmp_path / "c", "-t", TOKENIZER, "-o", tmp_path / "out")
    assert done.stderr.splitlines()[1:3] == [
        "format   1 file: parquet",
        'format   2 files: tsv, separator "\\t", unquoted, header on line 1',
    ]


@pytest.mark.parametrize(
    ("name", "content", "override", "guessed", "told"),
    [
        ("a", '{"text": "a"}', {"input_format": "text"}, ["a"], ['{"text": "a"}']),
        ("a.csv", "text,n;text\na,1;b\n", {"separator": ";"}, ["a"], ["b"]),
        (
            "a.tsv",
            'text\n"a"\n"b"\n"c" d\n',
            {"input_format": "tsv-quoted"},
            ['"a"', '"b"', '"c" d'],
            ["a", "b"],
        ),
        ("a.tsv", 'text\n"a"\n', {"input_format": "tsv-unquoted"}, ["a"], ['"a"']),
        (
            "a.jsonl",
            '["a",\n{"text": "b"}\n',
            {"input_format": "jsonl-strict"},
            ["a", "b"],
            ["b"],
        ),
        ("a.jsonl", '["a"]\n["b"]\n', {"input_format": "json-array"}, None, ["a", "b"]),
        ("a.json", '{"text":\n"a"}\n', {"input_format": "json-indented"}, None, ["a"]),
    ],
)
def test_each_guess_has_an_override(build, name, content, override, guessed, told):
    options = {"bad_records": "skip", "max_bad_share": 1}
    if guessed:
        assert texts_of(build.file(name, content, **options)) == guessed
    else:
        with pytest.raises(tokenmill.DataError, match="no record is left"):
            build.file(name, content, **options)
    assert texts_of(build.file(name, content, **options, **override)) == told


def test_a_file_that_is_not_the_named_array_is_refused(build):
    with pytest.raises(tokenmill.DataError, match="does not start with a JSON array"):
        build.file("a.json", LINES, input_format="json-array")


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_compression_is_known_by_content_and_may_have_many_members(build, compression):
    content = jsonl(texts := many_texts(4000))
    cuts = [0, 10, 10, 300_001, len(content)]
    members = [COMPRESSORS[compression](content[start:end]) for start, end in itertools.pairwise(cuts)]
    assert texts_of(build.file("data.bin", b"".join(members))) == texts


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_random_tables_read_as_pythons_csv_module_wrote_them(build, delimiter):
    rng = random.Random(2)
    rows = [[random_text(rng, ['"', '""', delimiter]) for _ in range(3)] for _ in range(5000)]
    if sys.version_info < (3, 11):  # Its csv module cannot write a NUL.
        rows = [[cell.replace("\0", "") for cell in row] for row in rows]
    rows = [[left, f"{text}.", right] for left, text, right in rows]
    # Unless told so, a quoted cell of a TSV file whose lines each look like a row is ambiguous.
    options = {"input_format": "tsv-quoted"} if delimiter == "\t" else {}
    content = table([["left", "text", "right"], *rows], delimiter=delimiter)
    dataset = build.file("a.csv", content, keep=["left", "right"], **options)
    assert [
        [row["left"], text, row["right"]] for row, text in zip(dataset, texts_of(dataset), strict=True)
    ] == rows


def write_stream(data, path):
    with pyarrow.ipc.new_stream(path, data.schema) as writer:
        writer.write_table(data, max_chunksize=700)


@pytest.mark.parametrize(
    "save",
    [
        lambda data, path: pyarrow.parquet.write_table(data, path, row_group_size=700),
        pyarrow.feather.write_feather,
        write_stream,
    ],
)
@pytest.mark.parametrize(
    "text_type", [pyarrow.string(), pyarrow.large_string(), pyarrow.binary(), pyarrow.string_view(), None]
)
def test_parquet_and_arrow_files_are_known_by_content(build, tmp_path, save, text_type):
    texts = ["short", *many_texts(1500)]
    metas = [
        {"n": n, "half": n / 2, "odd": n % 2 == 1, "tags": [text, None][: n % 3]}
        for n, text in enumerate(texts)
    ]
    column = pyarrow.array(texts, text_type) if text_type else pyarrow.array(texts).dictionary_encode()
    days = pyarrow.array(range(len(texts)), pyarrow.date32())
    save(pyarrow.table({"Text": column, "meta": metas, "day": days}), str(tmp_path / "data"))
    dataset = build(tmp_path / "data", keep=["meta", "meta.n:int32", "day"])
    assert (texts_of(dataset), lines_of(dataset)) == (texts, list(range(1, len(texts) + 1)))
    assert [row["meta"] for row in dataset] == metas
    assert (dataset[33]["meta.n"], dataset[33]["day"]) == (33, "1970-02-03")


def test_folders_and_globs_are_read_in_the_order_of_their_paths(build, tmp_path):
    names = ["B.jsonl", "a/10.jsonl", "a/2.jsonl", "a/deep/x.jsonl", "b [1].jsonl"]
    for name in [*reversed(names), ".hidden.jsonl", ".git/x.jsonl"]:
        write(tmp_path / "in" / name, jsonl([name]))
    write(tmp_path / "in/README.md", "About")
    (tmp_path / "in/a/loop").symlink_to(tmp_path / "in")
    for _ in range(2):  # The second time, the folder holds the output.
        dataset = build(tmp_path / "in", output=tmp_path / "in/out", force=True)
        assert texts_of(dataset) == names
        assert dataset.manifest["build"]["passed_over"] == [str(tmp_path / "in/README.md")]
    assert texts_of(build(f"{tmp_path}/in/**/*.jsonl")) == names
    assert texts_of(build([tmp_path / "in/b [1].jsonl", f"{tmp_path}/in/a/?.jsonl"])) == [names[4], names[2]]
    assert texts_of(build((tmp_path / "in/a").glob("*.jsonl"))) == names[1:3]
    with pytest.raises(FileNotFoundError):
        build(f"{tmp_path}/in/*.csv")


def test_a_name_that_is_not_utf8_can_be_read(build):
    assert texts_of(build.file(os.fsdecode(b"caf\xe9.jsonl"), LINES)) == TEXTS


def test_standard_input_is_read_like_a_file(cli, tmp_path):
    content = gzip.compress(jsonl(texts := many_texts(5000)))
    cli("build", "-", "-t", TOKENIZER, "-o", tmp_path / "out", input=content, encoding=None)
    dataset = tokenmill.open(tmp_path / "out")
    assert (texts_of(dataset), dataset.origin(-1)) == (texts, ("<stdin>", 5000))


def test_many_files_need_few_descriptors(cli, tmp_path):
    for number in range(1000):
        write(tmp_path / f"in/{number}.txt", "a")
    cli(
        "build",
        tmp_path / "in",
        "-t",
        TOKENIZER,
        "-o",
        tmp_path / "out",
        "--threads",
        128,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert len(tokenmill.open(tmp_path / "out")) == 1000
