"""Loaders as a training framework wants them: opened late, and with a DataLoader's manners."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tokenmill._loader.loader import Loader


class Batches:
    """Each loop gives the same epoch, from its start."""

    def __init__(self, open_loader: Callable[[], Loader], finish: Callable[[Any], Any] | None = None) -> None:
        self._open_loader = open_loader
        self._finish = finish
        # Called before each loop's first batch. Lightning also makes iterators that it never starts.
        self.on_start: Callable[[], None] | None = None

    @functools.cached_property
    def loader(self) -> Loader:
        """Opened on first use, since the ranks may not be known before."""
        return self._open_loader()

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[Any]:
        if self.on_start:
            self.on_start()
        batches = iter(self._open_loader())
        yield from map(self._finish, batches) if self._finish else batches


class TrainingBatches(Batches):
    """Each loop gives the next epoch, or the rest of a restored one.

    Lightning's own counts of epochs and batches depend on where and why a checkpoint was saved. So under a
    trainer the loader's position alone says what comes next, and a loop may run on into the next epoch.
    """

    def __init__(
        self,
        open_loader: Callable[[], Loader],
        finish: Callable[[Any], Any] | None,
        running_trainer: Callable[[], Any],
    ) -> None:
        super().__init__(open_loader, finish)
        self._running_trainer = running_trainer
        self._was_left = False
        # The trainer's progress when the last loop began, and the position then.
        self._mark: tuple[tuple[int, int], dict[str, Any]] | None = None

    def __iter__(self) -> Iterator[Any]:
        # As a generator it starts with the first batch: Lightning may call iter() before it resumes.
        if self.on_start:
            self.on_start()
        trainer = self._running_trainer()
        for batch in self._one_epoch() if trainer is None else self._for_trainer(trainer):
            yield self._finish(batch) if self._finish else batch

    def state_dict(self) -> dict[str, Any]:
        return self.loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.loader.load_state_dict(state)
        self._was_left = False
        self._mark = None

    def _one_epoch(self) -> Iterator[dict[str, Any]]:
        if self._was_left:
            self.loader.set_epoch(self.loader.epoch + 1)
        self._was_left = False
        # A position at the very end of an epoch leaves nothing of that one.
        for _ in range(2):
            for batch in self.loader:
                self._was_left = True
                yield batch
            if self._was_left:
                break
        self._was_left = False

    def _for_trainer(self, trainer: Any) -> Iterator[dict[str, Any]]:
        progress = trainer.current_epoch, trainer.global_step
        if self._mark and self._mark[0] == progress:
            # Nothing was trained since the last loop, which only looked at the data.
            self.loader.load_state_dict(self._mark[1])
        state = self.state_dict()
        self._mark = progress, state
        steps = len(self.loader)
        is_limited = trainer.limit_train_batches != 1.0 or isinstance(trainer.limit_train_batches, int)
        if is_limited and 0 < trainer.num_training_batches <= state["sample"] // state["stride"]:
            self.loader.set_epoch(self.loader.epoch + 1)
        while steps:
            for batch in self.loader:
                yield batch
                if not (steps := steps - 1):
                    break


def rows_of(batch: dict[str, Any]) -> list[dict[str, Any]]:
    """A batch's lines, without the padding that an attention mask marks."""
    ids = batch["input_ids"]
    rows: list[dict[str, Any]] = [{} for _ in range(len(ids))]
    for name, values in batch.items():
        shape = getattr(values, "shape", None)
        # A packed line holds several rows, so there is no one value of a row's for it.
        if "cu_seqlens" in batch and shape != ids.shape:
            continue
        prefix = name.removesuffix("input_ids").removesuffix("attention_mask")
        mask = batch.get(f"{prefix}attention_mask", batch.get("attention_mask"))
        sizes = mask.sum(1).tolist() if mask is not None and shape == mask.shape else None
        for line, (row, value) in enumerate(zip(rows, values, strict=True)):
            row[name] = value if sizes is None else value[: max(sizes[line], 1)]
    return rows
