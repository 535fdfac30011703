"""What a mix's weights mean, what its report says, and how a run goes on with another mix."""

import collections
import itertools
import json
import random
import subprocess
import sys

import numpy
import pytest

import tokenmill
from made_datasets import counting_rows, write_pair
from tokenmill import Loader

# Each dataset's tokens count up from its own multiple of this.
BLOCK = 1_000_000
LAYOUTS = {
    "windows": {"length": 16, "drop_last": False},
    "padded": {"layout": "padded", "length": 40},
    "split": {"layout": "padded", "length": 8},
    "packed": {"layout": "packed", "length": 16},
    "packed in order": {"layout": "packed", "length": 16, "shuffle": False},
    "budget": {"layout": "padded", "max_tokens": 64},
}


def made(folder, number, lengths):
    return str(write_pair(folder / str(number), counting_rows(lengths, number * BLOCK + 1), "i4"))


def tokens_by_dataset(batches):
    found = collections.defaultdict(list)
    for batch in batches:
        for token in batch["input_ids"][batch["input_ids"] != 0].tolist():
            found[token // BLOCK].append(token)
    return found


def take(loader, count):
    return list(itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), count))


@pytest.fixture(scope="module")
def long_and_short(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("rows"), random.Random(0)
    return [
        made(folder, 0, [draw.randint(70, 400) for _ in range(600)]),
        made(folder, 1, [draw.randint(2, 8) for _ in range(70_000)]),
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"drop_last": False},
        {"layout": "packed"},
        {"layout": "packed", "overflow": "cut"},
        {"layout": "packed", "overflow": "drop"},
        {"layout": "padded", "weight_by": "tokens"},
        {"layout": "padded", "weight_by": "tokens", "overflow": "crop"},
        {"layout": "padded", "weight_by": "tokens", "max_tokens": 128},
    ],
    ids=str,
)
@pytest.mark.parametrize("share", [0.5, 0.2])
def test_weights_are_shares_of_the_tokens_that_are_served(long_and_short, options, share):
    loader = Loader(dict(zip(long_and_short, [share, 1 - share], strict=True)), 64, 128, **options)
    report, served = loader.report(), tokens_by_dataset(loader)
    assert len(served[0]) / (len(served[0]) + len(served[1])) == pytest.approx(share, abs=0.01)
    assert [own["served_tokens"] for own in report["datasets"]] == [len(served[0]), len(served[1])]


def test_a_short_last_window_does_not_change_the_share(tmp_path):
    mix = {made(tmp_path, 0, [65]): 1, made(tmp_path, 1, [64] * 300): 1}
    served = tokens_by_dataset(Loader(mix, 8, 64, shuffle=False))
    assert len(served[0]) == pytest.approx(len(served[1]), rel=0.02)


@pytest.mark.parametrize(
    "options", [{"layout": "padded"}, {"layout": "packed", "weight_by": "rows"}, {"weight_by": "rows"}]
)
def test_or_shares_of_the_rows(long_and_short, options):
    loader = Loader(dict(zip(long_and_short, [1, 3], strict=True)), 64, 128, **options)
    starts = [{row["input_ids"][0] for row in tokenmill.open(path)} for path in long_and_short]
    report, served = loader.report(), tokens_by_dataset(loader)
    rows = [sum(token in starts[i] for token in served[i]) for i in range(2)]
    assert rows[0] / sum(rows) == pytest.approx(0.25, abs=0.01)
    assert [own["served_rows"] for own in report["datasets"]] == rows


@pytest.mark.parametrize("layout", ["padded", "packed"])
def test_the_report_has_each_datasets_own_account(tmp_path, layout):
    mix = {made(tmp_path, 0, [8, 20, 8, 11]): 3, made(tmp_path, 1, [8] * 12): 1}
    loader = Loader(mix, 1, 8, layout, overflow="cut")
    report = json.loads(json.dumps(loader.report()))
    nothing = dict.fromkeys(
        ["dropped_tokens", "left_over_tokens", "repeated_tokens", "split_rows", "dropped_rows"], 0
    )
    first, second = ({"path": path, "weight": weight, **nothing} for path, weight in mix.items())
    first |= {
        "repeats": 3,
        "rows": 12,
        "served_rows": 12,
        "tokens": 141,
        "served_tokens": 96,
        "cut_rows": 6,
        "cut_tokens": 45,
    }
    second |= {
        "repeats": 4 / 12,
        "rows": 4,
        "served_rows": 4,
        "tokens": 32,
        "served_tokens": 32,
        "cut_rows": 0,
        "cut_tokens": 0,
    }
    assert report["datasets"] == [first, second]
    assert (report["tokens"], report["cut_tokens"], report["repeats"]) == (173, 45, [3, 4 / 12])


@pytest.mark.parametrize("layout", ["padded", "packed"])
def test_the_reports_of_all_epochs_of_a_pass_add_up_to_its_losses(tmp_path, layout):
    mix = {made(tmp_path, 0, [8, 9] * 5000): 1, made(tmp_path, 1, [8] * 2500): 5}
    loader, dropped = Loader(mix, 100, 8, layout, overflow="drop"), []
    for epoch in range(4):
        loader.set_epoch(epoch)
        dropped.append(loader.report()["datasets"][0]["dropped_rows"])
    assert sum(dropped) == 5000 and min(dropped) > 1100


def assert_passes_are_whole(tokens, path):
    """No token comes again before all of its dataset has come."""
    counts = collections.Counter(tokens)
    counts = [*counts.values(), *[0] * (len(counts) < tokenmill.open(path).tokens)]
    assert max(counts) - min(counts) <= 1


@pytest.mark.parametrize("options", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("seed", range(4))
def test_each_dataset_goes_on_from_its_place_through_any_changes_of_the_mix(tmp_path, options, seed):
    draw = random.Random(seed)
    paths = [
        made(tmp_path, i, [draw.randint(2, 30) for _ in range(rows)])
        for i, rows in enumerate([40, 300, 9000])
    ]
    options = {**options, "seed": seed, "batch_size": 20, "training": False}
    served, state = [], None
    for _ in range(6):
        mix = {path: draw.choice([1, 2, 7]) for path in draw.sample(paths, draw.randint(1, 3))}
        loader = Loader(mix, **options)
        if state:
            loader.load_state_dict(json.loads(json.dumps(state, sort_keys=True)), strict=False)
        assert loader.step == len(served)
        served += take(loader, draw.choice([1, 3, 150]))
        state = loader.state_dict()

        same = Loader(mix, **options)
        same.load_state_dict(state)
        assert same.state_dict() == state
        assert tokens_by_dataset(take(same, 3)) == tokens_by_dataset(take(loader, 3))
        for number, tokens in tokens_by_dataset(served).items():
            assert_passes_are_whole(tokens, paths[number])


def test_new_weights_hold_at_once_and_the_earlier_mix_is_out_of_reach(tmp_path):
    old, new = made(tmp_path, 0, [4] * 400), made(tmp_path, 1, [4] * 400)
    before = Loader(old, 8, 4)
    take(before, 60)
    after = Loader({new: 3, old: 1}, 4, 4, rank=1, world_size=2)
    with pytest.raises(tokenmill.DatasetError, match="strict=False"):
        after.load_state_dict(before.state_dict())
    after.load_state_dict(before.state_dict(), strict=False)
    assert (after.epoch, after.step) == (1, 60)
    assert collections.Counter(str(row["dataset"].path) for row in after.trace(60)) == {new: 6, old: 2}
    first = take(after, 1)[0]["input_ids"]
    after.set_epoch(3)
    assert after.step == 60 + 2 * len(after)
    after.seek(60)
    assert numpy.array_equal(take(after, 1)[0]["input_ids"], first)
    for move in (lambda: after.seek(59), lambda: after.trace(0), lambda: after.set_epoch(0)):
        with pytest.raises(ValueError, match="before this mix took over, at step 60"):
            move()


def test_a_place_is_refused_where_it_would_mean_other_samples(tmp_path):
    old, new = made(tmp_path, 0, [9] * 40), made(tmp_path, 1, [9] * 40)
    options = {"batch_size": 2, "length": 8, "layout": "padded"}
    state = Loader(old, **options).state_dict()
    for change, words in [
        ({"length": 4}, "length 8"),
        ({"overflow": "cut"}, 'overflow "split"'),
        ({"seed": 1}, "seed"),
    ]:
        with pytest.raises(ValueError, match=words):
            Loader({old: 1, new: 1}, **options | change).load_state_dict(state, strict=False)
    state = Loader(old, **options, group_by_length=True).state_dict()
    with pytest.raises(ValueError, match="group_by_length"):
        Loader({old: 1, new: 1}, **options, group_by_length=True).load_state_dict(state, strict=False)


def test_a_mix_may_have_more_datasets_than_the_process_has_descriptors(build):
    script = """
import resource, sys, tokenmill
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
loader = tokenmill.Loader({tokenmill.open(sys.argv[1]): 1 for _ in range(1100)}, 100, 64, "packed")
print(sum(len(batch["input_ids"]) for batch in loader))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, build(iter(["a b"])).path], text=True)
        == "1100\n"
    )
