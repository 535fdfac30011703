"""Mistakes that must not cost data in silence."""

import pytest

import tokenmill
from building import TOKENIZER, jsonl, many_texts, write


def table(separator, **cells):
    rows = [f"{n}{separator}{cells.get(f'row{n}', 'plain')}" for n in range(100)]
    return "\n".join([f"id{separator}text", *rows, ""])


def test_each_line_that_a_broken_quote_takes_is_a_dropped_record(build):
    content = table(",", row10='"unclosed', row90='"a, b"')
    with pytest.raises(tokenmill.DataError, match="81 of 100 records are bad"):
        build.file("a.csv", content, bad_records="skip")


def test_quoted_lines_that_look_like_rows_are_counted(build):
    stray = build.file("a.tsv", table("\t", row10='"He began', row90='and ended."'))
    assert stray.manifest["records"]["counts"] == {"rows_that_may_be_several": 1}
    assert build.file("a.tsv", table("\t", row10='"two\nlines"')).manifest["records"]["counts"] == {}


@pytest.mark.parametrize("name", ["NOTES.md", "test/manifest.json", "train/notes.txt"])
def test_a_rebuild_does_not_delete_what_was_put_beside_the_dataset(build, name):
    build(iter(many_texts(20)), validation_share=0.1)
    own = write(build.output / name, "mine")
    with pytest.raises(tokenmill.DatasetError, match="is no part of the dataset"):
        build(iter(many_texts(20)), validation_share=0.2)
    assert own.read_text() == "mine"


def test_megatrons_cache_does_not_stop_a_rebuild(build):
    build(iter(["one"]))
    write(build.output / "input_ids/cache/index.npy", "")
    assert len(build(iter(["one", "two"]))) == 2


def test_no_output_goes_over_a_datasets_files(build, cli):
    path = build.file("a.jsonl", jsonl(["one"])).path
    cli("decode", path, "-o", path / "input_ids.bin", status=2)
    cli("inspect", path, "--html", path / "manifest.json", status=2)
    cli("verify", path)


def test_verify_takes_a_folder_of_splits(build, cli):
    build(iter(many_texts(20)), validation_share=0.1)
    assert cli("verify", build.output).stderr.count("intact") == 2
    write(build.output / "validation/input_ids.bin", "x")
    assert "validation/input_ids.bin" in cli("verify", build.output, status=1).stderr


def test_a_mix_refuses_tokenizers_that_disagree_on_an_id(build, tmp_path):
    names = {"folder": TOKENIZER, "file": TOKENIZER / "tokenizer.json", "bytes": "byte-level"}
    folder, file, other = (
        build(iter(many_texts(9)), tokenizer=name, output=tmp_path / key) for key, name in names.items()
    )
    assert next(iter(tokenmill.Loader({folder: 1, file: 1}, 2, 8)))["input_ids"].shape == (2, 8)
    with pytest.raises(ValueError, match="cannot be mixed"):
        tokenmill.Loader({folder: 1, other: 1}, 2, 8)


def test_a_line_of_padding_passes_for_no_row(build):
    dataset = build(iter([{"text": "one", "idx": 0}]), keep=["idx:int64"])
    (batch,) = tokenmill.Loader(dataset, 1, 8, "padded", rank=1, world_size=2)
    assert batch["idx"].tolist() == [-1]
    assert tokenmill.prompts.fill_slots(batch, [5, 6]).keys() == batch.keys()
