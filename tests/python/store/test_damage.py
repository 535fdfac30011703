"""Damage is never served: not by the Loader, a Dataset or decode."""

import json
import pickle
import random
import shutil

import numpy
import pytest

import tokenmill
from building import TOKENIZER, jsonl, many_texts, write
from made_datasets import write_pair
from tokenmill import DatasetError, Loader


def overwrite(path, offset, content):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(content)


def without_block_checksums(folder):
    """As the release wrote it."""
    manifest = json.loads((folder / "manifest.json").read_text())
    files = manifest["parts"][0]["files"]
    del files["blocks.xxh3"]
    for file in files.values():
        file.pop("blocks_at", None)
    (folder / "blocks.xxh3").unlink()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def serve(**options):
    return lambda path: [
        batch["input_ids"].tolist() for batch in Loader(path, 16, 32, drop_last=False, **options)
    ]


READERS = {
    "windows": serve(),
    "padded": serve(layout="padded"),
    "packed": serve(layout="packed"),
    "packed, with a loss": serve(layout="packed", overflow="drop"),
    "sequences": lambda path: [
        item["input_ids"].tolist() for item in tokenmill.Sequences(path, 32, "packed")
    ],
    "rows": lambda path: [row["input_ids"].tolist() for row in tokenmill.open(path)],
}


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intact")
    source = write(folder / "in.jsonl", jsonl(many_texts(1500, words=4), url="a/b", score=7))
    return tokenmill.build(source, TOKENIZER, folder / "data", keep=["url", "score:int64"]).path


@pytest.fixture
def copy(intact, tmp_path):
    return shutil.copytree(intact, tmp_path / "copy")


def everything(path):
    dataset = tokenmill.open(path)
    rows = [{name: numpy.asarray(cell).tolist() for name, cell in row.items()} for row in dataset]
    return rows, [(dataset.origin(row), dataset.decode(row)) for row in range(len(dataset))]


@pytest.mark.parametrize("seed", range(3))
def test_one_flipped_bit_in_any_file_is_named_or_changes_nothing(intact, copy, seed):
    draw, expected = random.Random(seed), everything(intact)
    for file in sorted(copy.rglob("*.*")):
        content = file.read_bytes()
        if not content:
            continue
        at = draw.randrange(len(content)) if file.name != "manifest.json" else content.index(b'"text"') + 2
        overwrite(file, at, bytes([content[at] ^ 1 << draw.randrange(6)]))
        try:
            assert everything(copy) == expected
            # Only the boundaries of documents are not read for a row.
            assert file.suffix in (".idx", ".xxh3")
        except DatasetError as error:
            assert file.name in str(error)
        with pytest.raises(DatasetError, match=file.name):
            tokenmill.open(copy).verify()
        overwrite(file, 0, content)
    assert tokenmill.open(copy).verify() is None


@pytest.mark.parametrize("reader", [name for name in READERS if "loss" not in name])
def test_another_id_in_range_is_found(copy, reader):
    overwrite(copy / "input_ids.bin", 20_000, b"\x07\0\x07\0")
    for path in (copy, copy / "input_ids"):
        with pytest.raises(DatasetError, match=r"input_ids\.bin is damaged: bytes 16,384 to 20,479"):
            READERS[reader](path)


FORMS = {
    "new": lambda folder: folder,
    "released": without_block_checksums,
    "prefix": lambda folder: folder / "input_ids",
    "bare": lambda folder: without_block_checksums(folder) / "input_ids",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("offset", [34 + 4 * 700, 34 + 4 * 1500 + 8 * 700])
def test_zeros_in_the_index_are_found(copy, cli, form, offset):
    path = FORMS[form](copy)
    overwrite(copy / "input_ids.idx", offset, bytes(400))
    for read in READERS.values():
        with pytest.raises(DatasetError, match=r"input_ids\.idx"):
            read(path)
    assert "input_ids.idx" in cli("decode", path, "-t", TOKENIZER, status=1).stderr


@pytest.mark.parametrize("form", FORMS)
def test_erased_ids_are_found(copy, cli, form):
    path = FORMS[form](copy)
    overwrite(copy / "input_ids.bin", 20_000, b"\xff" * 400)
    for read in READERS.values():
        with pytest.raises(DatasetError, match=r"input_ids\.bin"):
            read(path)
    assert "input_ids.bin" in cli("decode", path, "-t", TOKENIZER, status=1).stderr


def test_a_merge_does_not_vouch_for_a_damaged_pair(cli, tmp_path):
    pair = write_pair(tmp_path / "pair", [[1, 65535, 65535]])
    assert "pair.bin" in cli("verify", pair, status=1).stderr
    cli("merge", pair, "-o", tmp_path / "merged")
    with pytest.raises(DatasetError, match="has the id 65535"):
        READERS["padded"](tmp_path / "merged")


def test_the_labels_of_a_released_chat_are_checked_too(repository, tmp_path):
    folder = shutil.copytree(repository / "tests/data/format-1/chat", tmp_path / "chat")
    overwrite(folder / "labels.bin", 16, b"\xff" * 4)
    with pytest.raises(DatasetError, match=r"labels\.bin is damaged: row 0 has the id -1"):
        list(Loader(folder))


def test_a_pairs_vocabulary_can_be_named(tmp_path):
    pair = write_pair(tmp_path / "pair", [[1, 65535], [50_000]])
    with pytest.raises(DatasetError, match="vocab_size=65536"):
        tokenmill.open(pair)[0]
    whole = pickle.loads(pickle.dumps(tokenmill.open(pair, vocab_size=65536)))
    assert whole[0]["input_ids"].tolist() == [1, 65535]
    small = tokenmill.open(pair, vocab_size=50_000)
    for use in (lambda: small[1], small.verify):
        with pytest.raises(DatasetError, match=r"pair\.bin"):
            use()
    assert tokenmill.open(write_pair(tmp_path / "labels", [[-100, 5]], "i4"))[0]["input_ids"].tolist() == [
        -100,
        5,
    ]


def test_rows_far_from_the_damage_stay_readable(intact, copy):
    overwrite(copy / "input_ids.bin", 20_000, b"\xff")
    assert tokenmill.open(copy).decode(1499) == tokenmill.open(intact).decode(1499)


def test_parts_and_copies_have_checksums_of_their_own(cli, tmp_path):
    source = write(tmp_path / "in.jsonl", jsonl(many_texts(600)))
    for shard in range(2):
        cli("build", source, "-t", TOKENIZER, "-o", tmp_path / f"parts/{shard}", "--shard", f"{shard}/2")
    cli("merge", tmp_path / "parts/0", tmp_path / "parts/1", "-o", tmp_path / "merged")
    cli("merge", "--in-place", tmp_path / "parts")
    cli("build", source, "-t", TOKENIZER, "-o", tmp_path / "splits", "--validation-share", 0.5)
    for dataset, part in [
        ("parts", "parts/1"),
        ("merged", "merged"),
        ("splits/validation", "splits/validation"),
    ]:
        READERS["rows"](tmp_path / dataset)
        overwrite(tmp_path / part / "input_ids.bin", 100, b"\x07\0\x07\0")
        with pytest.raises(DatasetError, match=f"{part}/input_ids.bin is damaged"):
            READERS["rows"](tmp_path / dataset)


def test_a_dataset_that_was_replaced_is_not_verified_in_its_place(build):
    old = build(iter(["one"]))
    build(iter(["two"]))
    with pytest.raises(DatasetError, match="replaced"):
        old.verify()
