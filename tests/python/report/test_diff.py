"""`tokenmill diff` and `tokenmill.diff`, on datasets and snapshots that are written without tokenmill."""

import json
import random

import numpy
import pytest

import tokenmill
from building import jsonl, many_texts, write
from chats import CHATML, chat, save_tokenizer
from made_datasets import counting_rows, write_dataset, write_legacy_pair, write_pair

ROWS = counting_rows([5, 0, 7, 3, 9])


def snapshot(path, **values):
    return write(path, json.dumps(values))


def changes(report):
    return [
        (one["column"], one["a"]["values"], one["b"]["values"], one["rows"]) for one in report["commonest"]
    ]


def test_neighbouring_large_ids_differ(cli, tmp_path):
    """ms-swift's own comparison has a tolerance that takes these for equal."""
    old = snapshot(tmp_path / "old_input_ids.txt", input_ids=[1, 151644, 2], sent="né<start>b")
    new = snapshot(tmp_path / "new_input_ids.txt", input_ids=[1, 151645, 2], sent="nè<start>b")
    assert cli("diff", old, old).stdout == "equal      1 row, in input_ids, sent\n"
    shown = cli("diff", old, new, status=1).stdout
    assert "input_ids at 1: [151644] -> [151645]" in shown
    assert "A  n«é»<start>b" in shown and "B  n«è»<start>b" in shown


def test_what_only_one_snapshot_has_is_noted(tmp_path):
    theirs = snapshot(tmp_path / "theirs", input_ids=[5, -200, 6], sent="")
    ours = snapshot(tmp_path / "ours", input_ids=[5, -200, 6], sent="text", labels=[-100, -100, 6])
    report = tokenmill.diff(theirs, ours)
    assert report["equal"] and len(report["notes"]) == 2
    assert not tokenmill.diff(theirs, ours, columns="labels")["equal"]
    other = snapshot(tmp_path / "other", input_ids=[5, -200, 6], labels=[5, -100, 6])
    assert changes(tokenmill.diff(ours, other)) == [("labels", [-100], [5], 1)]


@pytest.mark.parametrize(
    "content", ["", "[1]", '{"sent": "a"}', '{"input_ids": [1.5]}', '{"input_ids": [1]}\n' * 2]
)
def test_a_file_that_is_no_snapshot_is_named(cli, tmp_path, content):
    good = snapshot(tmp_path / "good", input_ids=[1])
    assert (
        "bad.txt: it is no snapshot"
        in cli("diff", good, write(tmp_path / "bad.txt", content), status=1).stderr
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_snapshot_may_be_saved_on_windows(cli, tmp_path, encoding):
    values = {"input_ids": [1, 2], "sent": "né 🙂\n"}
    text = json.dumps(values, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    saved = write(tmp_path / "saved.txt", text.encode(encoding))
    assert (
        cli("diff", snapshot(tmp_path / "a", **values), saved).stdout
        == "equal      1 row, in input_ids, sent\n"
    )
    assert (
        "saved.txt: it is no snapshot"
        in cli("diff", saved, write(saved, saved.read_bytes()[:-1]), status=1).stderr
    )


def test_a_snapshot_may_come_through_a_pipe(cli, tmp_path):
    cli("diff", snapshot(tmp_path / "a", input_ids=[1]), "/dev/stdin", input='{"input_ids": [[1]]}')


def test_the_way_of_storing_is_no_difference(tmp_path):
    forms = [
        write_dataset(tmp_path / "whole", ROWS),
        write_dataset(tmp_path / "parts", ROWS, cuts=[1, 1, 4]),
        write_pair(tmp_path / "narrow", ROWS, "u2"),
        f"{write_pair(tmp_path / 'wide', ROWS, 'i8')}.idx",
        write_legacy_pair(tmp_path / "legacy", ROWS),
    ]
    for one in forms:
        assert all(tokenmill.diff(one, other)["equal"] for other in forms)


@pytest.mark.parametrize(
    ("rows", "boundaries", "word"),
    [
        ([[1, 2], [3]], [0, 2], "other documents, from row 1"),
        ([[1], [2, 3]], None, "2 of 2 rows"),
        ([[1, 2], [3 + 65536]], None, "[3] -> [65539]"),
        ([[1, 2], [3], []], None, "only in B  1 row, the first row 2"),
    ],
)
def test_pairs_differ(cli, tmp_path, rows, boundaries, word):
    one, other = write_pair(tmp_path / "a", [[1, 2], [3]]), write_pair(tmp_path / "b", rows, "i4", boundaries)
    assert word in cli("diff", one, other, status=1).stdout


def test_any_changed_value_in_any_column_is_found(tmp_path):
    def columns():
        return {
            "input_ids": counting_rows([4, 2, 6, 1, 3, 5]),
            "labels": counting_rows([4, 2, 6, 1, 3, 5]),
            "loss_scale": [[0.5] * size for size in [4, 2, 6, 1, 3, 5]],
            "spans": counting_rows([1, 2, 1, 2, 1, 2]),
            "name": list("abcdéf"),
            "box": numpy.full((6, 2), numpy.nan),
        }

    original = write_dataset(tmp_path / "original", cuts=[2], **columns())
    for seed in range(20):
        rng, changed = random.Random(seed), columns()
        touched = {name: rng.sample(range(6), rng.choice([0, 0, 0, 1, 2])) for name in changed}
        for name, rows in touched.items():
            for row in rows:
                if name == "name":
                    changed[name][row] += "!"
                else:
                    changed[name][row][rng.randrange(len(changed[name][row]))] = 0
        report = tokenmill.diff(
            original, write_dataset(tmp_path / str(seed), cuts=[rng.randrange(6)], **changed)
        )
        differing = set().union(*touched.values())
        assert report["columns"] == {name: len(rows) for name, rows in touched.items()}
        assert (report["equal"], report["differing_rows"]) == (not differing, len(differing))
        assert not differing or report["first"]["a"]["row"] == min(differing)
        assert str(report).startswith("differ" if differing else "equal")


def test_a_missing_column_is_a_difference_unless_a_pair_lacks_it(cli, tmp_path):
    labelled = write_dataset(tmp_path / "labelled", ROWS, labels=counting_rows([5, 0, 7, 3, 9]))
    plain = write_dataset(tmp_path / "plain", ROWS)
    assert 'only A has the column "labels"' in cli("diff", labelled, plain, status=1).stdout
    cli("diff", labelled, plain, "--column", "input_ids")
    assert "not compared" in cli("diff", labelled, write_pair(tmp_path / "pair", ROWS)).stdout
    assert "neither" in cli("diff", labelled, plain, "--column", "label", status=2).stderr


def test_the_commonest_change_survives_a_flood_of_rare_ones(tmp_path):
    before = [[1, 2, 3, 4, 5, 6, 100 + row] for row in range(30_000)]
    after = [[1, 9, 2, 3, 4, 5, 6, 40_000 + row] for row in range(30_000)]
    report = tokenmill.diff(write_pair(tmp_path / "a", before, "i4"), write_pair(tmp_path / "b", after, "i4"))
    assert changes(report)[0] == ("input_ids", [], [9], 30_000)
    assert not report["commonest_is_exact"]


def test_a_changed_template_is_shown_in_context(cli, tmp_path):
    folder = save_tokenizer(tmp_path / "model", CHATML)
    records = [{"messages": chat(f"question {n}", "yes \x1b[31m", "sure?", "no")} for n in range(3)]
    old = tokenmill.build(records, folder, tmp_path / "old", kind="chat")
    shorter = CHATML.replace("<|im_end|>\\n", "<|im_end|>")
    new = tokenmill.build(records, folder, tmp_path / "new", kind="chat", chat_template=shorter)
    shown = cli("diff", old.path, new.path, status=1).stdout
    assert '"\\n" -> nothing' in shown and "commonest  3 rows, input_ids" in shown
    assert "question 0<|im_end|>«\\n»<|im_start|>" in shown and "\x1b" not in shown
    assert len(tokenmill.diff(old, new)["commonest"]) == 1

    last = tokenmill.build(records, folder, tmp_path / "last", kind="chat", train="last")
    report = json.loads(cli("diff", old.path, last.path, "--json", status=1).stdout)
    assert report["columns"] == {"input_ids": 0, "labels": 3}
    assert report["first"]["columns"][0]["a"]["context"][1] == "yes \x1b[31m<|im_end|>"


def test_a_dropped_row_does_not_shift_the_rest(build, tmp_path):
    source = write(tmp_path / "texts.jsonl", jsonl(["a", "", "b", "c", "", "d"]))
    report = tokenmill.diff(build(source, output=tmp_path / "a"), build(source, keep_empty=True))
    assert (report["equal"], report["paired_by"], report["differing_rows"]) == (False, "origin", 0)
    assert (report["b"]["lone_rows"], report["b"]["first_lone"]["line"]) == (2, 2)


def test_folders_of_splits_are_compared_by_name(build, cli, tmp_path):
    source = write(tmp_path / "texts.jsonl", jsonl(many_texts(20)))
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        build(source, output=tmp_path / name, validation_share=0.2, validation_seed=seed)
    equal = f"split      validation\nequal      {len(tokenmill.open(tmp_path / 'a/validation'))} rows"
    assert equal in cli("diff", tmp_path / "a", tmp_path / "b").stdout
    cli("diff", tmp_path / "a", tmp_path / "c", status=1)
    assert "folder of splits" in cli("diff", tmp_path / "a", tmp_path / "a/train", status=2).stderr
