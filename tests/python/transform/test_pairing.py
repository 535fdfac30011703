"""Paired datasets."""

import json
import pickle
import shutil

import numpy as np
import pyarrow as pa
import pytest

import prompt_reference as reference
import tokenmill
from tokenmill.prompts import pair


@pytest.fixture
def side(prompt_models, tmp_path):
    def build(name, count, prompt="{a}", model="bert"):
        file = tmp_path / f"{name.replace('/', '-')}.jsonl"
        records = ({"a": f"{name} the mill " * (i % 5), "label": i % 2} for i in range(count))
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
        return tokenmill.build(file, prompt_models[model], tmp_path / name, kind="prompt", prompt=prompt)

    return build


def plain(dataset):
    return [{name: v.tolist() if hasattr(v, "tolist") else v for name, v in row.items()} for row in dataset]


def written(dataset):
    return (dataset.path / "manifest.json").stat().st_mtime_ns


def test_rows_keep_their_columns_and_gain_two(side, cli):
    clean, other = side("clean", 9, "{a} [K] [T] [P]"), side("other", 12, "key {a}")
    paired = pair(clean, other)
    assert plain(paired) == reference.paired_rows(plain(clean), plain(other))
    assert paired.manifest["records"]["counts"]["surplus_rows"] == 3
    assert (paired.origin(8), paired.decode(1)) == (clean.origin(8), clean.decode(1))
    assert plain(pickle.loads(pickle.dumps(paired))) == plain(paired)
    assert pair(paired, other, "wm_").columns == [*paired.columns, "wm_input_ids", "wm_attention_mask"]
    cli("verify", paired.path)
    batch = next(iter(tokenmill.Loader(paired, 9, None, "padded", shuffle=False)))
    assert batch["sw_attention_mask"].sum(1).tolist() == [len(other[i]["input_ids"]) for i in range(9)]


def test_plain_text_and_a_megatron_pair_get_a_mask_of_ones(build, sample_corpus):
    text = build(sample_corpus)
    for clean, other in [(text, text.path / "input_ids"), (text.path / "input_ids", text)]:
        rows = [row["input_ids"] for row in plain(text)]
        expected = [
            {"input_ids": ids, "sw_input_ids": ids, "sw_attention_mask": [1] * len(ids)} for ids in rows
        ]
        assert plain(pair(clean, other)) == expected


def test_refusals_write_nothing(side, tmp_path):
    five, three, out = side("five", 5), side("three", 3), tmp_path / "out"
    for clean, other, message in [
        (five, three, r"three has 3 rows, too few for the 5 of .*five"),
        ({"a": three, "b": five}, {"a": three, "b": three}, "3 rows, too few for the 5"),
        ({"a": three, "b": three}, {"a": three}, 'no split "b"; it has "a"'),
        ({"a": three}, three, "one side has splits"),
        ([{"text": "x"}], three, "no column input_ids"),
        ([{"input_ids": [1.5]}], three, "not one list of integers"),
        ([{"input_ids": [1], "image": b"\xff"}], three, "'image' of clean cannot be stored"),
    ]:
        with pytest.raises(tokenmill.DatasetError, match=message):
            pair(clean, other, output=out)
    for clean, options, message in [
        (three, {"prefix": ""}, "choose another prefix"),
        (three, {"prefix": "a/"}, "cannot be a column's name"),
        ({"../up": three}, {}, "cannot be a split's name"),
    ]:
        with pytest.raises(ValueError, match=message):
            pair(clean, clean, output=out, **options)
    with pytest.raises(tokenmill.DatasetError, match="would replace the input"):
        pair(three, five, output=five.path)
    ids = five.path / "input_ids.bin"
    ids.write_bytes(ids.read_bytes()[::-1])
    with pytest.raises(tokenmill.DatasetError, match="does not match its checksum"):
        pair(three, five, output=out)
    assert not out.exists()


ROWS = [
    {
        "text": "né",
        "input_ids": [1, 70_000],
        "attention_mask": [1, 0],
        "score": 0.5,
        "idx": {"a": 1},
        "ok": True,
    },
    {"text": "", "input_ids": [], "attention_mask": [], "score": 2.0, "idx": {"a": 2}, "ok": False},
    {"text": "c", "input_ids": [3], "attention_mask": [1], "score": None, "idx": {"a": 3}, "ok": True},
]


@pytest.mark.parametrize(
    "form",
    [
        list,
        pa.Table.from_pylist,
        lambda rows: pa.concat_tables([pa.Table.from_pylist(rows)] * 2).slice(3),
        lambda rows: pa.Table.from_pylist(rows + rows).slice(3),
        lambda rows: {name: [row[name] for row in rows] for name in rows[0]},
        lambda rows: [{**row, "input_ids": np.array([row["input_ids"]], np.int64)} for row in rows],
    ],
)
def test_tokenized_tables(form):
    paired = pair({"train": form(ROWS)}, {"train": form(ROWS[::-1]), "extra": form(ROWS)})
    assert list(paired) == ["train"]
    assert plain(paired["train"]) == reference.paired_rows(ROWS, ROWS[::-1])


def test_an_empty_split():
    assert len(pair({"test": []}, {"test": ROWS})["test"]) == 0


def test_the_cache_is_keyed_on_both_sides_and_the_prefix(side, tmp_path):
    clean, other = side("clean", 4), side("other", 4)
    first = pair(clean, other)
    stamp = written(first)
    assert written(pair(shutil.copytree(clean.path, tmp_path / "moved"), other.path)) == stamp
    (first.path / "label.bin").unlink()
    assert pair(clean, other)[1]["label"] == 1
    assert pair(ROWS, ROWS).path == pair(list(ROWS), ROWS).path
    changed = [pair(clean, other, "x_"), pair(other, clean), pair(clean, side("other", 4, "{a}!"))]
    changed += [pair(ROWS, ROWS), pair(ROWS, [*ROWS[:2], {"input_ids": [4], "attention_mask": [1]}])]
    assert len({str(plain(dataset)) for dataset in [first, *changed]}) == 6


def test_the_command_takes_folders_of_splits(side, cli, tmp_path):
    sizes = {"clean/train": 6, "clean/test": 2, "other/train": 8, "other/test": 2, "other/more": 1}
    sides = {name: side(name, count) for name, count in sizes.items()}
    arguments = ["pair", tmp_path / "clean", tmp_path / "other", "-o", tmp_path / "out", "--json"]
    done = cli(*arguments)
    assert "2 surplus rows" in done.stderr
    assert '"more"' in done.stderr
    assert {name: split["surplus_rows"] for name, split in json.loads(done.stdout).items()} == {
        "test": 0,
        "train": 2,
    }
    for split in ("train", "test"):
        expected = reference.paired_rows(plain(sides[f"clean/{split}"]), plain(sides[f"other/{split}"]))
        assert plain(tokenmill.open(tmp_path / "out" / split)) == expected
    assert json.loads(cli(*arguments).stdout)["train"]["reused"]
    done = cli("pair", tmp_path / "other/train", tmp_path / "clean/train", "-o", tmp_path / "few", status=1)
    assert "6 rows, too few for the 8" in done.stderr


def test_a_dropped_record_does_not_shift_the_pairs(build, tmp_path):
    def side(name, empty):
        return build((("" if n == empty else f"{name} {n}") for n in range(5)), output=tmp_path / name)

    clean = side("clean", empty=1)
    for other in (side("whole", empty=None), side("later", empty=3)):
        with pytest.raises(tokenmill.DataError, match=r":3: records were dropped.* paired with .*:2"):
            pair(clean, other, output=tmp_path / "out")
    paired = pair(clean, side("alike", empty=1), output=tmp_path / "out")
    assert [paired.tokenizer.decode(row["sw_input_ids"][:-1]) for row in paired] == [
        f"alike {n}" for n in (0, 2, 3, 4)
    ]
