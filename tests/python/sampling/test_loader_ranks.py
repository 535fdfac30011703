"""A process finds its rank, or the Loader refuses. tests/conformance/test_trainers.py has real launchers."""

import pickle

import pytest

from made_datasets import counting_rows, write_pair
from tokenmill import Loader

BATCH_SCRIPT = "SLURM_JOB_ID=7 SLURM_NTASKS=4 SLURM_PROCID=0 ENVIRONMENT=BATCH"


@pytest.fixture
def data(tmp_path):
    return write_pair(tmp_path / "rows", counting_rows([4] * 96))


@pytest.fixture
def launch(monkeypatch):
    def set_variables(variables):
        for assignment in variables.split():
            monkeypatch.setenv(*assignment.split("="))

    return set_variables


def lines(loader):
    return [batch["input_ids"].tolist() for batch in loader]


@pytest.mark.parametrize(
    ("variables", "rank", "world_size"),
    [
        ("RANK=2 WORLD_SIZE=3", 2, 3),
        ("WORLD_SIZE=1 LOCAL_RANK=-1", 0, 1),
        ("WORLD_SIZE=2 LOCAL_RANK=1 NODE_RANK=0", 1, 2),
        ("OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=3", 3, 4),
        ("PMI_RANK=1 PMI_SIZE=4", 1, 4),
        ("SLURM_PROCID=0 SLURM_NTASKS=2", 0, 2),
        ("SLURM_JOB_ID=7 SLURM_PROCID=1 SLURM_NTASKS=2 WORLD_SIZE=2", 1, 2),
        (BATCH_SCRIPT, 0, 1),
        (f"{BATCH_SCRIPT} SLURM_STEP_NUM_TASKS=3 SLURM_PROCID=2", 2, 3),
        (f"{BATCH_SCRIPT} SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1 RANK=5 WORLD_SIZE=8", 5, 8),
        (f"{BATCH_SCRIPT} OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3", 2, 3),
    ],
)
def test_ranks_come_from_the_launchers_variables(data, launch, variables, rank, world_size):
    made_before = Loader(data, 2, 4)
    launch(variables)
    expected = lines(Loader(data, 2, 4, rank=rank, world_size=world_size))
    for loader in (Loader(data, 2, 4), pickle.loads(pickle.dumps(made_before)), made_before):
        assert (loader.rank, loader.world_size, len(loader)) == (rank, world_size, 48 // world_size)
        assert lines(loader) == expected
    assert Loader(data, 2, 4, world_size=1).rank == 0


@pytest.mark.parametrize(
    "variables",
    [
        "WORLD_SIZE=2",
        "WORLD_SIZE=4 LOCAL_RANK=1 NODE_RANK=1",
        "RANK=1",
        "LOCAL_RANK=1",
        "PMIX_RANK=3",
        "SLURM_PROCID=1",
        "SLURM_JOB_ID=7 SLURM_NTASKS=4 SLURM_PROCID=0",
    ],
)
def test_a_rank_that_is_not_known_is_refused(data, launch, variables):
    launch(variables)
    loader = Loader(data, 2, 4)
    for use in (list, lambda loader: loader.rank):
        with pytest.raises(ValueError, match="rank is not known"):
            use(loader)
    assert len(lines(Loader(data, 2, 4, world_size=1))) == 48


def test_moves_are_made_again_for_ranks_that_are_found_later(data, launch):
    earlier = Loader(data, 6, 4)
    earlier.seek(3)
    early, late = Loader(data, 2, 4), Loader(data, 2, 4, rank=1, world_size=3)
    for loader in (early, late):
        loader.load_state_dict(earlier.state_dict())
        loader.skip(7, 9)
        loader.seek(5)
    launch("RANK=1 WORLD_SIZE=3")
    assert lines(early) == lines(late)


def test_a_look_at_the_data_before_the_ranks_are_known_must_be_undone(data, launch):
    loader = Loader(data, 2, 4)
    next(iter(loader))
    launch("RANK=1 WORLD_SIZE=2")
    with pytest.raises(ValueError, match=r"rank 0 of 1, and is now rank 1 of 2(.|\n)*seek\(0\)"):
        list(loader)
    loader.seek(0)
    assert lines(loader) == lines(Loader(data, 2, 4))
