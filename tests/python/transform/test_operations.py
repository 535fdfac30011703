"""What the store promises of every dataset and operation: roles, history, reuse and cheap opening."""

import json
import shutil

import pytest

import tokenmill
from building import jsonl, many_texts, write
from tokenmill import _core


def test_a_merge_is_listed_in_the_history_and_reused(build, cli, tmp_path):
    inputs = [build(iter(many_texts(count)), output=tmp_path / str(count)).path for count in (3, 4)]
    command = ["merge", *inputs, "-o", tmp_path / "out"]
    assert "wrote" in cli(*command).stderr
    assert "reused" in cli(*command).stderr
    [step] = tokenmill.open(tmp_path / "out").manifest["history"]
    assert (step["operation"], step["inputs"], step["rows_in"], step["rows_out"]) == ("merge", 2, 7, 7)
    build(iter(many_texts(5)), output=inputs[0])
    assert "wrote" in cli(*command).stderr
    assert len(tokenmill.open(tmp_path / "out")) == 9


def test_opening_merged_shards_reads_no_row_number(build, prompt_models, tmp_path):
    file = write(tmp_path / "a.jsonl", jsonl(["the mill"] * 3000))
    options = {"tokenizer": prompt_models["bert"], "kind": "prompt", "prompt": "{text} [T] [P]"}
    for index in range(2):
        build(file, output=tmp_path / "shards" / str(index), shard=(index, 2), **options)
    _core.merge_in_place(tmp_path / "shards")
    # Damage shows what is read: it is noticed in any block that is.
    numbers = tmp_path / "shards/1/idx.bin"
    numbers.write_bytes(numbers.read_bytes()[:-1] + b"\1")
    dataset = tokenmill.open(tmp_path / "shards")
    assert [dataset[row]["idx"] for row in (0, 1, 1600)] == [0, 1, 1600]
    with pytest.raises(tokenmill.DatasetError, match="checksum"):
        dataset[2999]


@pytest.mark.parametrize(
    ("kind", "role", "row_type"),
    [
        ("text", "ids", "document"),
        ("chat", "labels", "example"),
        ("prompt", "predict_mask", "example"),
        ("protein", "header", "example"),
    ],
)
def test_a_copy_of_an_older_dataset_stores_its_roles(cli, repository, tmp_path, kind, role, row_type):
    cli("merge", repository / "tests/data/format-1" / kind, "-o", tmp_path / "copy")
    manifest = tokenmill.open(tmp_path / "copy").manifest
    assert role in [column.get("role") for column in manifest["columns"]]
    assert manifest["traits"]["row_type"] == row_type


def test_the_loader_goes_by_the_traits_and_not_by_the_kind(build, tmp_path):
    folder = shutil.copytree(build(iter(["long " * 50])).path, tmp_path / "edited")
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["xxh128"]
    write(folder / "manifest.json", json.dumps({**manifest, "kind": "new"}))
    assert len(tokenmill.Loader(folder, 1, 8, "padded")) > 1
    write(folder / "manifest.json", json.dumps({**manifest, "traits": {"row_type": "example"}}))
    with pytest.raises(ValueError, match="cannot be split"):
        len(tokenmill.Loader(folder, 1, 8, "padded"))


def test_a_merge_is_not_reused_once_a_part_of_its_input_is_built_anew(build, cli, tmp_path):
    for name in "ab":
        build(iter([name]), output=tmp_path / "parts" / name)
    cli("merge", tmp_path / "parts", "--in-place")
    cli("merge", tmp_path / "parts", "-o", build.output)
    build(iter(["c"]), output=tmp_path / "parts/b")
    assert "merge --in-place" in cli("merge", tmp_path / "parts", "-o", build.output, status=1).stderr
