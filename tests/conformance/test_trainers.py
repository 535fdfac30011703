"""The real trainers and launchers, on two ranks: who trains on what, and with which loss."""

import collections
import json
import math
import random
import subprocess
import sys

import pytest
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

import tokenmill
from installing import program
from made_datasets import counting_rows, write_dataset
from training_runs import Wrapped

TORCHRUN = [
    sys.executable,
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
]
# With batches of 2 on 2 ranks, the last step has one row.
ROWS = 21


@pytest.fixture
def folder(tmp_path):
    draw = random.Random(0)
    write_dataset(tmp_path / "text", counting_rows([draw.randint(2, 16) for _ in range(ROWS)]))
    chats = counting_rows([draw.randint(4, 9) for _ in range(12)], first=2000)
    write_dataset(tmp_path / "chats", chats, labels=[[-100, -100, *row[2:]] for row in chats])
    return tmp_path


@pytest.fixture
def launch(folder, repository):
    def run(kind, *arguments, launcher=TORCHRUN, fails=False):
        command = [
            *launcher,
            repository / "tests/support/training_runs.py",
            kind,
            folder,
            *map(str, arguments),
        ]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert (done.returncode != 0) == fails, done.stderr
        if fails:
            return done.stderr
        files = [folder / f"rank-{rank}.json" for rank in range(2)]
        results = [json.loads(file.read_text()) for file in files]
        for file in files:
            file.unlink()
        return results

    return run


def assert_each_token_is_trained(ranks, folder, most_repeated):
    counts = collections.Counter(token for rank in ranks for line in rank["seen"] for token in line if token)
    assert sorted(counts) == list(range(1, tokenmill.open(folder / "text").tokens + 1))
    assert counts.total() - len(counts) <= most_repeated
    assert all(math.isfinite(loss) for rank in ranks for loss in rank["losses"])


@pytest.mark.parametrize(
    ("layout", "workers"), [("windows", 0), ("packed", 2), ("padded", 0), ("mix", 0), ("mix", 1)]
)
def test_the_trainer_takes_each_sequence_once_in_an_epoch_and_resumes(folder, launch, layout, workers):
    mix = {folder / "text": 1, folder / "chats": 1}
    data = (
        tokenmill.Sequences(mix, 16, "packed")
        if layout == "mix"
        else tokenmill.Sequences(folder / "text", 16, layout)
    )
    unbroken = launch("trainer", layout, workers)
    steps = math.ceil(len(data) / 4)
    assert len(unbroken[0]["losses"]) == 2 * steps and all(map(math.isfinite, unbroken[0]["losses"]))
    for epoch in range(2):
        data.set_epoch(epoch)
        expected = collections.Counter(tuple(item["input_ids"]) for item in data)
        seen = collections.Counter(
            tuple(line) for rank in unbroken for line in rank["seen"][2 * steps * epoch :][: 2 * steps]
        )
        # accelerate fills the last step up with the epoch's first lines.
        assert (
            seen >= expected
            and (seen - expected).total() == -len(data) % 4
            and seen.keys() == expected.keys()
        )

    resumed = launch("trainer", layout, workers, folder / f"run/checkpoint-{steps + 1}")
    assert [rank["seen"] for rank in resumed] == [rank["seen"][2 * steps + 2 :] for rank in unbroken]
    assert resumed[0]["losses"] == pytest.approx(unbroken[0]["losses"], abs=1e-6)


@pytest.mark.parametrize("dispatch", ["dispatch", "shard"])
def test_a_loader_that_the_trainer_would_shard_again_is_refused(launch, dispatch):
    assert "Use tokenmill.Sequences" in launch("wrapped_trainer", dispatch, fails=True)


@pytest.mark.parametrize("source", ["loader", "sequences"])
def test_accelerate(folder, launch, source):
    assert_each_token_is_trained(launch("accelerated", source), folder, most_repeated=3 * 16)


@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn"])
def test_a_loader_that_is_made_before_lightning_starts_its_ranks(folder, launch, strategy):
    ranks = launch("under_lightning", strategy, launcher=[sys.executable])
    assert_each_token_is_trained(ranks, folder, most_repeated=16)
    assert len(ranks[0]["losses"]) == len(ranks[1]["losses"]) == 6


def test_a_process_group_that_starts_after_the_loader_was_made(folder, launch):
    assert_each_token_is_trained(launch("late_group", launcher=[sys.executable]), folder, most_repeated=16)


def test_mpi(folder, launch):
    ranks = launch("launched", launcher=[program("mpiexec"), "-n", "2", sys.executable])
    assert_each_token_is_trained(ranks, folder, most_repeated=16)


def test_the_example_learns(repository, tmp_path):
    done = subprocess.run(
        [*TORCHRUN, repository / "examples/trainer_chat.py", tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    history = json.loads((tmp_path / "run/checkpoint-40/trainer_state.json").read_text())["log_history"]
    assert history[-1]["loss"] < history[0]["loss"] / 2


class MadeInWorker(IterableDataset):
    def __init__(self, data, shards):
        self.data, self.shards = data, shards

    def __iter__(self):
        worker = get_worker_info()
        place = {"rank": worker.id, "world_size": worker.num_workers} if self.shards else {}
        return iter(tokenmill.Loader(self.data, 1, 16, "padded", shuffle=False, **place))


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers_never_repeat_a_batch(folder, start):
    text, options = folder / "text", {"batch_size": None, "multiprocessing_context": start}
    for dataset, workers in [
        (Wrapped(tokenmill.Loader(text, 1, 16)), 1),
        (Wrapped(tokenmill.Loader(text, 1, 16)), 2),
        (MadeInWorker(text, False), 2),
    ]:
        with pytest.raises(ValueError, match=r"tokenmill\.Sequences"):
            list(DataLoader(dataset, num_workers=workers, **options))
    sequences = tokenmill.Sequences(text, 16, "packed")
    for batches in (
        DataLoader(MadeInWorker(text, True), num_workers=2, **options),
        DataLoader(
            sequences, 2, True, num_workers=2, collate_fn=sequences.collate, multiprocessing_context=start
        ),
    ):
        seen = [line for batch in batches for line in batch["input_ids"].tolist()]
        assert_each_token_is_trained([{"seen": seen, "losses": []}], folder, most_repeated=0)
