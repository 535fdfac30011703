"""Mistakes that must not cost data in silence."""

import pytest

import tokenmill
from building import TOKENIZER, jsonl, many_texts, write
from tokenmill.megatron import BlendedDataset, BlendedMegatronDatasetBuilder, GPTDataset, GPTDatasetConfig


def table(separator, **cells):
    rows = [f"{n}{separator}{cells.get(f'row{n}', 'plain')}" for n in range(100)]
    return "\n".join([f"id{separator}text", *rows, ""])


def test_each_line_that_a_broken_quote_takes_is_a_dropped_record(build):
    content = table(",", row10='"unclosed', row90='"a, b"')
    with pytest.raises(tokenmill.DataError, match="81 of 100 records are bad"):
        build.file("a.csv", content, bad_records="skip")


def test_two_stray_quotes_do_not_make_one_row_of_many(build):
    stray = table("\t", row10='"He began', row90='and ended."')
    with pytest.raises(tokenmill.DataError, match=r"(?s)a\.tsv:12: .*81 lines that each look.*tsv-unquoted"):
        build.file("a.tsv", stray)
    assert len(build.file("a.tsv", stray, input_format="tsv-unquoted")) == 100
    assert len(build.file("a.tsv", stray, input_format="tsv-quoted")) == 20
    assert len(build.file("a.tsv", table("\t", row10='"two\nlines"'))) == 100


@pytest.mark.parametrize(
    "name",
    [
        "NOTES.md",
        "test/manifest.json",
        "train/notes.txt",
        "train/tokenizer/my.jinja",
        "train/input_ids/notes.txt",
    ],
)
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
    cli("decode", path, "-o", path / "tokenizer/tokenizer.json", status=2)
    cli("decode", path, "--split", "1", "-o", path / "tokenizer", status=2)
    cli("verify", path)


def test_no_output_goes_over_the_files_that_a_dataset_came_from(cli, tmp_path):
    source = write(tmp_path / "raw/test.jsonl", content := jsonl(many_texts(4), id="precious"))
    cli("build", "raw/test.jsonl", "-t", TOKENIZER, "-o", "out", cwd=tmp_path)
    for folder in (tmp_path, source.parent):
        assert "built from" in cli("decode", tmp_path / "out", "-o", source, cwd=folder, status=2).stderr
    cli("decode", tmp_path / "out", "--split", "2,1,1", "-o", source.parent, status=2)
    cli("inspect", tmp_path / "out", "--html", source, status=2)
    assert [file.read_bytes() for file in source.parent.iterdir()] == [content]
    cli("decode", tmp_path / "out", "-o", write(tmp_path / "older/test.jsonl", "older"))


@pytest.mark.parametrize("words", [["build"], ["calibrate", "stream", "--length", "2"]])
@pytest.mark.parametrize("tokenizer", [TOKENIZER, "byte-level"])
def test_nothing_is_made_from_a_damaged_dataset(build, cli, tmp_path, words, tokenizer):
    ids = build(iter(many_texts(9))).path / "input_ids.bin"
    write(ids, b"\1\0" + ids.read_bytes()[2:])
    done = cli(*words, build.output, "-t", tokenizer, "-o", tmp_path / "out", status=1)
    assert "input_ids.bin does not match its checksum" in done.stderr
    assert not (tmp_path / "out").exists()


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
    assert len(tokenmill.prompts.pair(folder, file)) == 9
    with pytest.raises(ValueError, match="cannot be mixed"):
        tokenmill.prompts.pair(folder, other)

    def blend(**data):
        config = GPTDatasetConfig(random_seed=1, sequence_length=8, format="numpy", **data)
        return BlendedMegatronDatasetBuilder(GPTDataset, [4, 4, 4], lambda: True, config).build()

    assert len(blend(blend=([folder, file], [1, 1]), split="1")[0]) == 4
    with pytest.raises(ValueError, match="cannot be mixed"):
        blend(blend=([folder, other], [1, 1]), split="1")
    with pytest.raises(ValueError, match="cannot be mixed"):
        blend(blend_per_split=[([folder], None), ([other], None), None])


@pytest.mark.parametrize("overflow", ["drop", "cut", "split"])
@pytest.mark.parametrize("layout", ["padded", "packed"])
def test_no_served_prompt_has_lost_its_answer_slot(build, overflow, layout):
    dataset = build(iter(["~" * size for size in range(1, 20)]), kind="prompt", prompt="{text}[K] [P]~~")
    loader = tokenmill.Loader(dataset, 1, 12, layout, overflow=overflow, shuffle=False)
    batches = list(loader)
    assert batches
    for batch in batches:
        rows = batch["idx"].size
        assert batch["predict_mask"].sum() == batch["key_predict_mask"].sum() == rows
    report = loader.report()
    assert report["dropped_rows"] > 0
    assert (report["cut_rows"] > 0) == (overflow == "cut")
    with pytest.raises(ValueError, match="cannot be cropped"):
        tokenmill.Loader(dataset, 1, 12, layout, overflow="crop")


def test_a_line_of_padding_passes_for_no_row(build):
    dataset = build(iter([{"text": "one", "idx": 0}]), keep=["idx:int64"])
    (batch,) = tokenmill.Loader(dataset, 1, 8, "padded", shuffle=False, rank=1, world_size=2)
    assert batch["idx"].tolist() == [-1]
    assert tokenmill.prompts.fill_slots(batch, prompt_ids=[5, 6]).keys() == batch.keys()


@pytest.mark.parametrize("part", ["", "part-00001"])
def test_a_datasets_tokenizer_counts_under_megatrons_name_for_it(build, tmp_path, part):
    for name, tokenizer in [("a", TOKENIZER), ("b", TOKENIZER), ("bytes", "byte-level")]:
        for count in (8, 9):
            build(iter(many_texts(count)), tokenizer=tokenizer, output=tmp_path / name, append=True)
    one, alike, other = (tmp_path / name / part / "input_ids" for name in ("a", "b", "bytes"))
    config = GPTDatasetConfig(random_seed=1, sequence_length=8, format="numpy")
    for join in [
        lambda second: tokenmill.Loader({one: 1, second: 1}, 2, 8),
        lambda second: tokenmill.prompts.pair(one, second),
        lambda second: tokenmill.merge([one, second], tmp_path / "merged"),
        lambda second: BlendedDataset(
            [GPTDataset(each, config) for each in (one, second)], [1, 1], 4, config
        ),
    ]:
        assert len(join(alike))
        with pytest.raises(ValueError, match="cannot be mixed"):
            join(other)
