"""Which rows come when: shuffling, mixing, ranks, resuming, skipping and tracing."""

import collections
import itertools
import json
import os
import pickle
import random
import shutil
import subprocess
import sys

import numpy
import pytest

import tokenmill
from made_datasets import counting_rows, write_dataset, write_pair
from tokenmill import Loader

LAYOUTS = {
    "windows": {"length": 7},
    "whole windows": {"length": 7, "drop_last": False},
    "padded": {"layout": "padded", "length": 12, "overflow": "cut"},
    "split": {"layout": "padded", "length": 5, "overflow": "split"},
    "packed": {"layout": "packed", "length": 8},
}
BUDGET = {"layout": "padded", "max_tokens": 24}


def made(folder, name, rows, first=1):
    draw = random.Random(name)
    lengths = [draw.randint(1, 12) for _ in range(rows)]
    return str(write_pair(folder / name, counting_rows(lengths, first), "i4"))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return made(tmp_path_factory.mktemp("rows"), "small", 61)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Several chunks' worth of rows."""
    return made(tmp_path_factory.mktemp("rows"), "large", 13_000, first=1000)


@pytest.fixture(params=LAYOUTS)
def options(request):
    return LAYOUTS[request.param]


def lines(batch):
    return [tokens for line in batch["input_ids"].tolist() if (tokens := list(filter(None, line)))]


def steps_of(*loaders):
    """The rest of the epoch, with each step's lines of all ranks together."""
    return [[line for batch in step for line in lines(batch)] for step in zip(*loaders, strict=True)]


def ranks(data, count, global_batch=12, **options):
    return [
        Loader(data, global_batch // count, rank=rank, world_size=count, **options) for rank in range(count)
    ]


def endless(loader):
    while True:
        yield from map(lines, loader)


def take(loader, count):
    return list(itertools.islice(endless(loader), count))


@pytest.mark.parametrize("mixed", [False, True])
def test_global_batches_do_not_depend_on_ranks_or_threads(small, large, options, mixed):
    data = {small: 1, large: 2} if mixed else large
    expected = steps_of(*ranks(data, 1, 120, threads=0, **options))
    assert len(expected) == len(Loader(data, 120, **options))
    for count, threads in [(1, 5), (3, 1), (4, None)]:
        assert steps_of(*ranks(data, count, 120, threads=threads, **options)) == expected


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("count", [1, 3, 12])
def test_evaluation_sees_each_token_once_in_equal_steps(small, options, count, shuffle):
    loaders = ranks(small, count, **{**options, "drop_last": False}, shuffle=shuffle, training=False)
    seen = [token for step in steps_of(*loaders) for line in step for token in line]
    assert sorted(seen) == list(range(1, tokenmill.open(small).tokens + 1))


def test_in_an_evaluation_a_rank_with_no_row_left_gets_a_line_of_padding(tmp_path):
    data = write_dataset(tmp_path, [[5]], score=numpy.array([3]), note=["a"])
    (batch,) = Loader(data, 2, 2, "padded", shuffle=False, rank=1, world_size=2)
    assert {name: numpy.asarray(value).tolist() for name, value in batch.items()} == {
        "input_ids": [[0, 0]],
        "labels": [[-100, -100]],
        "attention_mask": [[0, 0]],
        "score": [-1],
        "note": [""],
    }


def test_a_budget_holds_and_gives_any_ranks_the_same_batches(large):
    alone = list(Loader(large, **BUDGET))
    assert max(batch["input_ids"].size for batch in alone) == 24
    together = steps_of(*(Loader(large, rank=rank, world_size=3, **BUDGET) for rank in range(3)))
    served = [line for step in together for line in step]
    assert served == [line for batch in alone for line in lines(batch)]
    assert sorted(served) == [row["input_ids"].tolist() for row in tokenmill.open(large)]


def test_seeds_and_epochs_give_other_orders_of_equal_length(large, options):
    loader = Loader(large, 100, **options)
    first, second, other = steps_of(loader), steps_of(loader), steps_of(Loader(large, 100, seed=1, **options))
    assert first[0] != second[0] != other[0] != first[0]
    assert len(first) == len(second) == len(loader)
    assert (loader.epoch, loader.step) == (2, 2 * len(first))


def test_every_order_is_about_as_likely(tmp_path):
    loader = Loader(write_pair(tmp_path / "four", counting_rows([1] * 4)), 4, 1, threads=0)
    counts = collections.Counter(map(str, take(loader, 4800)))
    # The 99.99th percentile of chi-square with 23 degrees of freedom.
    assert len(counts) == 24 and sum((count - 200) ** 2 / 200 for count in counts.values()) < 57.1


def test_the_order_never_changes(small):
    """Saved positions rely on it. If it must change, so must the state's version."""
    loader = Loader(small, 2, layout="packed", length=16, seed=3)
    assert [[row["row"] for row in loader.trace(step)] for step in (0, 1000)] == [
        [1, 41, 56, 49, 43],
        [28, 53, 55, 45, 25, 11, 12],
    ]
    assert loader.state_dict()["version"] == 2


def test_a_mix_stays_within_a_small_source_and_reports_its_repeats(tmp_path):
    few = write_pair(tmp_path / "few", [[1], [2]])
    loader = Loader({few: 0.001, write_pair(tmp_path / "many", [[7]] * 2998): 0.999}, 1, 1, "padded")
    assert loader.report()["repeats"] == [3 / 2, 2997 / 2998]
    drawn = numpy.ravel(take(loader, 6000))
    for length in range(1, 3001):
        assert abs((drawn[:length] != 7).sum() - 0.001 * length) <= 0.5 + 1e-9
    assert numpy.sort(drawn[drawn != 7].reshape(3, 2)).tolist() == [[1, 2]] * 3


def test_a_mix_follows_its_weights_at_every_length(tmp_path):
    weights = [5, 1, 0.25, 3, 2]
    mix = {write_pair(tmp_path / str(i), [[i + 1]] * 50): weight for i, weight in enumerate(weights)}
    drawn = numpy.ravel(take(Loader(mix, 250, 1), 4))
    for i, weight in enumerate(weights):
        assert abs(numpy.cumsum(drawn == i + 1) - numpy.arange(1, 1001) * weight / sum(weights)).max() <= 1.5


def test_a_mix_of_labelled_and_plain_rows_trains_on_both(tmp_path):
    chat = write_dataset(tmp_path / "chat", [[1, 2]], labels=[[-100, 2]])
    plain = write_pair(tmp_path / "plain", [[3, 4]])
    (batch,) = Loader({chat: 1, plain: 1}, 2, 2, "padded")
    assert batch["labels"].tolist() == [[-100, 2], [3, 4]]
    weighted = write_dataset(tmp_path / "weighted", [[1]], loss_scale=[[0.5]])
    with pytest.raises(ValueError, match=r"loss_scale.* is missing from"):
        Loader({weighted: 1, plain: 1}, 2, 2, "padded")


RESUME = """
import itertools, json, sys, tokenmill
data, options, states, total = json.load(sys.stdin)
for step, state in enumerate(states):
    loader = tokenmill.Loader(data, **options)
    loader.load_state_dict(state)
    batches = itertools.islice(itertools.chain(loader, loader, loader), total - step)
    print(json.dumps([batch["input_ids"].tolist() for batch in batches]))
"""


@pytest.mark.parametrize("options", [*({"batch_size": 5, **o} for o in LAYOUTS.values()), BUDGET], ids=str)
def test_a_new_process_resumes_at_every_step_of_two_epochs(small, options):
    loader = Loader(small, **options)
    stream, states = [], [loader.state_dict()]
    for batch in itertools.chain(loader, loader):
        stream.append(batch["input_ids"].tolist())
        states.append(loader.state_dict())
    task = json.dumps([small, options, states, len(stream)], sort_keys=True)
    done = subprocess.run(
        [sys.executable, "-c", RESUME], input=task, capture_output=True, text=True, check=True
    )
    assert list(map(json.loads, done.stdout.splitlines())) == [stream[step:] for step in range(len(states))]


@pytest.mark.parametrize("mixed", [False, True])
def test_a_run_resumes_on_two_then_one_then_four_ranks(small, large, options, mixed):
    data = {small: 1, large: 9} if mixed else large
    expected = take(Loader(data, 400, **options), 120)
    served, state = [], None
    for count in (2, 1, 4):
        loaders = ranks(data, count, 400, **options)
        for loader in loaders if state else []:
            loader.load_state_dict(state)
        served += [
            list(itertools.chain(*step)) for step in zip(*(take(each, 40) for each in loaders), strict=True)
        ]
        state = loaders[0].state_dict()
        assert all(loader.state_dict() == state for loader in loaders)
    assert served == expected


def test_another_global_batch_loses_no_sample_and_keeps_the_past_traceable(small, options):
    options = {**options, "drop_last": False}
    before, after = Loader(small, 5, **options), Loader(small, 3, **options)
    served = take(before, 3)
    after.load_state_dict(before.state_dict())
    served += steps_of(after)
    assert list(itertools.chain(*served)) == list(itertools.chain(*steps_of(Loader(small, 1, **options))))
    assert [traced_lines(after, step) for step in range(len(served))] == served


def test_the_state_of_other_data_or_another_order_is_refused(small, large, tmp_path):
    state = Loader(small, 2, 4).state_dict()
    for suffix in (".bin", ".idx"):
        shutil.copy(small + suffix, tmp_path / f"moved{suffix}")
    Loader(tmp_path / "moved", 2, 4).load_state_dict(state)
    with open(tmp_path / "moved.bin", "r+b") as file:
        file.seek(100)
        file.write(b"\xff")
    for other in (tmp_path / "moved", large, {small: 1, large: 1}):
        with pytest.raises(tokenmill.DatasetError, match="other data"):
            Loader(other, 2, 4).load_state_dict(state)
    with pytest.raises(tokenmill.DatasetError, match="weight"):
        Loader({small: 1, large: 2}, 2, 4).load_state_dict(Loader({small: 1, large: 1}, 2, 4).state_dict())
    with pytest.raises(ValueError, match="seed 0, but this loader has 5"):
        Loader(small, 2, 4, seed=5).load_state_dict(state)
    for key, value in itertools.product(state, [None, -1, "x"]):
        with pytest.raises(ValueError, match="state"):
            Loader(small, 2, 4).load_state_dict({**state, key: value})


def test_a_rebuild_with_one_other_token_is_other_data(build):
    state = Loader(build(iter(["a b"])), 1, 1).state_dict()
    with pytest.raises(tokenmill.DatasetError, match="fingerprint"):
        Loader(build(iter(["a c"])), 1, 1).load_state_dict(state)


def test_skipped_steps_leave_the_others_as_they_were(small, options):
    loader = Loader(small, 5, **options)
    count, expected = len(loader), take(Loader(small, 5, **options), 100)
    skipped = [(3, 5), (0, 1), (4, 6), (count - 1, 2 * count + 2)]
    for start, stop in skipped:
        loader.skip(start, stop)
    served = take(loader, 2)
    resumed = Loader(small, 5, **options)
    resumed.load_state_dict(loader.state_dict())
    kept = [step for step in range(100) if not any(start <= step < stop for start, stop in skipped)][:30]
    assert served + take(resumed, 28) == [expected[step] for step in kept]
    assert resumed.step == kept[-1] + 1


def traced_lines(loader, step):
    found = collections.defaultdict(list)
    for row in loader.trace(step):
        tokens = row["dataset"][row["row"]]["input_ids"][row["start"] : row["stop"]]
        found[row["rank"], row["line"]] += tokens.tolist()
    return list(found.values())


@pytest.mark.parametrize("mixed", [False, True])
def test_any_step_can_be_traced_and_sought(small, large, options, mixed):
    data = {small: 1, large: 3} if mixed else large
    expected = take(Loader(data, 600, **options), 90)
    loader, alone = Loader(data, 200, rank=1, world_size=3, **options), Loader(data, 600, **options)
    for step in random.Random(0).sample(range(90), 8):
        assert traced_lines(loader, step) == expected[step]
        alone.seek(step)
        assert take(alone, 1) == [expected[step]]


def test_a_trace_leads_to_the_input_line(build, sample_corpus):
    (row,) = Loader(build(sample_corpus), 1, None, "padded", shuffle=False).trace(2)
    assert row["origin"] == (str(sample_corpus), 3)


def test_far_steps_and_epochs_are_reached_at_once(small, options):
    sought, set_ = Loader(small, 5, **options), Loader(small, 5, **options)
    sought.seek(10**9 * len(sought))
    set_.set_epoch(10**9)
    assert (sought.epoch, set_.step) == (10**9, sought.step)
    assert take(sought, 2) == take(set_, 2)


def test_loops_that_count_their_own_steps_get_whole_epochs(small, options):
    loader, plain = Loader(small, 5, **options), Loader(small, 5, **options)
    for epoch in range(4):
        if epoch % 2:
            loader.set_epoch(epoch)
        assert list(map(lines, itertools.islice(loader, len(loader)))) == steps_of(plain)


def test_a_running_loader_can_be_pickled_and_forked(large, options):
    loader = Loader(large, 50, **options)
    take(loader, 3)
    expected = take(pickle.loads(pickle.dumps(loader)), 20)
    if (child := os.fork()) == 0:
        try:
            same = take(loader, 20) == expected
            del loader
            os._exit(0 if same else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert take(loader, 20) == expected


def test_a_pickle_stands_where_its_original_does_after_any_moves(large):
    earlier, loader = Loader(large, 4, 16), Loader(large, 8, 16)
    take(earlier, 10)
    loader.load_state_dict(earlier.state_dict())
    loader.seek(2)
    loader.seek(20)
    assert pickle.loads(pickle.dumps(loader)).state_dict() == loader.state_dict()


def test_a_bookmark_past_the_data_is_an_error(small):
    loader = Loader(small, 2, 16, "packed")
    len(loader)
    state = loader.state_dict() | {"epoch": 1}
    state["places"][0] |= {"pass": 1, "bookmark": {"chunk": 1, "sample": 0}}
    loader.load_state_dict(state)
    with pytest.raises(ValueError, match="state"):
        take(loader, 1)
