"""Opening, checking and merging datasets and foreign pairs."""

import gc
import json
import pickle
import random
import shutil
import struct

import numpy
import pytest

import tokenmill
from building import TOKENIZER, column_files, dropped_of, jsonl, many_texts, texts_of, write
from made_datasets import CODES, write_pair


def test_rows_are_read_only_views_that_outlive_the_dataset(build):
    dataset = build(iter(["one two", "three"]))
    row, expected = dataset[-1]["input_ids"], dataset[1]["input_ids"].tolist()
    assert numpy.shares_memory(row, dataset[numpy.int64(1)]["input_ids"])
    assert not row.flags.writeable
    for index in (2, -3):
        with pytest.raises(IndexError):
            dataset[index]
    del dataset
    gc.collect()
    shutil.rmtree(build.output)
    assert row.tolist() == expected


def test_a_pickle_holds_the_path_and_refuses_other_rows(build):
    pickled = pickle.dumps(build(iter(texts := many_texts(1000))))
    assert len(pickled) < 1000
    assert texts_of(pickle.loads(pickled)) == texts
    build(iter(reversed(texts)))
    with pytest.raises(tokenmill.DatasetError, match="rebuilt"):
        pickle.loads(pickled)


@pytest.mark.parametrize("dtype", CODES)
def test_a_foreign_pair_opens_by_its_prefix_or_either_file(tmp_path, dtype):
    rows = [[11, 12, 99], [], [21, 99]]
    write_pair(tmp_path / "toy", rows, dtype, modes=bytes(3))
    for name in ("toy", "toy.bin", "toy.idx"):
        dataset = tokenmill.open(tmp_path / name)
        assert [row["input_ids"].tolist() for row in dataset] == rows
        assert (dataset[0]["input_ids"].dtype, dataset.tokens, dataset.origin(0)) == (dtype, 5, None)


def test_a_folder_that_is_no_dataset_names_those_inside_it(tmp_path):
    folder = tmp_path / ("long-" * 20)
    folder.mkdir()
    with pytest.raises(tokenmill.DatasetError, match="Give a folder with a manifest"):
        tokenmill.open(folder)
    for name in ("web", "code"):
        write_pair(folder / name, [[1]])
    with pytest.raises(tokenmill.DatasetError, match=r'inside it: "code\.idx", "web\.idx"'):
        tokenmill.open(folder)


def test_a_pair_is_decoded_with_a_named_tokenizer(build, cli, tmp_path):
    eod = build.tokenizer.encode("<|endoftext|>")
    pair = write_pair(tmp_path / "toy", [build.tokenizer.encode("one") + eod, build.tokenizer.encode("two")])
    assert "-t" in cli("decode", pair, status=1).stderr
    assert cli("decode", pair, "-t", TOKENIZER).stdout.encode() == jsonl(["one", "two"])
    assert (
        "outside the tokenizer's"
        in cli("decode", write_pair(pair, [[60_000]]), "-t", TOKENIZER, status=1).stderr
    )


def test_a_damaged_index_is_refused_or_stays_inside_the_data(tmp_path):
    pair = write_pair(tmp_path / "toy", [[1, 2, 3], [4], [5, 6]])
    whole = (tmp_path / "toy.idx").read_bytes()
    damaged = [whole[:size] for size in range(len(whole))]
    damaged += [
        whole[:at] + bytes([byte]) + whole[at + 1 :] for at in range(len(whole)) for byte in (1, 8, 127, 255)
    ]
    refused = 0
    for index in damaged:
        (tmp_path / "toy.idx").unlink()
        write(tmp_path / "toy.idx", index)
        try:
            assert all(
                set(row["input_ids"].tobytes()) <= set(range(7)) and len(row["input_ids"]) <= 6
                for row in tokenmill.open(pair)
            )
        except tokenmill.DatasetError:
            refused += 1
    assert refused > len(damaged) / 2


def test_offsets_past_4_gib_and_counts_past_2_to_the_32(tmp_path):
    rows, far = 2**32 + 2, 2**33 + 6
    with open(tmp_path / "big.idx", "wb") as index, open(tmp_path / "big.bin", "wb") as data:
        index.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, rows, 2))
        index.seek(34 + 4 * (rows - 1))
        index.write(struct.pack("<i", 2))
        index.seek(34 + 4 * rows + 8 * (rows - 1))
        index.write(struct.pack("<3q", far, 0, rows))
        data.seek(far)
        data.write(struct.pack("<2H", 7, 9))
    dataset = tokenmill.open(tmp_path / "big")
    for name in ("big.idx", "big.bin"):
        (tmp_path / name).unlink()
    assert (len(dataset), dataset.tokens, dataset[rows - 1]["input_ids"].tolist()) == (
        rows,
        far // 2 + 2,
        [7, 9],
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(version=2), "Upgrade tokenmill"),
        (lambda manifest: manifest.update(rows=5), "do not add up"),
        (lambda manifest: manifest["parts"][0].update(folder="../other"), "leads out of the dataset"),
        (lambda manifest: manifest["parts"][0].update(folder="/tmp"), "leads out of the dataset"),
        (
            lambda manifest: manifest["tokenizer"]["files"].update({"../../x": {"bytes": 0, "xxh128": ""}}),
            "leads out",
        ),
        (lambda manifest: manifest["columns"][0].update(name="../other/input_ids"), "bad name"),
        (lambda manifest: manifest["columns"][0].update(dtype="int32"), "disagree"),
    ],
)
def test_a_wrong_manifest_is_refused(build, edit, message):
    manifest = build(iter(["a"])).manifest
    edit(manifest)
    write(build.output / "manifest.json", json.dumps(manifest))
    with pytest.raises(tokenmill.DatasetError, match=message):
        tokenmill.open(build.output)


def test_parts_are_read_as_one(build, cli, tmp_path):
    manifests = [
        build.file(f"{name}.txt", name, output=tmp_path / "whole" / name).manifest for name in ("a", "b")
    ]
    parts = [{**manifest["parts"][0], "folder": name} for name, manifest in zip("ab", manifests, strict=True)]
    write(tmp_path / "whole/manifest.json", json.dumps({**manifests[0], "rows": 2, "parts": parts}))
    shutil.copytree(tmp_path / "whole/a/tokenizer", tmp_path / "whole/tokenizer")
    assert tokenmill.open(tmp_path / "whole").origin(1) == (str(tmp_path / "b.txt"), 1)
    assert cli("decode", tmp_path / "whole").stdout.encode() == jsonl(["a", "b"])


def test_verify_names_the_file_of_any_flipped_or_lost_byte(build, cli):
    build.file("a.jsonl", jsonl(["one", "", "two"], id="x"), keep="id")
    write(build.output / "cache/added-by-megatron.npy", "x")
    cli("verify", build.output)
    rng = random.Random(4)
    for path in [*build.output.glob("*.*"), *build.output.glob("tokenizer/*")]:
        whole = path.read_bytes()
        at = whole.index(b'"kept": 2') + 8 if path.name == "manifest.json" else rng.randrange(len(whole))
        for damaged in (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], whole[:-1]):
            write(path, damaged)
            [fault] = json.loads(cli("verify", build.output, "--json", status=1).stdout)["faults"]
            assert fault.startswith(str(path))
        write(path, whole)


def test_verify_checks_what_a_pair_allows(cli, tmp_path):
    pair = write_pair(tmp_path / "toy", [[1], [60_000]], "i4")
    assert "no checksums" in cli("verify", pair).stderr
    assert "toy.bin has an id outside" in cli("verify", pair, "-t", TOKENIZER, status=1).stderr
    assert "in row 0" in cli("verify", write_pair(pair, [[-1]], "i4"), status=1).stderr
    assert (
        "toy.idx has document boundaries"
        in cli("verify", write_pair(pair, [[1], [2]], boundaries=[0, 3, 2]), status=1).stderr
    )


def test_merging_gives_the_bytes_and_the_account_of_one_build(build, cli, tmp_path):
    texts = ["", *many_texts(30_000)]
    paths = [
        write(tmp_path / f"{name}.jsonl", jsonl(texts[:size], id=name))
        for name, size in (("a", 9), ("b", 30_000))
    ]
    halves = [build(path, keep="id", output=path.with_suffix("")).path for path in paths]
    whole = build(paths, keep="id")
    summary = json.loads(cli("merge", *halves, "-o", tmp_path / "merged", "--json").stdout)
    merged = tokenmill.open(summary["output"])
    assert (summary["rows"], summary["tokens"]) == (len(whole), whole.tokens)
    assert column_files(merged.path) == column_files(whole.path)
    assert (merged.manifest["records"], dropped_of(merged)) == (whole.manifest["records"], dropped_of(whole))
    assert (merged.origin(8), merged.decode(8)) == ((str(paths[1]), 2), texts[1])
    cli("verify", merged.path)


def test_merging_pairs_keeps_their_documents(cli, tmp_path):
    first = write_pair(tmp_path / "a", [[1], [2, 3]], boundaries=[0, 0, 2])
    cli("merge", first, write_pair(tmp_path / "b", [[4]]), "-o", tmp_path / "merged")
    write_pair(tmp_path / "expected/input_ids", [[1], [2, 3], [4]], boundaries=[0, 0, 2, 3])
    assert column_files(tmp_path / "merged").items() > column_files(tmp_path / "expected").items()


def test_unlike_or_damaged_datasets_are_not_merged(build, cli, tmp_path):
    other = tokenmill.Tokenizer.load(TOKENIZER)
    other.add_tokens(["<new>"])
    first = build([{"text": "a", "n": 1}], output=tmp_path / "first").path
    for options, message in [
        ({"tokenizer": other}, "tokenizers"),
        ({"keep": "n"}, "columns"),
        ({"dtype": "int32"}, "columns"),
        ({"eod": False}, "added ids"),
    ]:
        build([{"text": "a", "n": 1}], **options)
        assert (
            f"unlike {message}"
            in cli("merge", first, build.output, "-o", tmp_path / "merged", status=1).stderr
        )
    write(first / "input_ids.bin", b"\1" * (first / "input_ids.bin").stat().st_size)
    assert "checksum" in cli("merge", first, first, "-o", tmp_path / "merged", status=1).stderr
    assert not (tmp_path / "merged").exists()
