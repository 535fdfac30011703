"""What is in a batch."""

import random

import numpy
import pytest

import tokenmill
from made_datasets import counting_rows, write_dataset, write_pair
from tokenmill import Loader


@pytest.fixture
def pair(tmp_path):
    return lambda rows, name="pair": write_pair(tmp_path / name, rows)


def only_batch(data, **options):
    (batch,) = Loader(data, shuffle=False, **options)
    return {name: numpy.asarray(value).tolist() for name, value in batch.items()}


def test_padding_is_masked_by_position_so_the_model_learns_to_stop(pair):
    assert only_batch(pair([[66, 50256]]), layout="padded", length=4, pad_id=50256) == {
        "input_ids": [[66, 50256, 50256, 50256]],
        "labels": [[66, 50256, -100, -100]],
        "attention_mask": [[1, 1, 0, 0]],
    }


def test_the_default_pad_is_the_tokenizers(build):
    dataset = build(iter(["a"]))
    row = dataset[0]["input_ids"].tolist()
    batch = only_batch(dataset, layout="padded", length=len(row) + 1)
    assert (batch["input_ids"], batch["labels"]) == ([[*row, row[-1]]], [[*row, -100]])


@pytest.mark.parametrize("layout", ["padded", "packed"])
@pytest.mark.parametrize(
    ("overflow", "kept", "lost"),
    [
        ("split", [1, 2, 3, 4, 5, 6, 7, 8], {"split_rows": 1}),
        ("cut", [1, 2, 3, 4, 7, 8], {"cut_rows": 1, "cut_tokens": 2}),
        ("drop", [7, 8], {"dropped_rows": 1, "dropped_tokens": 6}),
    ],
)
def test_overflow_is_accounted_for(pair, layout, overflow, kept, lost):
    loader = Loader(pair(counting_rows([6, 2])), length=4, layout=layout, overflow=overflow)
    report = loader.report()
    (batch,) = loader
    assert sorted(filter(None, batch["input_ids"].flat)) == kept
    assert (report["tokens"], report["served_tokens"]) == (8, len(kept))
    assert {key: n for key, n in report.items() if n and key.startswith(("split", "cut", "drop"))} == lost
    assert report["efficiency"] == len(kept) / batch["input_ids"].size


def boundaries(starts, longest):
    return {
        **dict.fromkeys(["cu_seqlens", "cu_seq_lens_q", "cu_seq_lens_k"], starts),
        **dict.fromkeys(["max_seqlen", "max_length_q", "max_length_k"], longest),
        "use_cache": False,
    }


def test_packing_keeps_masks_and_restarts_positions(tmp_path):
    data = write_dataset(
        tmp_path,
        [[1, 2, 3], [4, 5]],
        labels=[[-100, -100, 3], [4, 5]],
        loss_scale=[[0.0, 0.0, 2.0], [0.5, 0.5]],
        attention_mask=[[1, 1, 1], [1, 1]],
        score=numpy.array([7, 8]),
        note=["a", "é"],
        key_input_ids=[[9], [9, 9, 9]],
    )
    assert only_batch(data, layout="packed", length=5) == {
        "input_ids": [[1, 2, 3, 4, 5]],
        "labels": [[-100, -100, 3, -100, 5]],
        "loss_scale": [[0, 0, 2, 0.5, 0.5]],
        "position_ids": [[0, 1, 2, 0, 1]],
        "segment_ids": [[1, 1, 1, 2, 2]],
        "seq_idx": [[0, 0, 0, 1, 1]],
        **boundaries([0, 3, 5], 3),
        "score": [7, 8],
        "note": ["a", "é"],
        "key_input_ids": [[9, 0, 0], [9, 9, 9]],
    }
    assert only_batch(data, layout="packed", length=7, labels="next", columns=["loss_scale"]) == {
        "input_ids": [[1, 2, 3, 4, 5, 0, 0]],
        "labels": [[-100, 3, -100, 5, -100, -100, -100]],
        "loss_scale": [[0, 2, 0, 0.5, 0, 0, 0]],
        "position_ids": [[0, 1, 2, 0, 1, 0, 1]],
        "segment_ids": [[1, 1, 1, 2, 2, 0, 0]],
        "seq_idx": [[0, 0, 0, 1, 1, 2, 2]],
        **boundaries([0, 3, 5, 7], 3),
    }


def test_each_id_column_is_padded_to_its_own_longest(tmp_path):
    data = write_dataset(
        tmp_path, [[1, 2], [3]], sw_input_ids=[[4], [5, 6, 7]], box=numpy.array([[0.5, 1], [2, 3]], "f4")
    )
    assert only_batch(data, layout="padded", length=None, pad_id=9, labels="none") == {
        "input_ids": [[1, 2], [3, 9]],
        "attention_mask": [[1, 1], [1, 0]],
        "sw_input_ids": [[4, 9, 9], [5, 6, 7]],
        "sw_attention_mask": [[1, 0, 0], [1, 1, 1]],
        "box": [[0.5, 1], [2, 3]],
    }
    assert only_batch(data, layout="padded", length=2, overflow="drop")["input_ids"] == [[1, 2]]


@pytest.mark.parametrize("layout", ["padded", "packed"])
@pytest.mark.parametrize("overflow", ["drop", "cut"])
def test_a_row_left_with_nothing_to_train_is_dropped(tmp_path, layout, overflow):
    ids, labels = [list(range(105)), [1, 2]], [[-100] * 100 + [1] * 5, [-100, 2]]
    options = {"length": 64, "layout": layout, "overflow": overflow}
    report = Loader(write_dataset(tmp_path / "two", ids, labels=labels), **options).report()
    assert (report["dropped_rows"], report["dropped_tokens"], report["served_tokens"]) == (1, 105, 2)
    with pytest.raises(tokenmill.DatasetError, match="no row is left"):
        next(iter(Loader(write_dataset(tmp_path / "one", ids[:1], labels=labels[:1]), **options)))


@pytest.mark.parametrize("seed", range(20))
def test_windows_are_the_rows_end_to_end(tmp_path, seed):
    draw = random.Random(seed)
    rows = counting_rows([draw.choice([0, 0, 1, 3, 8, 40]) for _ in range(30)])
    data = write_dataset(tmp_path, rows, cuts=sorted(draw.choices(range(31), k=seed % 4)))
    stream, length = [token for row in rows for token in row], draw.choice([1, 2, 7, 16])
    batch = only_batch(data, batch_size=1000, length=length, labels="next")
    pads = -len(stream) % length
    assert numpy.ravel(batch["input_ids"]).tolist() == stream + [0] * pads
    assert numpy.ravel(batch["labels"]).tolist() == stream[1:] + [-100] * (pads + 1)
    assert numpy.ravel(batch["attention_mask"]).tolist() == [1] * len(stream) + [0] * pads

    isolated = only_batch(data, batch_size=1000, length=length, isolate_rows=True)
    starts = {row[0] - 1 for row in rows if row} | {*range(0, len(stream) + pads + 1, length), len(stream)}
    assert isolated["cu_seqlens"] == sorted(starts)
    assert (
        numpy.ravel(isolated["labels"]).tolist()
        == [-100 if token - 1 in starts else token for token in stream] + [-100] * pads
    )


def test_shuffled_windows_are_whole_and_the_rest_is_reported(pair):
    loader = Loader(pair(counting_rows([50, 53])), batch_size=3, length=10)
    report, batches = loader.report(), list(loader)
    assert [batch["input_ids"].shape for batch in batches] == [(3, 10)] * 3
    assert all(
        batch["input_ids"].dtype == numpy.int64 and set(batch) == {"input_ids", "labels"} for batch in batches
    )
    assert (report["tokens"], report["served_tokens"], report["left_over_tokens"]) == (103, 90, 13)


def best_fit_lines(lengths, limit):
    rooms = []
    for length in sorted(lengths, reverse=True):
        room = min((room for room in rooms if room >= length), default=limit)
        if room != limit:
            rooms.remove(room)
        rooms.append(room - length)
    return sorted(rooms)


@pytest.mark.parametrize("seed", range(10))
def test_packing_is_best_fit_decreasing(pair, seed):
    draw = random.Random(seed)
    rows = counting_rows([draw.randint(1, 50) for _ in range(300)])
    (batch,) = Loader(pair(rows), 1000, 64, "packed", seed=seed)
    assert sorted((batch["segment_ids"] == 0).sum(axis=1)) == best_fit_lines(map(len, rows), 64)
    sequences = numpy.split(batch["input_ids"].ravel(), batch["cu_seqlens"][1:-1])
    assert sorted(part.tolist() for part in sequences if part[0]) == rows
    assert batch["cu_seqlens"].dtype == numpy.int32


def test_a_token_budget_batches_rows_as_fair_esm_does(pair):
    loader = Loader(pair(counting_rows([5, 2, 3, 9])), layout="padded", max_tokens=10, shuffle=False)
    assert [[row["row"] for row in loader.trace(step)] for step in range(3)] == [[1, 2], [0], [3]]
    assert [batch["input_ids"].shape for batch in loader] == [(2, 3), (1, 5), (1, 9)]
    capped = Loader(pair([[1]] * 7, "ones"), 3, layout="padded", max_tokens=10, shuffle=False)
    assert [len(batch["input_ids"]) for batch in capped] == [3, 3, 1]


def test_batches_are_their_holders_own(pair):
    data = pair(counting_rows([400]))
    kept = list(Loader(data, 1, 4, shuffle=False))
    for batch, same in zip(Loader(data, 1, 4, shuffle=False), kept, strict=True):
        batch["input_ids"] += 1
        assert batch["labels"].tolist() == same["input_ids"].tolist()
    assert numpy.ravel([batch["input_ids"] for batch in kept]).tolist() == list(range(1, 401))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"batch_size": -1}, ValueError, "batch_size"),
        ({"batch_size": 1.5}, TypeError, "batch_size"),
        ({"batch_size": 2**20, "length": 2**20}, ValueError, "batch_size times length"),
        ({"length": None}, ValueError, "padded"),
        ({"layout": "rows"}, ValueError, '"packed"'),
        ({"rank": 2, "world_size": 2}, ValueError, "rank"),
        ({"world_size": 2}, ValueError, "needs a rank"),
        ({"max_tokens": 9}, ValueError, "padded"),
        ({"overflow": "cut"}, ValueError, "windows"),
        ({"columns": ["nope"]}, ValueError, '"nope" is missing.*"input_ids"'),
        ({"columns": [1]}, TypeError, "columns"),
        ({"format": "jax"}, ValueError, "format"),
        ({"pin_memory": True}, ValueError, "torch"),
        ({"length": 100}, tokenmill.DatasetError, "10 tokens, too few for one window"),
        ({"length": 5}, tokenmill.DatasetError, "2 samples, too few for one step of 8"),
    ],
)
def test_wrong_options_are_named(pair, options, error, words):
    with pytest.raises(error, match=words):
        list(Loader(pair(counting_rows([10])), **{"length": 1, **options}))


def test_data_that_cannot_be_served_is_refused(tmp_path, pair):
    with pytest.raises(tokenmill.DatasetError, match="no tokens"):
        Loader(pair([], "empty"), layout="padded")
    with pytest.raises(tokenmill.DatasetError, match="no token ids"):
        Loader(write_pair(tmp_path / "floats", [[0.5]], "f4"))
    for mix in ({}, {pair([[1]]): 0}, {pair([[1]]): float("nan")}):
        with pytest.raises(ValueError, match="mix"):
            Loader(mix)


@pytest.mark.parametrize("layout", ["windows", "padded"])
def test_a_damaged_index_is_an_error_that_keeps_the_position(pair, layout):
    prefix = pair(counting_rows([4] * 4))
    with open(f"{prefix}.idx", "r+b") as index:
        index.seek(34 + 4 * 2)
        index.write(b"\xff\xff\xff\x7f")
    loader = Loader(prefix, 1, 4, layout, shuffle=False)
    steps = []
    for _ in range(2):
        with pytest.raises(tokenmill.DatasetError, match="row 2 outside"):
            for _ in loader:
                pass
        steps.append(loader.step)
    assert steps[0] == steps[1]
