"""A record keeps its side."""

import json
import pickle
import random

import pytest

import tokenmill
from building import jsonl, lines_of, many_texts, texts_of, write
from chats import CHATML
from made_datasets import write_pair

TEXTS = many_texts(1000)


def held_out(folder):
    return set(texts_of(tokenmill.open(folder / "validation")))


def drawn_from_all(build, share, seed=42):
    build(iter(TEXTS), output=build.folder / "all", validation_share=share, validation_seed=seed)
    texts = held_out(build.folder / "all")
    assert 0.6 * share < len(texts) / len(TEXTS) < 1.4 * share
    return texts


@pytest.mark.parametrize("seed", range(6))
def test_the_side_depends_on_the_text_alone(build, seed):
    draw = random.Random(seed)
    texts = draw.choices(TEXTS, k=draw.randint(300, 2000))
    options = draw.choice([{}, {"dtype": "int64"}, {"eod": False}, {"threads": 3}])
    train = build(iter(texts), validation_share=0.1, validation_seed=seed, **options)
    expected = drawn_from_all(build, 0.1, seed)
    assert texts_of(tokenmill.open(build.output / "validation")) == [
        text for text in texts if text in expected
    ]
    assert texts_of(train) == [text for text in texts if text not in expected]


def test_shards_appends_select_and_views_agree(build, tmp_path):
    files = [write(tmp_path / f"{half}.jsonl", jsonl(TEXTS[half::2])) for half in range(2)]
    expected = drawn_from_all(build, 0.05)
    for shard in range(3):
        build(files, output=tmp_path / f"shards/{shard}", shard=(shard, 3), validation_share=0.05)
    tokenmill.merge(tmp_path / "shards", tmp_path / "merged")
    for file in files:
        build(file, output=tmp_path / "grown", validation_share=0.05, append=True)
    whole = build(files)
    tokenmill.select(whole, tmp_path / "selected", shuffle=True, validation_share=0.05)
    assert [held_out(tmp_path / name) for name in ("merged", "grown", "selected")] == [expected] * 3

    sides = whole.shuffle().train_test_split(0.05, seed=42)
    assert set(texts_of(sides["test"])) == expected
    assert set(texts_of(sides["train"])) == set(TEXTS) - expected
    assert set(texts_of(whole.train_test_split(len(expected), seed=42)["test"])) == expected


def chats(count):
    turns = [[("user", "assistant")[turn % 2], f"{n} {turn}"] for n in range(count) for turn in range(6)]
    messages = [{"role": role, "content": content} for role, content in turns]
    return "".join(json.dumps({"messages": messages[6 * n : 6 * n + 6]}) + "\n" for n in range(count))


def test_the_rows_of_a_record_stay_together_even_after_a_shuffle(build, tmp_path):
    file = write(tmp_path / "a.jsonl", chats(60))
    options = {
        "kind": "chat",
        "chat_template": CHATML,
        "row_per_answer": True,
        "end_of_turn": "<|endoftext|>",
    }
    build(file, output=tmp_path / "built", validation_share=0.3, **options)
    expected = lines_of(tokenmill.open(tmp_path / "built/validation"))
    assert len(expected) == 3 * len(set(expected)) > 0
    shuffled = tokenmill.select(build(file, **options), tmp_path / "shuffled", shuffle=True)
    tokenmill.select(shuffled, tmp_path / "split", validation_share=0.3)
    assert sorted(lines_of(tokenmill.open(tmp_path / "split/validation"))) == expected
    assert sorted(lines_of(shuffled.shuffle().train_test_split(0.3, seed=42)["test"])) == expected


@pytest.mark.parametrize(
    "dates",
    [
        ("26 Jul 2024", "01 Jan 2027"),
        ("May 5, 2025", "December 31, 2026"),
        ("2025-08-05 10:30", "2026-12-01 09:00"),
    ],
)
def test_the_date_in_a_template_does_not_move_a_chat(build, tmp_path, dates):
    file = write(tmp_path / "a.jsonl", chats(60))
    sides = []
    for date in dates:
        template = f"Knowledge: December 2023\nToday: {date}\n\n{CHATML}"
        build(file, kind="chat", chat_template=template, end_of_turn="<|endoftext|>", validation_share=0.3)
        sides.append(lines_of(tokenmill.open(build.output / "validation")))
    assert sides[0] == sides[1]


def test_a_pair_is_split_by_its_ids_whatever_their_width(tmp_path):
    rows = [[n % 100, 7] for n in range(300)]
    sides = [
        tokenmill.open(write_pair(tmp_path / dtype, rows, dtype)).train_test_split(0.2)
        for dtype in ("u2", "i4")
    ]
    tests = [[int(ids[0]) for ids in side["test"]["input_ids"]] for side in sides]
    assert tests[0] == tests[1] == tests[0][: len(tests[0]) // 3] * 3


def test_an_empty_side_is_refused(build):
    with pytest.raises(tokenmill.DatasetError, match="leaves none of 3 rows to validate on"):
        build(iter(TEXTS[:3]), validation_share=0.0001)
    assert not build.output.exists()


@pytest.mark.parametrize("side", ["train", "test"])
def test_a_side_of_a_view_is_split_again_by_the_share(build, side):
    view = build(iter(TEXTS)).train_test_split(0.4)[side]
    held = view.train_test_split(0.5)["test"]
    assert 0.4 < len(held) / len(view) < 0.6
    for same in view.shuffle(), pickle.loads(pickle.dumps(view)), view.with_format("numpy"):
        assert set(texts_of(same.train_test_split(0.5)["test"])) == set(texts_of(held))


def test_a_stored_side_is_split_again_by_the_share_and_both_sides_as_before(build, tmp_path):
    train = build(iter(TEXTS), validation_share=0.2)
    tokenmill.select(train.path, tmp_path / "again", validation_share=0.25)
    assert 0.2 < len(held_out(tmp_path / "again")) / len(train) < 0.3
    assert held_out(tmp_path / "again") == set(texts_of(train.train_test_split(0.25, seed=42)["test"]))
    sides = [train.path, build.output / "validation"]
    for both in sides, tokenmill.merge(sides, tmp_path / "merged"):
        tokenmill.select(both, tmp_path / "both", validation_share=0.2)
        assert held_out(tmp_path / "both") == held_out(build.output)


def test_a_side_without_a_history_is_refused_but_copies_are_not(build, tmp_path):
    texts = texts_of(build(iter(TEXTS), validation_share=0.2))
    with pytest.raises(tokenmill.DatasetError, match="one side of an earlier split with the seed 42"):
        build(iter(texts), output=tmp_path / "anew", validation_share=0.25)
    few = [texts[0], min(held_out(build.output))]
    assert len(build(iter(few * 500), output=tmp_path / "anew", validation_share=0.2)) == 500


def test_select_does_not_lose_the_share_that_shards_still_hold(build, tmp_path):
    for index in range(2):
        build(
            [{"text": text} for text in TEXTS],
            output=tmp_path / f"shards/{index}",
            shard=(index, 2),
            validation_share=0.1,
        )
    with pytest.raises(tokenmill.DatasetError, match="still holds its build's validation share"):
        tokenmill.select(tmp_path / "shards", tmp_path / "all", shuffle=True)
