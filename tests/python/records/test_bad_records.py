"""No record is lost in silence."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zlib

import pyarrow
import pyarrow.parquet
import pytest
import zstandard

import tokenmill
from building import bgzip_block, dropped_of, jsonl, many_texts, texts_of, write

BAD_LINES = [
    (b'{"text": "a"', "invalid_json", 'ends where "," or "}" should follow'),
    (b'{"text": "a', "invalid_json", "ends inside a string"),
    (b'{"text": "a"} x', "invalid_json", 'expected the end of the record at byte 15, but found "x"'),
    (b"{'text': 'a'}", "invalid_json", "a name in double quotes"),
    (b'{"text": "a\tb"}', "invalid_json", "a raw control character"),
    (b'{"text": "a\\x"}', "invalid_json", "a bad escape"),
    (b'{"text": "a", "n": 01}', "invalid_json", "at byte 21"),
    (b'{"text": "a", "n": [1,]}', "invalid_json", "expected a value"),
    (b"\0\0\0", "invalid_json", "expected a value"),
    (b'["a"]', "wrong_type", "is a list, not a JSON object"),
    (b'"a"', "wrong_type", "is text, not a JSON object"),
    (b'{"text": 7}', "wrong_type", 'the field "text" is a number'),
    (b'{"text": ["a"]}', "wrong_type", 'the field "text" is a list'),
    (b'{"text": null}', "null", 'the field "text" is null'),
    (b'{"content": "a", "id": 1}', "missing_field", 'no field "text"; this record has "content", "id"'),
    (b'{"text": "a", "text": "b"}', "duplicate_field", "twice"),
    (b'{"text": "caf\xe9"}', "invalid_utf8", "byte 0xE9"),
    (b'{"text": "a\\ud800b"}', "lone_surrogate", "\\ud800"),
    (b'{"text": "a", "n": ' + b"[" * 100_000, "too_deep", "1000 levels"),
    (b'{"text": "' + b"a" * 700_000 + b'"}', "too_large", "limit of 200.0 KiB"),
]


@pytest.mark.parametrize(("line", "reason", "cause"), BAD_LINES, ids=range(len(BAD_LINES)))
def test_a_bad_line_stops_the_build_or_is_listed(build, tmp_path, line, reason, cause):
    path = write(tmp_path / "in.jsonl", jsonl(["one"]) + line + b"\n" + jsonl(["three"]))
    with pytest.raises(tokenmill.DataError, match='bad_records="skip"') as caught:
        build(path, max_record_size="200K")
    assert (caught.value.file, caught.value.line) == (str(path), 2)
    assert cause in str(caught.value)
    assert list(tmp_path.iterdir()) == [path]

    dataset = build(path, max_record_size="200K", bad_records="skip")
    assert (texts_of(dataset), dataset.origin(1)[1]) == (["one", "three"], 3)
    records = dataset.manifest["records"]
    assert (records["read"], records["kept"], records["dropped"]) == (3, 2, {reason: 1})
    [entry] = dropped_of(dataset)
    assert (entry["file"], entry["line"], entry["reason"]) == (str(path), 2, reason)
    assert cause in entry["cause"]


def tar_of(content):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo("a.jsonl")).size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,body\n1,a\n", 'a.csv:1: no field "text"; this record has "id", "body"'),
        ("a.csv", "Title\n\nid;body\n1;a\n", 'a.csv:3: no field "text"; this record has "id", "body"'),
        ("a.csv", "1,a\n2,text\n3,b\n", 'a.csv:1: no field "text"'),
        ("a.csv", "id,text\n1,a,b\n", "a.csv:2: the row has 3 cells, but the header has 2"),
        ("a.csv", 'id,text\n1,a\n2,"b\n3,c\n', "a.csv:3: a quote in this row is never closed"),
        ("a.csv", 'id,text\n1,"a"b\n', "a.csv:2: a closing quote is followed by"),
        ("a.csv", "TEXT,Text\na,b\n", "two columns could be"),
        ("a.csv", "id,text\n", "there are no records"),
        ("a.json", '[{"text": "a"},\n{"text": "b"},\n', "a.json:3: the JSON array is cut off"),
        ("a.json", '[{"text": "a"}] x', "the array is followed by"),
        ("a.json", '{"data": [{"text": "a"}]}', 'this record has "data"'),
        ("a.jsonl", '[1]\n{"text": "a"}\n', "a.jsonl:1: the record is a list"),
        ("a.jsonl", '[INFO] start\n{"text": "a"}\n{"text": "b"}\n', "a.jsonl:1: invalid JSON"),
        ("a.txt", "id\ttext\n1\ta\n", r"starts like a table(.|\n)*tsv"),
        ("a.txt", "text,id\r\na,1\r\n".encode("utf-16"), r"starts like a table(.|\n)*csv"),
        ("a.jsonl", "", "there are no records"),
        ("a.jsonl", '{"text": ""}', "no record is left: 1 empty"),
        ("a.jsonl.gz", "", "cut off before its header"),
        ("a.jsonl.gz", gzip.compress(jsonl(["a"])) + b"more than padding", "gzip data is damaged"),
        ("a.jsonl.gz", gzip.compress(jsonl(["a"]))[:-8] + bytes(8), "gzip data is damaged"),
        ("a.tar.gz", tar_of(jsonl(["a"])), "a tar archive"),
        ("a.csv", b"PK\3\4....", "a zip archive or a workbook"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        ("a.txt", b"one\ntwo\ncaf\xe9\n", "a.txt:3: invalid UTF-8"),
        ("a.txt", "a\ud800b".encode("utf-16", "surrogatepass"), "invalid UTF-8"),
        ("a.txt", "ab".encode("utf-16")[:-1], "cut off inside a character"),
        ("a.fasta", "MKT\n>p\nA\n", "a.fasta:1: expected a header"),
        ("a.parquet", b"PAR1\x15 cut", "cannot be read as Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(build, name, content, message):
    with pytest.raises(tokenmill.DataError, match=message):
        build.file(name, content)


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress, lzma.compress, bz2.compress])
def test_an_archive_cut_at_any_byte_is_reported(build, tmp_path, compress):
    packed = compress(jsonl(["one", "two"]))
    paths = [write(tmp_path / f"{size}.jsonl.gz", packed[:size]) for size in range(len(packed) + 1)]
    dataset = build(paths, bad_records="skip", max_bad_share=1)
    assert {entry["file"] for entry in dropped_of(dataset)} == set(map(str, paths[:-1]))


def test_an_archive_cut_exactly_between_two_records_is_reported(build):
    texts = many_texts(5000)
    gzipper, zstder = zlib.compressobj(wbits=31), zstandard.ZstdCompressor().compressobj()
    for packed in (
        gzipper.compress(jsonl(texts)) + gzipper.flush(zlib.Z_FULL_FLUSH),
        zstder.compress(jsonl(texts)) + zstder.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK),
    ):
        with pytest.raises(tokenmill.DataError, match=r"a.jsonl:5001: the \w+ data is cut off"):
            build.file("a.jsonl", packed)
        dataset = build.file("a.jsonl", packed, bad_records="skip", max_bad_share=0.6)
        assert (texts_of(dataset), dataset.manifest["records"]["dropped"]) == (texts, {"cut_off": 1})


def cut_off(packed):
    return packed[: len(packed) // 10]


def damaged(packed):
    return cut_off(packed) + b"\xff" * 64 + packed[len(packed) // 10 + 64 :]


@pytest.mark.parametrize("spoil", [cut_off, damaged])
@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_the_unread_rest_of_a_file_counts_toward_the_share(build, tmp_path, pack, spoil):
    texts = many_texts(5000)
    packed = b"".join(pack(jsonl(texts[at : at + 100])) for at in range(0, len(texts), 100))
    spoiled = write(tmp_path / "in/0.jsonl", spoil(packed))
    with pytest.raises(tokenmill.DataError, match=r"% of the input is lost(.|\n)*max_bad_share"):
        build(spoiled, bad_records="skip")
    for number in range(1, 15):
        write(tmp_path / f"in/{number}.jsonl", packed)
    dataset = build(tmp_path / "in", bad_records="skip")
    counts = dataset.manifest["records"]["counts"]
    assert len(dataset) == pytest.approx(14.1 * 5000, abs=200)
    assert counts.get("files_cut_off") or counts["unread_bytes"] == pytest.approx(0.9 * len(packed), rel=0.05)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize("junk", ["[INFO] start", "[2024-01-01 10:00] start", '[1] and so on"}', '["cut'])
def test_a_first_line_with_a_bracket_costs_only_itself(build, name, junk):
    dataset = build.file(name, junk.encode() + b"\n" + jsonl(["a"]), bad_records="skip")
    assert (texts_of(dataset), [entry["line"] for entry in dropped_of(dataset)]) == (["a"], [1])


def test_a_table_saved_as_text_is_not_one_example(build):
    with pytest.raises(tokenmill.DataError, match='table with the field "review"'):
        build.file("a.txt", "review\tlabel\ngood\t1\n", kind="prompt", prompt="{review}")
    for prose in [
        "text, images and sound are media.\nThey differ, of course.\n",
        "Words, text, and images\nOne day, long ago, a man wrote.\n",
        "def f(self,text,n):\n    return g(a,b,c)\n",
    ]:
        assert texts_of(build.file("a.txt", prose)) == [prose]


def test_an_array_that_lacks_a_comma_is_still_an_array(build):
    assert texts_of(build.file("a.json", '[{"text": "a"}\n{"text": "b"},\n{"text": "c"}]')) == ["a", "b", "c"]


def test_bgzip_cut_between_two_blocks_is_reported(build):
    assert texts_of(build.file("a.gz", bgzip_block(jsonl(["a"])) + bgzip_block(b""))) == ["a"]
    with pytest.raises(tokenmill.DataError, match=r"a\.gz:2: the bgzip data is cut off"):
        build.file("a.gz", bgzip_block(jsonl(["a"])))


def test_an_arrow_stream_cut_between_two_batches_is_reported(build):
    data = pyarrow.table({"text": ["a", "b"]})
    with pyarrow.ipc.new_stream(out := io.BytesIO(), data.schema) as writer:
        writer.write_table(data)
    with pytest.raises(tokenmill.DataError, match=r"a\.arrow:3: .* cut off"):
        build.file("a.arrow", out.getvalue()[:-8])


def test_bad_rows_of_a_table_are_known_by_their_number(build, tmp_path):
    pyarrow.parquet.write_table(
        pyarrow.table({"body": [b"a", None, b"\xff", b"d", b"e"], "m": [{"k": 1}] * 5}), tmp_path / "a"
    )
    with pytest.raises(tokenmill.DataError, match=r'a:1: no field "text"; this record has "body", "m\.k"'):
        build(tmp_path / "a")
    dataset = build(tmp_path / "a", field="body", bad_records="skip")
    assert [(entry["line"], entry["reason"]) for entry in dropped_of(dataset)] == [
        (2, "null"),
        (3, "invalid_utf8"),
    ]


def test_invalid_text_is_replaced_and_counted_on_request(build):
    dataset = build.file(
        "a.jsonl", b'{"text": "a\\ud800b"}\n{"text": "c\xe2\x82d\xff"}\n{"text": "e"}', replace_invalid=True
    )
    assert texts_of(dataset) == ["a\ufffdb", "c\ufffdd\ufffd", "e"]
    assert dataset.manifest["records"]["counts"] == {"repaired": 2}


def test_too_large_a_share_of_bad_records_fails_the_build(build, tmp_path):
    path = write(tmp_path / "a.jsonl", jsonl(many_texts(80)) + b"x\n" * 20)
    for share in (None, 0.19):
        with pytest.raises(tokenmill.DataError, match="20 of 100 records are bad"):
            build(path, bad_records="skip", max_bad_share=share)
    assert list(tmp_path.iterdir()) == [path]
    assert len(build(path, bad_records="skip", max_bad_share=0.2)) == 80


def test_the_first_error_in_input_order_wins(build, tmp_path):
    write(tmp_path / "in/a.jsonl.gz", gzip.compress(jsonl(many_texts(30_000)) + b"x\n" * 9, 1))
    write(tmp_path / "in/b.jsonl", "y\n")
    with pytest.raises(tokenmill.DataError, match=r"a\.jsonl\.gz:30001:"):
        build(tmp_path / "in", threads=8)


def test_an_archive_that_expands_without_end_meets_the_record_limit(build):
    with pytest.raises(tokenmill.DataError, match=r"a\.jsonl:1: the record is larger than the limit of 8"):
        build.file("a.jsonl", zstandard.compress(b"a" * (16 << 20)) * 10_000, max_record_size="8M")


@pytest.mark.parametrize(("start", "input_format"), [(b"a\n\n", "paragraphs"), (b'["a"]', "json")])
def test_endless_blanks_meet_the_record_limit_even_when_skipping(build, start, input_format):
    content = zstandard.compress(start) + zstandard.compress(b" " * (16 << 20)) * 10_000
    dataset = build.file(
        "a", content, input_format=input_format, max_record_size="8M", bad_records="skip", max_bad_share=1
    )
    assert (texts_of(dataset), dataset.manifest["records"]["dropped"]) == (["a"], {"too_large": 1})


def test_mutated_lines_are_accepted_exactly_when_pythons_json_accepts_them(build):
    rng = random.Random(3)
    seed = (
        '{"a": [1, -2.5e+3, true, {"b": "\\u00e9\\n"}, []], "text": "x\\"\\ud83d\\ude42", "c": null, "d":{}}'
    )
    lines, expected = [], []
    for _ in range(20_000):
        line = list(seed)
        for _ in range(rng.randrange(1, 3)):
            at = rng.randrange(1, len(line) - 1)
            line[at : at + rng.randrange(2)] = rng.choice(["", *' \t"\\,:[]0-.eEu9t\x01'])
        lines.append("".join(line))
        try:
            text = json.loads(lines[-1])["text"]
            text.encode()
        except (ValueError, KeyError):
            continue
        expected.append(text)
    dataset = build.file("a.jsonl", "\n".join([seed, *lines]), bad_records="skip", max_bad_share=1)
    assert texts_of(dataset)[1:] == expected
    assert dataset.manifest["records"]["read"] == 1 + len(lines)
