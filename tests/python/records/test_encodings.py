"""Text is UTF-8, unless a byte order mark or `--encoding` says otherwise."""

import gzip
import json
import random

import pytest

import tokenmill
from building import TOKENIZER, dropped_of, jsonl, texts_of, write

LETTERS = {
    "windows-1252": "aé€“ ß",
    "latin-1": "aéÿ ß",
    "cp1251": "aжЯ ё",
    "cp1255": "aשל ם",
    "shift_jis": "a表語 ｱ",
    "gb18030": "a语🙂 é",
    "iso2022_jp": "a表語 b",
    "utf-16-le": "a語🙂 é",
    "UTF-16BE": "a語🙂 é",
    "utf-32-be": "a語🙂 é",
}


@pytest.mark.parametrize("encoding", LETTERS)
def test_a_named_encoding_gives_the_text_that_python_encoded(build, encoding):
    draw = random.Random(encoding)
    texts = ["a" + "".join(draw.choices(LETTERS[encoding], k=draw.randint(1, 200))) for _ in range(4000)]
    content = jsonl(texts).decode().encode(encoding)
    assert texts_of(build.file("a.jsonl", content, encoding=encoding)) == texts
    assert (
        texts_of(build.file("a.txt.gz", gzip.compress(texts[0].encode(encoding)), encoding=encoding))
        == texts[:1]
    )


def test_the_error_for_undecodable_text_names_the_flag_that_reads_it(cli, tmp_path):
    source = write(tmp_path / "a.csv", "id,text\r\n1,plain\r\n2,café €5\r\n".encode("cp1252"))
    command = ["build", source, "-t", TOKENIZER, "-o", tmp_path / "out"]
    assert "a.csv:3" in (error := cli(*command, status=1).stderr) and "--encoding windows-1252" in error
    cli(*command, "--encoding", "windows-1252")
    assert texts_of(tokenmill.open(tmp_path / "out")) == ["plain", "café €5"]
    cli(*command, "--encoding", "koi8-r")
    assert texts_of(tokenmill.open(tmp_path / "out"))[1] == "café €5".encode("cp1252").decode("koi8-r")


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.csv", "a"])
def test_utf16_without_a_mark_is_not_guessed(build, name):
    with pytest.raises(tokenmill.DataError, match='encoding="utf-16le"'):
        build.file(name, '{"text": "one"}\n'.encode("utf-16-le"))


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_mark_goes_before_the_flag(build, marked):
    assert texts_of(build.file("a.txt", "café".encode(marked), encoding="cp1252")) == ["café"]


def test_a_byte_that_the_encoding_lacks_makes_only_its_own_record_bad(build):
    content = b"one\ntw\x81o\nthr\xe9e\n" + b"more\n" * 20
    dataset = build.file("a.txt", content, encoding="cp1252", input_format="lines", bad_records="skip")
    assert (texts_of(dataset)[:2], [entry["line"] for entry in dropped_of(dataset)]) == (
        ["one", "thrée"],
        [2],
    )


def test_shards_of_a_converted_file_have_each_record_once(build, tmp_path):
    texts = [f"é{number}" for number in range(30_000)]
    source = write(tmp_path / "a.jsonl", jsonl(texts).decode().encode("cp1252"))
    shards = [build(source, output=tmp_path / str(i), shard=(i, 3), encoding="cp1252") for i in range(3)]
    assert [text for shard in shards for text in texts_of(shard)] == texts


@pytest.mark.parametrize("name", ["klingon", "cp1252//IGNORE", "-"])
def test_an_unknown_encoding_is_refused(build, name):
    with pytest.raises(ValueError, match="unknown encoding"):
        build(iter(["one"]), encoding=name)


@pytest.mark.parametrize("name", ["shift_jis", "utf-8-sig", "mac_roman"])
def test_pythons_names_mean_what_they_do_there(build, name):
    text = "é\n~" if name == "mac_roman" else "表示\nx ~"
    content = json.dumps({"text": text}, ensure_ascii=False).encode(name)
    assert texts_of(build.file("a.jsonl", content, encoding=name)) == [text]


def test_a_table_whose_lines_end_in_returns_may_have_line_feeds_in_a_cell(build):
    assert texts_of(build.file("a.csv", 'id,text\r1,"a\nb"\r2,c\r')) == ["a\nb", "c"]
