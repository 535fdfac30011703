"""The engine's own Parquet reader gives what pyarrow's does. tests/conformance has the other writers."""

import io
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokenmill
from building import TOKENIZER, column_files, dropped_of, lines_of, many_texts, texts_of, write
from parquet_files import (
    DELTA_LENGTHS,
    RLE_DICTIONARY,
    SNAPPY,
    ZSTD,
    dictionary,
    page,
    parquet_file,
    plain,
    random_snappy,
    varint,
)
from random_tables import assert_rows
from tokenmill._build import arrow

INTEGERS = [pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.fixture
def arrow_reads(monkeypatch):
    """The files that have gone to pyarrow."""
    paths, read = [], arrow.read_parquet
    monkeypatch.setattr(arrow, "read_parquet", lambda path, fields: paths.append(path) or read(path, fields))
    return paths


def stored(table, **options):
    pq.write_table(table, sink := io.BytesIO(), **options)
    return sink.getvalue()


def random_column(rng, name, kind, rows):
    if kind in INTEGERS:
        low = -(1 << kind.bit_width - 1) * pa.types.is_signed_integer(kind)
        values = [0, low, low + (1 << kind.bit_width) - 1, *range(rng.choice([1, 100]))]
    elif pa.types.is_floating(kind):
        values = [0.1, -0.0, 3.0, 1e30, float("nan"), float("-inf")]
    else:
        values = [
            *(text.encode() for text in many_texts(rng.choice([1, 9, 700]))),
            b"",
            b"bad \xff",
            b"long " * 300,
        ]
    null_share = rng.choice([0, 0, 0.1, 0.9])
    cells = [None if rng.random() < null_share else rng.choice(values) for _ in range(rows)]
    as_bytes = {pa.string(): pa.binary(), pa.large_string(): pa.large_binary()}
    column = pa.array(cells, as_bytes.get(kind, kind)).view(kind)
    return pa.field(name, kind, nullable=null_share > 0 or rng.random() < 0.5), column


@pytest.mark.parametrize("seed", range(30))
def test_flat_columns_build_as_through_arrow(build, tmp_path, arrow_reads, seed):
    rng = random.Random(seed)
    rows = rng.choice([1, 8, 9, 300, 1500])
    texts = [pa.string(), pa.large_string(), pa.binary()]
    kinds = [("a", texts), ("Text", texts), ("b", INTEGERS), ("c", [pa.float32(), pa.float64()])]
    columns = [random_column(rng, name, rng.choice(choices), rows) for name, choices in kinds]
    nested = pa.array([{"x": [1], "y": "z"}] * rows)
    columns.insert(rng.randrange(4), (pa.field("nested", nested.type), nested))
    table = pa.table([column for _, column in columns], schema=pa.schema(field for field, _ in columns))
    layout = {
        "use_dictionary": rng.random() < 0.7,
        "dictionary_pagesize_limit": rng.choice([200, 1 << 20]),
        "data_page_size": rng.choice([1, 2000, 1 << 20]),
        "write_batch_size": rng.choice([7, 1024]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "version": rng.choice(["1.0", "2.6"]),
        "write_page_checksum": rng.random() < 0.5,
        "store_schema": rng.random() < 0.5,
    }
    options = {
        "field": rng.choice(["text", ["text", "a"], ["absent", "text"]]),
        "keep": rng.sample(["a?", "b?", "c?", "d?"], rng.randrange(5)),
        "replace_invalid": rng.random() < 0.5,
        "max_record_size": rng.choice([None, 1000]),
        "threads": rng.choice([1, 4]),
    }
    cuts = sorted(rng.choices(range(rows + 1), k=3))

    def outcome(compression):
        path = tmp_path / "a.parquet"
        with pq.ParquetWriter(path, table.schema, compression=compression, **layout) as file:
            for start, end in zip([0, *cuts], [*cuts, rows], strict=True):
                file.write_table(table[start:end])
        try:
            dataset = build(path, bad_records="skip", max_bad_share=1, **options)
        except tokenmill.DataError as error:
            return str(error)
        return column_files(dataset.path), dropped_of(dataset), dataset.manifest["records"]

    ours = outcome(rng.choice(["none", "snappy", "zstd"]))
    assert not arrow_reads
    assert ours == outcome("gzip")
    assert arrow_reads


@pytest.mark.parametrize(
    ("column", "options", "is_flat"),
    [
        (pa.array(["x", "y"]).dictionary_encode(), {}, True),
        (pa.array([None, None], pa.string()), {"data_page_version": "2.0"}, True),
        (pa.array([1, 2], pa.duration("s")), {}, False),
        (pa.array([1, 2], pa.date32()), {"store_schema": False}, False),
        (pa.array([True, None]), {}, False),
        (pa.array([b"ab", b"cd"], pa.binary(2)), {}, False),
        (pa.array([[1], []]), {}, False),
        (
            pa.array(["x", "y"]),
            {"use_dictionary": False, "column_encoding": {"a": "DELTA_BYTE_ARRAY"}},
            False,
        ),
    ],
)
def test_other_columns_go_to_arrow_only_if_they_are_read(build, arrow_reads, column, options, is_flat):
    table = pa.table({"a": column, "text": ["one", "two"]})
    assert texts_of(build.file("a.parquet", stored(table, **options))) == ["one", "two"]
    assert not arrow_reads
    ours = column_files(build.file("a.parquet", stored(table, **options), keep="a").path)
    assert bool(arrow_reads) != is_flat
    assert ours == column_files(
        build.file("a.parquet", stored(table, compression="gzip", **options), keep="a").path
    )


def test_a_text_that_only_arrows_schema_marks_as_json_is_parsed(build):
    field = pa.field("a", pa.string(), metadata={"ARROW:extension:name": "arrow.json"})
    table = pa.table([["one"], ["[1]"]], schema=pa.schema([("text", pa.string()), field]))
    assert_rows(build.file("a.parquet", stored(table), keep="a"), [{"text": "one", "a": [1]}], "a")


def test_an_encoding_that_the_footer_leaves_out_goes_to_arrow(build):
    lengths = varint(128) + varint(4) + varint(1) + varint(2 * 3)
    assert texts_of(build.file("a.parquet", parquet_file(page(lengths + b"one", 1, DELTA_LENGTHS), 1))) == [
        "one"
    ]


@pytest.mark.parametrize("seed", range(6))
def test_snappy_elements_of_every_kind(build, arrow_reads, seed):
    rng = random.Random(seed)
    size = rng.choice([40, 9000, 100_000])
    block = random_snappy(rng, size)
    dataset = build.file("a.parquet", parquet_file(page(block, 1, size=size + 4), 1, SNAPPY))
    assert texts_of(dataset) == [pa.decompress(block, size + 4, "snappy", asbytes=True)[4:].decode()]
    assert not arrow_reads


def test_pages_without_rows_and_large_headers_are_passed(build, arrow_reads):
    pages = page(b"", 0) + page(b"index", 1, more={1: 1}) + page(plain(b"one"), 1, more={99: [b"x" * 9000]})
    assert texts_of(build.file("a.parquet", parquet_file(pages, 1))) == ["one"]
    assert not arrow_reads


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (b"", "fewer rows"),
        (b"\xff" * 30, "header is damaged"),
        (b"\x1c" * 9000, "header is damaged"),
        (page(b"", -1), "header is damaged"),
        (page(plain(b"x"), 1, more={1: 3}) + page(plain(b"y"), 1), "header is damaged"),
        (page(plain(b"x"), 1)[:-1], "longer than its column"),
        (page(plain(b"x", b"y", b"z"), 3), "more rows"),
        (page(plain(b"x"), 2), "values are damaged"),
        (page(plain(b"x", b"yz")[:-1], 2), "values are damaged"),
        (page(plain(b"x", b"y"), 2, more={4: 123}), "checksum"),
        (page(b"\1\4\0", 2, RLE_DICTIONARY), "lacks its dictionary"),
        (dictionary(b"x") * 2, "two dictionaries"),
        (dictionary(b"x") + page(b"\1\4\1", 2, RLE_DICTIONARY), "values are damaged"),
        (dictionary(b"x") + page(b"\1\2\0", 2, RLE_DICTIONARY), "values are damaged"),
        (dictionary(b"x") + page(b"\x21\4\0\0\0\0\0", 2, RLE_DICTIONARY), "values are damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_page_ends_the_file_at_its_first_row(build, rest, cause):
    content = parquet_file(page(plain(b"one", b"two"), 2) + rest, 4)
    with pytest.raises(
        tokenmill.DataError, match=f"a.parquet:3: the file cannot be read as Parquet: .*{cause}"
    ):
        build.file("a.parquet", content)
    dataset = build.file("a.parquet", content, bad_records="skip", max_bad_share=1)
    assert texts_of(dataset) == ["one", "two"]
    assert [(line["line"], line["reason"]) for line in dropped_of(dataset)] == [(3, "damaged_file")]


@pytest.mark.parametrize(("codec", "name"), [(SNAPPY, "snappy"), (ZSTD, "zstd")])
@pytest.mark.parametrize("size", [6, 8, 2**31 - 1])
def test_a_page_must_have_the_size_that_its_header_gives(build, codec, name, size):
    body = pa.compress(plain(b"one"), name, asbytes=True)
    with pytest.raises(tokenmill.DataError, match=f"(?i){name} data is damaged"):
        build.file("a.parquet", parquet_file(page(body, 1, size=size), 1, codec))


def test_pages_beyond_the_memory_are_refused_before_they_are_read(build, cli, tmp_path):
    nulls = plain(varint(2**32 - 2) + b"\0")
    with pytest.raises(tokenmill.DataError, match=r"pages here need 16\.0 GiB"):
        build.file("a.parquet", parquet_file(page(nulls, 2**31 - 1), 2**31 - 1, optional=True))
    path = write(tmp_path / "b.parquet", parquet_file(page(b"x", 1, size=1 << 30), 1, ZSTD))
    done = cli("build", path, "-t", TOKENIZER, "-o", tmp_path / "out", "--memory", "500M", status=1)
    assert "Raise --memory" in done.stderr


def test_threads_and_shards_agree_on_a_large_file_and_its_damage(build, tmp_path):
    rng = random.Random(0)
    texts = many_texts(30_000)
    # Past 4 MiB, a file is hashed while it is read.
    table = pa.table({"text": texts, "ballast": [rng.randbytes(150) for _ in texts]})
    content = bytearray(stored(table, row_group_size=2000, write_page_checksum=True))
    path = write(tmp_path / "a.parquet", content)
    whole = build(path, threads=4)
    assert lines_of(whole) == list(range(1, 30_001))
    assert column_files(whole.path) == column_files(build(path, threads=1, output=tmp_path / "one").path)
    # The same content is known by its hash.
    written = (whole.path / "input_ids.bin").stat().st_ino
    assert (build(write(path, content)).path / "input_ids.bin").stat().st_ino == written

    content[pq.read_metadata(path).row_group(9).column(0).data_page_offset - 9] ^= 1
    options = {"bad_records": "skip", "max_bad_share": 1, "threads": 4}
    damaged = build(write(path, content), **options)
    assert (len(damaged), [line["line"] for line in dropped_of(damaged)]) == (18_000, [18_001])
    for index in range(5):
        build(path, output=tmp_path / f"shards/{index}", shard=(index, 5), **options)
    merged = tokenmill.merge(tmp_path / "shards", tmp_path / "merged")
    assert (column_files(merged.path), dropped_of(merged)) == (
        column_files(damaged.path),
        dropped_of(damaged),
    )


def test_flat_columns_need_no_import_of_pyarrow(tmp_path):
    path = write(tmp_path / "a.parquet", stored(pa.table({"text": ["one"]})))
    program = "import sys, tokenmill; tokenmill.build(*sys.argv[1:]); assert 'pyarrow' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, path, TOKENIZER, tmp_path / "out"], check=True)


def test_the_native_command_reads_flat_columns(native_command, tmp_path):
    schema = pa.schema({"text": pa.string()})
    write(tmp_path / "in/empty.parquet", stored(schema.empty_table()))
    write(tmp_path / "in/full.parquet", stored(pa.table({"text": ["one"]})))
    subprocess.run(
        [native_command, "build", tmp_path / "in", "-t", TOKENIZER, "-o", tmp_path / "out"], check=True
    )
    assert texts_of(tokenmill.open(tmp_path / "out")) == ["one"]
