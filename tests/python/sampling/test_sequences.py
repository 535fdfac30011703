"""Sequences gives the Loader's lines by number. tests/conformance/test_trainers.py trains on them."""

import itertools
import multiprocessing
import pickle
import random
import shutil

import numpy
import pytest

import tokenmill
from made_datasets import counting_rows, write_dataset
from proteins import random_sequences, write_esm
from tokenmill import Loader, Sequences
from tokenmill.megatron import BlendedDataset, GPTDataset, GPTDatasetConfig

OPTIONS = [
    {},
    {"layout": "windows", "shuffle": False, "labels": "next"},
    {"layout": "windows", "isolate_rows": True, "columns": ["note", "score"]},
    {"layout": "padded"},
    {"layout": "padded", "padding": "longest", "overflow": "cut", "pad_id": 7},
    {"layout": "packed"},
    {"layout": "packed", "overflow": "crop", "seed": 3, "weight_by": "rows"},
]


def made(folder, count):
    draw = random.Random(count)
    rows = counting_rows([draw.randint(2, 24) for _ in range(count)])
    return write_dataset(
        folder / str(count),
        rows,
        weights=[[0.5] * len(row) for row in rows],
        score=numpy.arange(count),
        box=numpy.arange(2.0 * count).reshape(-1, 2),
        note=[f"row {row[0]}" for row in rows],
        extra=[row[:1] * draw.randint(1, 3) for row in rows],
    )


def plain(batch):
    return {
        name: (numpy.asarray(value).dtype, numpy.asarray(value).tolist()) for name, value in batch.items()
    }


def assert_same_batches(data, options, epochs=2):
    options = {"shuffle": True} | options
    sequences = Sequences(data, 16, **options, format="numpy")
    loader = Loader(data, 5, 16, **options)
    assert len(sequences) == len(Loader(data, 1, 16, **options))
    for epoch in range(epochs):
        sequences.set_epoch(epoch)
        sequences, first = pickle.loads(pickle.dumps(sequences)), 0
        for batch in loader:
            items = [sequences[first + line] for line in range(len(batch["input_ids"]))]
            assert plain(sequences.collate(items)) == plain(batch)
            first += len(items)
        assert len(sequences) - first < 5


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("mixed", [False, True])
def test_collated_items_are_the_loaders_batches(tmp_path, options, mixed):
    data = {made(tmp_path, 70): 1, made(tmp_path, 200): 1} if mixed else made(tmp_path, 200)
    moves_on = options.get("shuffle", True) and (mixed or options.get("layout") != "padded")
    assert_same_batches(data, options, epochs=2 if moves_on else 1)


@pytest.mark.parametrize(
    "options", [{"layout": "padded"}, {"shuffle": False, "layout": "padded", "overflow": "crop"}]
)
def test_plain_rows_and_an_evaluation_are_the_same_in_every_epoch(tmp_path, options):
    sequences = Sequences(made(tmp_path, 50), 16, **options)
    first = list(map(plain, sequences))
    sequences.set_epoch(1)
    assert list(map(plain, sequences)) == first


def _send_first_items(sequences, connection):
    while connection.recv():
        connection.send(plain(sequences[0]))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_worker_that_lives_on_follows_the_epoch(tmp_path, start):
    sequences, context = Sequences(made(tmp_path, 200), 16), multiprocessing.get_context(start)
    ours, theirs = context.Pipe()
    worker = context.Process(target=_send_first_items, args=(sequences, theirs), daemon=True)
    worker.start()
    theirs.close()
    seen = []
    for epoch in range(2):
        sequences.set_epoch(epoch)
        ours.send(True)
        seen.append(ours.recv())
        assert seen[-1] == plain(sequences[0])
    ours.send(False)
    worker.join()
    assert seen[0] != seen[1]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_what_a_pools_worker_cannot_open_is_an_error_of_its_task(tmp_path):
    data = tokenmill.open(made(tmp_path, 50))
    part = GPTDataset(data, config := GPTDatasetConfig(random_seed=0, sequence_length=8, format="numpy"))
    given = [data, Loader(data, 2, 8), Sequences(data, 8), part, BlendedDataset([part], [1.0], 4, config)]
    shutil.rmtree(data.path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for each in given:
            with pytest.raises((tokenmill.DatasetError, FileNotFoundError), match=str(tmp_path)):
                pool.apply_async(len, [each]).get(60)


def test_weights_that_a_trainer_has_removed_are_missed(tmp_path):
    data = write_dataset(tmp_path / "data", [[1, 2, 3]], labels=[[-100, 2, 3]], loss_scale=[[0.0, 2.0, 1.0]])
    stripped = {name: Sequences(data, 4, "padded")[0][name] for name in ("input_ids", "labels")}
    with pytest.raises(ValueError, match=r"(?s)lack loss_scale.*remove_unused_columns=False"):
        Sequences(data, 4, "padded").collate([stripped])
    assert (
        Sequences(data, 4, "padded", columns=[], format="numpy").collate([stripped]).keys() == stripped.keys()
    )


@pytest.mark.parametrize(
    "options", [{"noise": "diffusion", "layout": "packed"}, {"noise": "mlm", "training": False}]
)
def test_so_are_their_crops_and_masks(tmp_path, options):
    data = tokenmill.build(
        iter(random_sequences(60, 30)), write_esm(tmp_path / "esm"), tmp_path / "out", kind="protein"
    )
    assert_same_batches(
        data, {**options, "overflow": "crop"}, epochs=2 if options.get("training", True) else 1
    )


def test_any_order_of_access_gives_each_token_once(tmp_path):
    data = tokenmill.open(made(tmp_path, 20_000))
    sequences = Sequences(data, 16, "packed")
    order = random.Random(0).sample(range(len(sequences)), len(sequences))
    served = numpy.concatenate([sequences[index]["input_ids"] for index in order])
    assert numpy.array_equal(numpy.sort(served[served != 0]), numpy.arange(1, data.tokens + 1))
    assert sequences.report()["served_tokens"] == data.tokens
    assert plain(sequences[-1]) == plain(sequences[len(sequences) - 1])
    with pytest.raises(IndexError, match="no sequence"):
        sequences[len(sequences)]


def test_it_is_not_sharded_by_the_launchers_variables(tmp_path, monkeypatch):
    data = made(tmp_path, 50)
    alone = list(map(plain, Sequences(data, 16)))
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert list(map(plain, Sequences(data, 16))) == alone


def test_collate_needs_only_what_a_trainer_leaves_in_the_items(tmp_path):
    sequences = Sequences(made(tmp_path, 50), 16, "packed", format="numpy")
    items = list(itertools.islice(sequences, 3))
    whole = plain(sequences.collate(items))
    kept = plain(
        sequences.collate([{name: item[name] for name in ("input_ids", "position_ids")} for item in items])
    )
    assert kept.items() <= whole.items() and {"cu_seq_lens_q", "use_cache", "seq_idx"} <= kept.keys()
    with pytest.raises(ValueError, match="position_ids"):
        sequences.collate([{"input_ids": item["input_ids"]} for item in items])


def test_long_chats_are_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match="1 row above 2 tokens"):
        Sequences(write_dataset(tmp_path, [[1, 2, 3]], labels=[[-100, 2, 3]]), 2)


def test_lines_with_nothing_to_train_stay_and_only_a_whole_batch_of_them_is_mended(tmp_path):
    rows = counting_rows([32] * 10)
    data = write_dataset(tmp_path, rows, labels=[[-100] * 24 + row[24:] for row in rows])
    sequences = Sequences(data, 8, "windows", format="numpy")
    assert sorted(item["input_ids"][0] for item in sequences) == list(range(1, 321, 8))
    untrained = [item for item in sequences if item["labels"].max() == -100]
    assert (sequences.collate(untrained[:3])["labels"] != -100).any(axis=1).tolist() == [False, False, True]


def test_a_column_with_the_name_of_a_packed_batchs_key_is_served_in_padded_rows(tmp_path):
    data = write_dataset(tmp_path / "data", counting_rows([3, 4]), use_cache=numpy.array([7, 8]))
    options = {"length": 4, "layout": "padded", "shuffle": False, "format": "numpy"}
    sequences = Sequences(data, **options)
    assert sequences.collate(list(sequences))["use_cache"].tolist() == [7, 8]
    assert next(iter(Loader(data, 2, **options)))["use_cache"].tolist() == [7, 8]


def test_max_seqlen_is_an_int(tmp_path):
    data = write_dataset(tmp_path / "data", counting_rows([3, 4]))
    sequences = Sequences(data, 7, "packed", format="numpy")
    for batch in (sequences.collate([sequences[0]]), next(iter(Loader(data, 1, 7, "packed")))):
        assert isinstance(batch["max_seqlen"], int) and batch["max_seqlen"] == 4


def test_padded_rows_keep_their_order_so_that_predictions_line_up(tmp_path):
    rows = [list(range(10 + row, 30 + row)) for row in range(40)]
    data = write_dataset(tmp_path, rows)
    sequences = Sequences(data, 20, "padded")
    for each in (sequences, pickle.loads(pickle.dumps(sequences))):
        assert [item["input_ids"].tolist() for item in each] == rows
    assert [item["input_ids"].tolist() for item in Sequences(data, 20, "padded", shuffle=True)] != rows
    # They are still for training, so each epoch crops them anew.
    cropped, starts = Sequences(data, 4, "padded", overflow="crop"), []
    for epoch in range(2):
        cropped.set_epoch(epoch)
        starts.append([item["input_ids"][0] for item in cropped])
        assert all(start in row for start, row in zip(starts[-1], rows, strict=True))
    assert starts[0] != starts[1]
