"""A view gives its own rows to `build`, `count` and calibration, and a folder of splits keeps them apart."""

import json
import random

import pytest

import tokenmill
from building import TOKENIZER, column_files, dropped_of, lines_of, many_texts, texts_of, write
from chats import CHATML
from made_datasets import write_pair
from tokenmill import calibration
from views import some_view

TEXTS = many_texts(300)
SPLITS = ["train", "validation"]


@pytest.fixture
def whole(build, tmp_path):
    records = [{"text": text, "n": n, "url": f"u{n}"} for n, text in enumerate(TEXTS)]
    return build(records, output=tmp_path / "whole", keep=["n:int64", "url"])


@pytest.fixture
def folder(build, tmp_path):
    build(iter(TEXTS), output=tmp_path / "splits", validation_share=0.2)
    return tmp_path / "splits"


def texts_in(folder):
    return {split: texts_of(tokenmill.open(f"{folder}/{split}")) for split in SPLITS}


def drawn(inputs, model=None, **options):
    pairs = calibration.get_samples(inputs, model=model, nsamples=12, seqlen=8, format="numpy", **options)
    return [ids.tolist() for ids, _ in pairs]


@pytest.mark.parametrize("seed", range(6))
def test_a_view_gives_its_rows_with_their_places_in_the_whole(build, whole, seed):
    view, _ = some_view(whole, random.Random(seed))
    numbers = [int(n) for n in view["n"]]
    built = build(view, keep="n:int64", threads=3)
    assert texts_of(built) == [TEXTS[n] for n in numbers] and built["n"] == numbers
    assert [built.origin(row) for row in range(len(built))] == [(str(whole.path), n + 1) for n in numbers]
    built.verify()
    (counted,) = tokenmill.count(view, TOKENIZER)
    assert (counted["rows"], counted["tokens"]) == (len(view), view.tokens)


def test_shards_of_a_view_merge_into_its_build(build, whole, tmp_path):
    view = whole.shuffle(seed=1).select(range(200))
    for index in range(3):
        build(view, output=tmp_path / f"shards/{index}", shard=(index, 3))
    merged = tokenmill.merge(tmp_path / "shards", tmp_path / "merged")
    assert column_files(merged.path) == column_files(build(view).path)


@pytest.mark.parametrize("is_pair", [False, True])
def test_only_the_same_view_is_reused(build, whole, is_pair, tmp_path):
    if is_pair:
        whole = tokenmill.open(write_pair(tmp_path / "pair", [ids.tolist() for ids in whole["input_ids"]]))
    options = {"input_tokenizer": TOKENIZER}
    # All have the same path and count of tokens.
    for output in (build.output, None):
        for view in (whole, whole.shuffle(seed=0), whole.shuffle(seed=1), whole):
            built = build(view, output=output, **options)
            assert [ids.tolist() for ids in built["input_ids"]] == [ids.tolist() for ids in view["input_ids"]]
    inode = (build(whole.shuffle(seed=0), **options).path / "input_ids.bin").stat().st_ino
    assert (build(whole.shuffle(seed=0), **options).path / "input_ids.bin").stat().st_ino == inode


def test_a_dropped_row_of_a_view_is_named_in_the_whole(build, tmp_path):
    whole = build(iter(["a", "b", "", "c"]), output=tmp_path / "whole", keep_empty=True)
    built = build([whole.select([2, 3]), whole.select([0])])
    assert lines_of(built) == [4, 1] and [entry["line"] for entry in dropped_of(built)] == [3]


def test_an_open_dataset_gives_the_rows_that_it_has(build, tmp_path):
    options = {"output": tmp_path / "grown", "append": True}
    former = build(iter(TEXTS[:5]), **options)
    build(iter(TEXTS[5:9]), **options)
    assert texts_of(build(former)) == TEXTS[:5]
    assert texts_of(build(former.path)) == TEXTS[:9]


def test_damage_under_a_view_is_found(build, whole):
    file = whole.path / "input_ids.bin"
    file.write_bytes(file.read_bytes()[:-2] + b"\1\0")
    with pytest.raises(tokenmill.DatasetError, match="damaged"):
        build(tokenmill.open(whole.path).select([299]))


@pytest.mark.parametrize("method", ["documents", "stream"])
def test_calibration_draws_from_a_view_as_from_its_copy(whole, prompt_models, method, tmp_path):
    for model in (None, prompt_models["bert"]):
        seen = [drawn(whole, model, method=method)]
        for view in (whole.shuffle(seed=0), whole.shuffle(seed=1), whole.select(range(50, 90))):
            samples = drawn(view, model, method=method)
            assert samples == drawn(view.save(tmp_path / "copy").path, model, method=method)
            assert samples not in seen
            seen.append(samples)


def test_the_sides_of_a_split_view_stay_apart(build, whole):
    sides = whole.train_test_split(0.2, seed=0)
    build(sides)
    (counted,) = tokenmill.count(sides, TOKENIZER)
    for split, view in sides.items():
        assert texts_of(tokenmill.open(build.output / split)) == texts_of(view)
        assert counted["splits"][split]["rows"] == len(view)
    assert drawn(sides) == drawn(sides["train"])


@pytest.mark.parametrize("has_manifest", [True, False])
def test_a_folder_of_splits_is_built_and_counted_split_by_split(cli, folder, has_manifest, tmp_path):
    if not has_manifest:
        (folder / "manifest.json").unlink()
    arguments = [folder, "-t", TOKENIZER]
    cli("build", *arguments, "-o", tmp_path / "out")
    assert texts_in(tmp_path / "out") == texts_in(folder)
    assert tokenmill.open(tmp_path / "out/validation").origin(0) == (str(folder / "validation"), 1)
    assert "reused" in cli("build", *arguments, "-o", tmp_path / "out").stderr
    (counted,) = json.loads(cli("count", *arguments, "--json").stdout)
    assert {split: each["tokens"] for split, each in counted["splits"].items()} == {
        split: tokenmill.open(folder / split).tokens for split in SPLITS
    }


def test_a_folder_of_splits_at_a_url(build):
    url = "memory://inputs/splits"
    build(iter(TEXTS), output=url, validation_share=0.2)
    build(url)
    assert texts_in(build.output) == texts_in(url)
    assert build(url).origin(0) == (url + "/train", 1)
    assert drawn(url) == drawn(url + "/train")


def test_splits_are_never_merged(cli, folder, tmp_path):
    other = write(tmp_path / "other.txt", "text")
    for more in (["--validation-share", "0.1"], ["--shard", "0/2"], [other]):
        error = cli("build", folder, *more, "-t", TOKENIZER, "-o", tmp_path / "out", status=1).stderr
        assert '"validation"' in error and f"{folder}/train" in error


def test_calibrate_draws_from_train(cli, folder, tmp_path):
    flags = ["--samples", 12, "--length", 8]
    for name, source in [("folder", folder), ("train", folder / "train")]:
        cli("calibrate", "stream", source, *flags, "-o", tmp_path / name)
    assert column_files(tmp_path / "folder/calibration") == column_files(tmp_path / "train/calibration")
    assert drawn(folder) == drawn(folder / "train")
    error = cli("calibrate", "stream", tmp_path / "folder", *flags, "-o", tmp_path / "x", status=1).stderr
    assert "folder/calibration" in error


def test_labels_are_not_lost_in_a_change_of_tokenizer(build, tmp_path):
    options = {"kind": "chat", "chat_template": CHATML, "end_of_turn": "<|endoftext|>"}
    chats = build([{"query": "Who grinds?", "response": "The miller."}], output=tmp_path / "chats", **options)
    for given in (chats, chats.path):
        with pytest.raises(tokenmill.DataError, match="has labels, which would be lost"):
            build(given)
