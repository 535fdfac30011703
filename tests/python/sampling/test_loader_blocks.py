"""shuffle="blocks": the same samples for any ranks, each rank reading long runs of them."""

import itertools
import pickle
import random

import numpy
import pytest

import tokenmill
from made_datasets import counting_rows, write_pair, write_zero_pair
from proteins import RESIDUES, random_sequences, write_esm
from tokenmill import Loader, Sequences

LAYOUTS = {
    "windows": {"length": 7, "drop_last": False},
    "padded": {"layout": "padded", "length": None},
    "split": {"layout": "padded", "length": 5},
    "packed": {"layout": "packed", "length": 8},
}
BUDGET = {"layout": "padded", "max_tokens": 24}


def made(folder, rows, first=1):
    draw = random.Random(rows)
    return str(
        write_pair(folder / f"rows-{rows}", counting_rows(draw.choices(range(1, 13), k=rows), first), "i4")
    )


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return made(tmp_path_factory.mktemp("blocks"), 2100)


@pytest.fixture(scope="module")
def mix(data, tmp_path_factory):
    return {data: 2, made(tmp_path_factory.mktemp("blocks"), 300, first=100_000): 1}


@pytest.fixture(params=LAYOUTS)
def options(request):
    return LAYOUTS[request.param]


def ranks(data, count, global_batch=120, **options):
    options = {"shuffle": "blocks", "training": False, "threads": 0, **options}
    size = None if "max_tokens" in options else global_batch // count
    return [Loader(data, size, rank=rank, world_size=count, **options) for rank in range(count)]


def lines(batch):
    return [tokens for line in batch["input_ids"].tolist() if (tokens := list(filter(None, line)))]


def steps_of(loaders, stop=None):
    steps = itertools.islice(zip(*loaders, strict=True), stop)
    return [sorted(line for batch in step for line in lines(batch)) for step in steps]


def tokens_in(steps):
    return [token for step in steps for line in step for token in line]


@pytest.mark.parametrize("rows", [1, 2, 255, 257, 700, 1023])
@pytest.mark.parametrize("options", [*LAYOUTS.values(), BUDGET], ids=[*LAYOUTS, "budget"])
def test_each_token_comes_once_an_epoch(tmp_path, options, rows):
    data = made(tmp_path, rows)
    loaders = ranks(data, 3, seed=rows, **options)
    count = len(loaders[0])
    epochs = [steps_of(loaders) for _ in range(2)]
    for steps in epochs:
        assert sorted(tokens_in(steps)) == list(range(1, tokenmill.open(data).tokens + 1))
        assert len(steps) == count
    assert rows < 3 or epochs[0] != epochs[1]
    assert loaders[0].report()["served_tokens"] == tokenmill.open(data).tokens


@pytest.mark.parametrize("mixed", [False, True])
def test_global_batches_do_not_depend_on_ranks_and_resume_on_others(data, mix, options, mixed):
    data = mix if mixed else data
    expected = steps_of(ranks(data, 1, **options))
    assert steps_of(ranks(data, 8, **options | {"threads": 2})) == expected
    before, after = ranks(data, 5, **options), ranks(data, 6, **options)
    served = steps_of(before, 7)
    for loader in after:
        loader.load_state_dict(before[-1].state_dict())
    assert served + steps_of(pickle.loads(pickle.dumps(after))) == expected
    assert steps_of(ranks(data, 1, seed=1, **options), 1) != expected[:1]


def test_a_budget_deals_the_same_batches_to_any_ranks(mix):
    batches = steps_of(ranks(mix, 1, **BUDGET), 60)
    joined = [sorted(itertools.chain(*batches[first : first + 3])) for first in range(0, 60, 3)]
    assert steps_of(ranks(mix, 3, **BUDGET), 20) == joined


def test_a_dataset_goes_on_from_its_place_in_a_new_mix(data, mix, options):
    before, after = ranks(data, 2, **options), ranks(mix, 3, **options)
    served = tokens_in(steps_of(before, 5))
    for loader in after:
        loader.load_state_dict(before[0].state_dict(), strict=False)
    served += [token for token in tokens_in(steps_of(after, 8)) if token < 100_000]
    assert len(set(served)) == len(served)


def test_trace_tells_each_ranks_lines(mix):
    loaders = ranks(mix, 3, **LAYOUTS["packed"])
    traced = loaders[0].trace(0)
    for loader in loaders:
        own = [row for row in traced if row["rank"] == loader.rank]
        rows = [row["dataset"][row["row"]]["input_ids"] for row in own]
        tokens = [
            token for row, ids in zip(own, rows, strict=True) for token in ids[row["start"] : row["stop"]]
        ]
        assert tokens == tokens_in([lines(next(iter(loader)))])


def test_sequences_are_the_lines_of_one_rank(mix, options):
    sequences = Sequences(mix, shuffle="blocks", format="numpy", **options)
    batch = next(iter(Loader(mix, 50, shuffle="blocks", **options)))
    assert lines(sequences.collate([sequences[i] for i in range(50)])) == lines(batch)


def test_masks_do_not_depend_on_ranks(tmp_path):
    rows = iter(random_sequences(300, 100, RESIDUES))
    data = tokenmill.build(rows, write_esm(tmp_path / "esm"), tmp_path / "data", kind="protein")
    options = {"length": 50, "overflow": "crop", "noise": "mlm"}
    assert steps_of(ranks(data, 6, **options)) == steps_of(ranks(data, 1, **options))


@pytest.fixture(scope="module")
def long_rows(tmp_path_factory):
    """Each row is a window, and each lane has several blocks of them."""
    folder = tmp_path_factory.mktemp("blocks")
    return [str(write_zero_pair(folder / name, numpy.full(26_000, 8191))) for name in "abc"]


def traced_rows(loader, steps):
    return [
        (row["rank"], row["dataset"].path, row["row"]) for step in range(steps) for row in loader.trace(step)
    ]


@pytest.mark.parametrize(
    ("layout", "count", "datasets"),
    [("windows", 8, 1), ("windows", 7, 1), ("windows", 6, 3), ("padded", 5, 1), ("packed", 4, 1)],
)
def test_a_rank_reads_long_runs_of_neighbours(long_rows, layout, count, datasets):
    mix = dict(zip(long_rows[:datasets], [5, 3, 2], strict=False))
    loader = Loader(mix, 8, 8191, layout, shuffle="blocks", rank=0, world_size=count)
    served = set(traced_rows(loader, 16384 * datasets // (8 * count)))
    runs = sum((rank, source, row - 1) not in served for rank, source, row in served)
    # A block has 32 or 33 of these rows.
    assert len(served) / runs > (20 if datasets == 1 else 8)


def test_a_round_of_lanes_samples_the_dataset_evenly(long_rows):
    loader = Loader(long_rows[0], 512, 8191, shuffle="blocks")
    rows = [row for _, _, row in traced_rows(loader, 1)]
    assert numpy.histogram(rows, 8, (0, 26_000))[0].tolist() == pytest.approx([64] * 8, abs=2)
    assert abs(numpy.corrcoef(rows, range(512))[0, 1]) < 0.15


def test_rows_of_several_chunks_come_once_and_are_found_again(tmp_path):
    lengths = numpy.random.default_rng(0).integers(1, 40_000, 9000)
    data = tokenmill.open(write_zero_pair(tmp_path / "rows", lengths))
    for options in ({"layout": "padded", "length": 30_000}, {"layout": "packed", "length": 30_000}):
        loader = Loader(data, 100, shuffle="blocks", rank=0, world_size=3, training=False, **options)
        steps = [loader.trace(step) for step in range(len(loader))]
        served = numpy.zeros_like(lengths)
        for row in itertools.chain(*steps):
            served[row["row"]] += row["stop"] - row["start"]
        assert (served == lengths).all()
        fresh = Loader(data, 100, shuffle="blocks", rank=0, world_size=3, training=False, **options)
        assert fresh.trace(len(steps) - 2) == steps[-2]


def test_a_state_keeps_to_its_order(data):
    blocks, exact = Loader(data, length=7, shuffle="blocks"), Loader(data, length=7)
    for saved, other in [(blocks, exact), (exact, blocks)]:
        with pytest.raises(ValueError, match="saved with shuffle"):
            other.load_state_dict(saved.state_dict(), strict=False)


def test_bad_options_are_refused(data):
    with pytest.raises(ValueError, match="True, False or \"blocks\", not 'block'"):
        Loader(data, shuffle="block")
    with pytest.raises(ValueError, match="group_by_length draws rows from anywhere"):
        Loader(data, layout="padded", shuffle="blocks", group_by_length=True)
