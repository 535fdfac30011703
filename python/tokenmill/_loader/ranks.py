"""Which share of the data is this process's: its rank, as its launcher tells it."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

_REMEDY = "Start the process group before the first batch, or pass rank and world_size"
_USE_SEQUENCES = "Use tokenmill.Sequences, which DataLoader, accelerate and Trainer shard by their own means"
# The rank and the count of ranks under Open MPI, MVAPICH, and MPICH or Intel MPI.
_MPI_VARIABLES = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
]


class Ranks:
    """With a `doubt`, the process is one of several, and its rank is not known yet."""

    def __init__(self, rank: int, world_size: int, doubt: str | None = None) -> None:
        self.rank, self.world_size, self.doubt = rank, world_size, doubt

    def check(self) -> None:
        if self.doubt:
            raise ValueError(
                f"this process's rank is not known: {self.doubt}\n"
                f"  {_REMEDY}; world_size=1 serves all the data."
            )


def group_ranks() -> Ranks | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return Ranks(distributed.get_rank(), distributed.get_world_size())
    return None


def launcher_ranks() -> Ranks:
    """An inner launcher goes before an outer one: torchrun may run under srun."""
    rank, size = _number("RANK"), _number("WORLD_SIZE")
    if size is not None and (rank is not None or size == 1):
        return Ranks(rank or 0, size)
    outer = _mpi_ranks() or _slurm_ranks()
    if size is not None:
        # Lightning's launcher sets no RANK. On the first node, that is the local one.
        if (local := _number("LOCAL_RANK")) is not None and _number("NODE_RANK") == 0:
            return Ranks(local, size)
        if outer and outer.world_size == size:
            return outer
        return Ranks(0, size, f"WORLD_SIZE is {size}, but RANK is not set")
    if outer and (outer.world_size > 1 or outer.doubt):
        return outer
    for name in ("RANK", "LOCAL_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID"):
        if _number(name):
            return Ranks(0, 1, f"{name} is {_number(name)}, but WORLD_SIZE is not set")
    return Ranks(0, 1)


def given_ranks(rank: int | None, world_size: int | None, found: Ranks) -> Ranks:
    """What the caller left out comes from `found`."""
    if rank is not None:
        return Ranks(rank, found.world_size if world_size is None else world_size)
    if world_size == 1:
        return Ranks(0, 1)
    if world_size not in (None, found.world_size):
        raise ValueError(f"world_size={world_size} needs a rank")
    return found


def worker_info() -> Any:
    """torch's description of this DataLoader worker, or None in any other process."""
    data = sys.modules.get("torch.utils.data")
    return data.get_worker_info() if data else None


def check_not_copied_to_worker(ranks: Ranks, was_made_in_worker: bool) -> None:
    """A worker's copy would serve what the others serve, and forget its position at the end of each epoch."""
    worker = worker_info()
    if worker is None:
        return
    has_own_rank = ranks.world_size % worker.num_workers == 0 and ranks.rank % worker.num_workers == worker.id
    if not (was_made_in_worker and has_own_rank):
        raise ValueError(
            "a Loader cannot run in a DataLoader's workers, which would repeat its batches\n"
            f"  Loop over the Loader itself: it has its own threads. {_USE_SEQUENCES}. "
            "A Loader that is made inside a worker needs rank=rank * workers + worker, and that world_size."
        )


def accelerate_frames() -> Iterator[FrameType]:
    """The calls of accelerate's data loading that have led here, from the innermost."""
    frame: FrameType | None = sys._getframe() if "accelerate.data_loader" in sys.modules else None
    while frame:
        if frame.f_globals.get("__name__") == "accelerate.data_loader":
            yield frame
        frame = frame.f_back


def check_not_sharded_again(ranks: Ranks) -> None:
    """accelerate deals out an IterableDataset's items itself, and a Loader inside one has already done so."""
    if ranks.world_size != 1 and any(accelerate_frames()):
        raise ValueError(
            "accelerate would shard the Loader's batches a second time, and lose most of them\n"
            f"  {_USE_SEQUENCES}."
        )


def _mpi_ranks() -> Ranks | None:
    for names in _MPI_VARIABLES:
        rank, size = map(_number, names)
        if rank is not None and size is not None:
            return Ranks(rank, size)
    return None


def _slurm_ranks() -> Ranks | None:
    rank = _number("SLURM_PROCID")
    if rank is None:
        return None
    if size := _number("SLURM_STEP_NUM_TASKS"):
        # `srun --pty` gives the terminal to the first task alone, whose shell then starts one process.
        if rank == 0 and size > 1 and "SLURM_PTY_PORT" in os.environ and any(map(os.isatty, (0, 2))):
            return Ranks(0, size, f"this is an interactive shell in a step of {size} tasks")
        return Ranks(rank, size)
    size = _number("SLURM_NTASKS") or 1
    if rank >= size:
        return Ranks(0, 1, f"SLURM_PROCID is {rank}, but SLURM_NTASKS does not say of how many")
    if rank == 0 and size > 1 and "SLURM_JOB_ID" in os.environ:
        # A batch script, like salloc's shell, has the count of the whole job, and yet is one process.
        if os.environ.get("ENVIRONMENT") == "BATCH" or _number("SLURM_STEP_ID") == 0xFFFFFFFA:
            return None
        return Ranks(0, size, f"SLURM_NTASKS is {size}, but srun did not start this process")
    return Ranks(rank, size)


def _number(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    # Launchers that start one process write -1 for "no rank".
    if text in ("", "-1"):
        return None
    if not (text.isascii() and text.isdigit()):
        raise ValueError(f"the variable {name} must be a count, not {text!r}")
    return int(text)
