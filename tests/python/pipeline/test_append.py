"""`build --append`."""

import json
import pickle
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest

import tokenmill
from building import TOKENIZER, jsonl, many_texts, texts_of, write
from media_cases import save_model, write_image

TEXTS = many_texts(90)


@pytest.fixture
def files(tmp_path):
    return [
        write(tmp_path / f"in/{n}/part.jsonl", jsonl(["", *TEXTS[30 * n : 30 * n + 30]])) for n in range(3)
    ]


def origins_of(dataset):
    return [dataset.origin(row) for row in range(len(dataset))]


@pytest.mark.parametrize("seed", range(5))
def test_any_history_of_appends_gives_the_rows_of_one_build(build, tmp_path, files, seed):
    draw, order = random.Random(seed), []
    for _ in range(4):
        given = draw.sample(files, draw.randint(1, 2))
        order += [file for file in given if file not in order]
        grown = build(given, append=True)
    whole = build(order, output=tmp_path / "whole")
    grown.verify()
    assert tokenmill.diff(grown, whole)["equal"]
    assert origins_of(grown) == origins_of(whole)
    assert grown.manifest["records"] == whole.manifest["records"]
    merged = tokenmill.merge(grown, tmp_path / "merged")
    assert (merged.path / "dropped.jsonl").read_bytes() == (whole.path / "dropped.jsonl").read_bytes()


def test_the_command_says_what_it_added_and_is_safe_to_repeat(cli, tmp_path, files):
    arguments = ["-t", TOKENIZER, "-o", tmp_path / "out", "--append", "--json"]
    runs = [cli("build", inputs, *arguments) for inputs in (files[0], tmp_path / "in", tmp_path / "in")]
    summaries = [json.loads(run.stdout) for run in runs]
    assert [(s["rows"], s["appended_rows"], s["reused"]) for s in summaries] == [
        (30, 30, False),
        (90, 60, False),
        (90, 0, True),
    ]
    assert "90 rows in 2 parts" in runs[1].stderr
    cli("build", files[1], "-t", TOKENIZER, "-o", tmp_path / "out")
    assert len(tokenmill.open(tmp_path / "out")) == 30


def test_a_moved_or_renamed_input_is_not_read_twice(build, tmp_path, files):
    build(files)
    (tmp_path / "in").rename(tmp_path / "moved")
    shutil.copy(tmp_path / "moved/0/part.jsonl", tmp_path / "copy.jsonl")
    assert len(build([tmp_path / "moved", tmp_path / "copy.jsonl"], append=True)) == 90


@pytest.mark.parametrize("how", ["edited", "grown", "grown and moved", "edited, and named from elsewhere"])
def test_a_changed_input_is_refused(build, tmp_path, files, monkeypatch, how):
    monkeypatch.chdir(tmp_path)
    build("in/0/part.jsonl")
    content = files[0].read_bytes()
    content = content + jsonl(["more"]) if "grown" in how else content.replace(b"document", b"Document")
    file = write(tmp_path / "other/part.jsonl" if "moved" in how else files[0], content)
    if "elsewhere" in how:
        monkeypatch.chdir(tmp_path / "in")
    with pytest.raises(tokenmill.DataError, match="not that file as it was then"):
        build([file, files[1]], append=True)
    assert len(tokenmill.open(build.output)) == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_length": 9}, "was built with max_length null, not 9"),
        ({"validation_share": 0.5}, "was built with validation null"),
        ({"kind": "prompt"}, 'holds "text" data'),
        ({"force": True}, "excludes"),
        ({"shard": (0, 2)}, "excludes"),
        ({"output": None}, "needs an output"),
    ],
)
def test_other_options_are_refused(build, files, options, message):
    build(files[0])
    with pytest.raises((tokenmill.DatasetError, ValueError), match=message):
        build(files[1], append=True, **options)


def test_another_tokenizer_a_selection_and_damage_are_refused(build, tmp_path, files, prompt_models):
    dataset = build(files[0])
    with pytest.raises(tokenmill.DatasetError, match="another tokenizer"):
        build(files[1], append=True, tokenizer=prompt_models["roberta"])
    with pytest.raises(tokenmill.DatasetError, match="not the result of one build"):
        build(files[1], append=True, output=dataset.select([1]).save(tmp_path / "selected").path)
    write(dataset.path / "dropped.jsonl", (dataset.path / "dropped.jsonl").read_bytes().upper())
    with pytest.raises(tokenmill.DatasetError, match="is damaged"):
        build(files[1], append=True)


def test_readers_of_the_former_state_go_on(build, tmp_path, files):
    def loader(data):
        return tokenmill.Loader(data, batch_size=2, length=16)

    former = build(files[0])
    expected = [batch["input_ids"].tolist() for batch in loader(former)]
    running = loader(former)
    batches = iter(running)
    next(batches)
    state, pickled = running.state_dict(), pickle.dumps(former)
    inode = (former.path / "input_ids.bin").stat().st_ino

    grown = build(files, append=True)
    assert [batch["input_ids"].tolist() for batch in batches] == expected[1:]
    assert texts_of(former) == texts_of(pickle.loads(pickled)) == TEXTS[:30]
    assert texts_of(former.save(tmp_path / "saved")) == TEXTS[:30]
    assert (former.path / "input_ids.bin").stat().st_ino == inode
    resumed = loader(grown.select(range(30)))
    resumed.load_state_dict(state)
    assert [batch["input_ids"].tolist() for batch in resumed] == expected[1:]


def test_records_from_python_are_appended_once(build, files):
    for texts in (TEXTS[:10], TEXTS[10:20], TEXTS[10:20], TEXTS[:10]):
        grown = build(iter(texts), append=True)
    assert texts_of(grown) == TEXTS[:20]


def test_row_numbers_go_on(build, prompt_models):
    options = {"kind": "prompt", "prompt": "{text} [P]", "tokenizer": prompt_models["bert"], "append": True}
    build.file("a.jsonl", jsonl("abc", label=0), **options)
    assert build.file("b.jsonl", jsonl("de", label=0), **options)["idx"] == [0, 1, 2, 3, 4]


def test_each_split_grows_and_a_new_one_is_added(build, tmp_path):
    for name, texts in {"train-0": "ab", "test-0": "c", "train-1": "de", "validation-0": "f"}.items():
        write(tmp_path / f"in/{name}.jsonl", jsonl(texts))
        if name != "train-0":
            build(tmp_path / "in", append=True)
    found = {name: texts_of(tokenmill.open(build.output / name)) for name in ("train", "test", "validation")}
    assert found == {"train": list("abde"), "test": ["c"], "validation": ["f"]}
    file = write(tmp_path / "more.jsonl", jsonl("g"))
    with pytest.raises(tokenmill.DatasetError, match="Name the split"):
        build(file, append=True)
    assert texts_of(build(file, append=True, output=build.output / "test")) == ["c", "g"]


def test_a_new_part_may_have_nothing_for_validation(build, files):
    build(files[0], validation_share=0.2)
    for text in "abcdef":
        train = build.file(f"{text}.jsonl", jsonl([text]), validation_share=0.2, append=True)
    validation = tokenmill.open(build.output / "validation")
    assert sorted(texts_of(train) + texts_of(validation)) == sorted([*TEXTS[:30], *"abcdef"])
    assert sum(1 for _ in tokenmill.Loader(validation, batch_size=1, length=4)) > 0


def test_appends_at_the_same_time_all_arrive(cli, tmp_path, files):
    with ThreadPoolExecutor(3) as pool:
        list(
            pool.map(
                lambda file: cli("build", file, "-t", TOKENIZER, "-o", tmp_path / "out", "--append"), files
            )
        )
    assert sorted(texts_of(tokenmill.open(tmp_path / "out"))) == sorted(TEXTS)


def test_to_merged_shards(build, tmp_path, files):
    time.sleep(0.06)  # The times of a file that was written just now are not trusted.
    for shard in range(2):
        build(files[:2], output=tmp_path / f"shards/{shard}", shard=(shard, 2))
    tokenmill.merge(tmp_path / "shards", tmp_path / "merged")
    tokenmill.merge(tmp_path / "shards", in_place=True)
    for name in ("merged", "shards"):
        grown = build(files, output=tmp_path / name, append=True)
        grown.verify()
        assert texts_of(grown) == TEXTS
    files[1].touch()
    with pytest.raises(tokenmill.DataError, match="name only the new inputs"):
        build(files, output=tmp_path / "merged", append=True)


def test_to_a_url_only_the_new_part_is_sent(build, files):
    memory = fsspec.filesystem("memory")
    try:
        build(files[0], output="memory://out", append=True)
        first = memory.store["/out/input_ids.bin"]
        for _ in range(2):
            grown = build(files, output="memory://out", append=True)
        assert texts_of(grown) == TEXTS
        assert memory.store["/out/input_ids.bin"] is first
    finally:
        memory.store.clear()


def test_a_new_input_may_skip_bad_records_where_the_first_had_none(build, tmp_path, files):
    build(files[0])
    broken = write(tmp_path / "broken.jsonl", jsonl(TEXTS[30:60]) + b'{"text\n')
    with pytest.raises(tokenmill.DataError, match="skip"):
        build(broken, append=True)
    grown = build(broken, append=True, bad_records="skip", max_bad_share=0.2, memory="16G")
    assert (len(grown), grown.manifest["records"]["bad"]) == (60, 1)
    with pytest.raises(tokenmill.DatasetError, match="max_length"):
        build(files[2], append=True, bad_records="skip", max_length=5)
    assert texts_of(build(files[2], append=True)) == TEXTS


def test_an_empty_file_adds_nothing_until_it_is_filled(build, tmp_path, files):
    empty = write(tmp_path / "empty.jsonl", b"")
    build(files[0])
    assert len(build([files[0], empty], append=True)) == 30
    assert len(build([files[1], empty], append=True)) == 60
    write(empty, jsonl(TEXTS[60:]))
    for _ in range(2):
        assert texts_of(build([files[1], empty], append=True)) == TEXTS


@pytest.mark.parametrize("edited", ["first", "second"])
def test_an_edited_image_of_any_part_is_refused(tmp_path, edited):
    model = save_model(tmp_path / "model", "qwen2_vl")

    def append(name):
        return tokenmill.build(tmp_path / f"{name}.jsonl", model, tmp_path / "out", kind="chat", append=True)

    for name in ("first", "second", "third"):
        write_image(image := tmp_path / f"{name}.png", 56, 56)
        write(
            tmp_path / f"{name}.jsonl",
            json.dumps({"query": "<image>", "response": name, "images": [str(image)]}),
        )
    append("first")
    # A copy that keeps its time is no edit.
    shutil.copy2(tmp_path / "first.png", tmp_path / "copy").replace(tmp_path / "first.png")
    assert len(append("second")) == 2
    write_image(tmp_path / f"{edited}.png", 112, 56)
    for name in ("first", "third"):
        with pytest.raises(tokenmill.DataError, match=rf"{edited}\.png: .*has changed since"):
            append(name)
