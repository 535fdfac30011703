"""The epoch that Sequences serves, as a training loop sets it and a DataLoader's workers see it."""

from __future__ import annotations

import os
from multiprocessing import RawValue
from multiprocessing.context import get_spawning_popen
from typing import Any

from tokenmill._loader.ranks import accelerate_frames, worker_info


class SharedEpoch:
    """It lies in shared memory, since persistent workers keep their copy of a dataset from epoch to epoch."""

    def __init__(self, epoch: int = 0) -> None:
        self._owner = os.getpid()
        self._cell = RawValue("Q", epoch)

    def __reduce__(self) -> str | tuple[Any, ...]:
        return super().__reduce__() if get_spawning_popen() else (SharedEpoch, (self.get(),))

    def get(self) -> int:
        return int(self._cell.value)

    def set(self, epoch: int) -> None:
        if self._owner != os.getpid():
            # A rank that was forked from another has its own epochs.
            self._owner, self._cell = os.getpid(), RawValue("Q")
        self._cell.value = epoch

    def follow_accelerate(self, dataset: object) -> None:
        """Takes the epoch of any DataLoader of accelerate, and so of Trainer, that loops over the dataset.

        On several ranks, that calls its sampler's `set_epoch` in the place of the dataset's. But the sampler
        asks for the dataset's length before any worker gets an index.
        """
        if worker_info() is not None:
            return
        epoch = self.get()
        for frame in accelerate_frames():
            loader: Any = frame.f_locals.get("self") if frame.f_code.co_name == "__iter__" else None
            if getattr(loader, "dataset", None) is dataset:
                epoch = getattr(loader, "iteration", epoch)
        self.set(epoch)
