"""What those who hold a remote dataset find once it, or a shard of it, is built anew."""

import fsspec
import pytest

import tokenmill
from building import TOKENIZER, column_files, jsonl, texts_of, write
from remote_reading import assert_same_batches, varied_texts
from replacing import assert_same_files, files_at
from tokenmill._io import uploads

URL = "memory://all/out"
OLD = varied_texts(400)


@pytest.fixture(autouse=True)
def memory():
    files = fsspec.filesystem("memory")
    yield files
    files.store.clear()
    files.pseudo_dirs[:] = [""]


@pytest.fixture(scope="module")
def tokenizer():
    return tokenmill.Tokenizer.load(TOKENIZER)


@pytest.mark.parametrize("has_same_sizes", [False, True])
def test_a_merge_keeps_its_rows_while_its_shards_are_built_anew(
    tokenizer, tmp_path, monkeypatch, has_same_sizes
):
    def build_shards(name, texts, folder):
        source = write(tmp_path / name, jsonl(texts))
        for index in range(2):
            tokenmill.build(source, tokenizer, f"{folder}/{index}", shard=(index, 2))

    monkeypatch.setenv("TOKENMILL_READ_MEMORY", "1M")
    for folder in (URL, tmp_path / "local"):
        build_shards("old.jsonl", OLD, folder)
        local = tokenmill.merge(folder, in_place=True)
    begun, unread, outlived = (tokenmill.open(URL) for _ in range(3))
    loaders = [tokenmill.Loader(each, length=64, shuffle=False, threads=0) for each in (begun, local)]
    assert_same_batches(*loaders, steps=1)
    build_shards(
        "new.jsonl", [OLD[1], OLD[0], *OLD[2:-2], OLD[-1], OLD[-2]] if has_same_sizes else OLD[:50], URL
    )

    assert_same_batches(*loaders)
    unread.verify()
    assert texts_of(unread) == texts_of(tokenmill.open(tokenmill.open(URL).path)) == OLD
    expected = column_files(tokenmill.select(local, tmp_path / "expected").path)
    for number, source in enumerate((URL, begun)):
        assert column_files(tokenmill.select(source, tmp_path / f"selected{number}").path) == expected

    tokenmill.merge(URL, in_place=True)
    with pytest.raises(tokenmill.DatasetError, match="has been replaced"):
        outlived[0]


def test_a_result_keeps_its_rows_or_says_that_it_has_been_replaced(tokenizer, tmp_path):
    def build(texts, **options):
        return tokenmill.build([{"text": text} for text in texts], tokenizer, URL, **options)

    appended_to, replaced = build(OLD[:9]), build(OLD[:9])
    build(OLD[9:12], append=True)
    assert texts_of(appended_to) == OLD[:9]
    opened = tokenmill.open(URL)
    build(OLD[20:29])
    for use in (lambda: replaced[0], lambda: tokenmill.select(opened, tmp_path / "selected")):
        with pytest.raises(tokenmill.DatasetError, match="out has been replaced"):
            use()


@pytest.mark.parametrize("name", ["run[1]", "run?", "run*"])
def test_an_outputs_name_is_no_glob(tokenizer, memory, tmp_path, monkeypatch, name):
    monkeypatch.setattr(uploads, "_PIECE_BYTES", 8192)
    memory.pipe("/all/run1/notes.txt", b"mine")
    for texts in (OLD[:9], OLD):
        built = tokenmill.build(write(tmp_path / "a.jsonl", jsonl(texts)), tokenizer, f"memory://all/{name}")
        assert texts_of(built) == texts
    assert_same_files(f"memory://all/{name}", built.path)
    assert files_at("memory://all/run1") == {"notes.txt": b"mine"}
