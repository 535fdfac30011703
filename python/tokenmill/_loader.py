"""Serving a dataset as training batches."""

from __future__ import annotations

import os
import sys
import warnings

from tokenmill import _core
from tokenmill._arguments import assign, choice, count, texts
from tokenmill._batches import as_dataset, wrapper

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any, Literal

    from tokenmill._batches import Data

_CHOICES: dict[str, Any] = {
    "layout": _core.BatchLayout,
    "padding": _core.Padding,
    "overflow": _core.Overflow,
    "labels": _core.Labels,
    "noise": _core.Noise,
    "diffusion_weight": _core.DiffusionWeight,
}
_SWITCHES = ("shuffle", "isolate_rows", "keep_ends", "group_by_length", "drop_last")
_COUNT_BITS = {
    **dict.fromkeys(["batch_size", "length", "max_tokens", "seed", "rank", "world_size"], 64),
    "threads": 32,
    "diffusion_steps": 32,
}


class Loader:
    """One rank's batches of a dataset, or of a mix `{dataset: weight}`. docs/training.md has the rules.

    A loop over it runs from its position to the end of that epoch. Steps count on across epochs.

    Args:
        batch_size: Lines in this rank's batch: 8, or with `max_tokens` as many as fit.
        length: Tokens in a line. With None, padded rows have no limit.
        layout: "windows", the default, cuts the rows, end to end, into equal lengths; "padded" has one row in
            each line; "packed" has as many as fit.
        rank, world_size: By default torch.distributed's, or else those in RANK and WORLD_SIZE.
        max_tokens: Batches padded rows of like length, up to this many tokens and pads.
        padding: To "max_length", the default where there is a length, or to the batch's "longest" row.
        overflow: What becomes of a row above `length`. The default is "drop" where the data has labels,
            and otherwise "split" for packed rows and "cut" for padded ones. "crop" takes a random part.
        pad_id: By default the tokenizer's pad id, or else its EOS, or else 0.
        labels: "aligned" with the ids, as transformers wants them; those of the "next" token; or "none".
        columns: The stored columns to serve, besides the ids and their labels. By default, all.
        isolate_rows: Gives windows the positions, boundaries and labels of packed rows.
        keep_ends: A cut or cropped row keeps the special ids around it. The default for crops and proteins.
        group_by_length: Shuffles padded rows as transformers' LengthGroupedSampler does.
        noise: Masks ids for "mlm" or "diffusion". docs/proteins.md has the options of each.
        drop_last: Leaves out an incomplete last step and window. By default, only shuffled windows do.
        threads: How many make batches ahead. It never changes them.
        pin_memory: By default, tensors are pinned where CUDA is present.
    """

    def __init__(
        self,
        data: Data | Mapping[Any, float],
        batch_size: int | None = None,
        length: int | None = 2048,
        layout: Literal["windows", "padded", "packed"] | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        format: Literal["numpy", "torch"] = "numpy",
        *,
        max_tokens: int | None = None,
        padding: Literal["max_length", "longest"] | None = None,
        overflow: Literal["split", "cut", "drop", "crop"] | None = None,
        pad_id: int | None = None,
        labels: Literal["aligned", "next", "none"] = "aligned",
        columns: str | Sequence[str] | None = None,
        isolate_rows: bool = False,
        keep_ends: bool | None = None,
        group_by_length: bool = False,
        noise: Literal["mlm", "diffusion"] | None = None,
        mlm_probability: float = 0.15,
        mask_replace_prob: float = 0.8,
        random_replace_prob: float = 0.1,
        random_tokens: Sequence[str] | None = None,
        diffusion_steps: int = 500,
        diffusion_weight: Literal["linear", "constant"] = "linear",
        drop_last: bool | None = None,
        threads: int | None = None,
        pin_memory: bool | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name not in ("self", "data")}
        if isinstance(data, list | tuple):
            raise TypeError("pass several datasets as a mix: {dataset: weight}")
        weighted = data.items() if hasattr(data, "items") else [(data, 1.0)]
        self._mix = [(as_dataset(source), float(weight)) for source, weight in weighted]
        self._arguments = arguments | {"layout": layout or "windows"}
        self._wrap = wrapper(format, pin_memory)
        self._rank, self._world_size = _place(rank, world_size)
        options = _options({**arguments, "rank": self.rank, "world_size": self.world_size})
        self._core = _core.Loader([(dataset._stored, weight) for dataset, weight in self._mix], options)
        self._warns_of_loss = overflow is None
        self._has_served = False
        if layout is None:
            _warn_of_windows([dataset.manifest.get("kind") for dataset, _ in self._mix])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        # A loop that counts its own steps never asks for the end of its epoch.
        if self._has_served and self._core.is_at_end():
            self._core.next(None)
        self._has_served = False
        while served := self._core.next(self._wrap):
            batch, lossy = served
            self._has_served = True
            if lossy and self._warns_of_loss:
                self._warn_of_loss()
            yield batch
        self._has_served = False

    def __len__(self) -> int:
        """The steps of the whole current epoch. Where they depend on the rows' lengths, it reads those."""
        return self._core.steps()

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._mix, self._arguments, self.state_dict(), self._has_served)

    @property
    def rank(self) -> int:
        return self._rank

    @property
    def world_size(self) -> int:
        return self._world_size

    @property
    def epoch(self) -> int:
        return self._core.epoch()

    @property
    def step(self) -> int:
        """The number of the step that comes next, from 0."""
        return self._core.step()

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of an epoch, unless that is the current one."""
        self._core.set_epoch(count("epoch", epoch))
        self._has_served = False

    def seek(self, step: int) -> None:
        """Goes to any step."""
        self._core.seek(count("step", step))
        self._has_served = False

    def skip(self, start: int, stop: int) -> None:
        """Leaves steps `start` to `stop - 1` out. The others keep their numbers and their rows."""
        self._core.skip(count("start", start), count("stop", stop))

    def trace(self, step: int) -> list[dict[str, Any]]:
        """The rows of a step, past or future, on all ranks.

        Each has the `rank` and the `line` of its batch; the `dataset` and its `row`; the `start` and `stop`
        of the tokens that are served; and its `origin`, a file and a line.
        """
        rows = []
        for rank, line, source, row, start, stop in self._core.trace(count("step", step)):
            dataset = self._mix[source][0]
            place = {"rank": rank, "line": line, "dataset": dataset, "row": row}
            rows.append({**place, "start": start, "stop": stop, "origin": dataset.origin(row)})
        return rows

    def report(self) -> dict[str, Any]:
        """Accounts for every token of the current epoch, on all ranks. It reads all rows' lengths."""
        return self._core.report()

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was handed over: plain values, the same on every rank."""
        import json

        return dict(json.loads(self._core.state()))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resumes, on any number of ranks. Other data is a DatasetError, and another order a ValueError."""
        import json

        self._core.restore(json.dumps(dict(state)))
        self._has_served = False

    def _warn_of_loss(self) -> None:
        self._warns_of_loss = False
        warnings.warn(
            "some rows are too long for a line, and are cut or dropped. report() counts them; "
            "raise `length`, or choose `overflow` to silence this",
            stacklevel=3,
        )


def _warn_of_windows(kinds: list[str | None]) -> None:
    if whole := [kind for kind in kinds if kind in ("chat", "prompt", "protein")]:
        warnings.warn(
            f"the default layout, windows, cuts through the rows of a {whole[0]} dataset. "
            'Pass layout="padded" or "packed" to keep them whole, or layout="windows" to silence this',
            stacklevel=3,
        )


def _options(arguments: dict[str, Any]) -> _core.LoaderOptions:
    options = _core.LoaderOptions()
    for name, value in arguments.items():
        if name in ("format", "pin_memory") or (value is None and name != "length"):
            continue
        if name in _CHOICES:
            choices = _CHOICES[name].__members__
            value = choices[choice(name, value, choices)]
        elif name == "random_tokens":
            value = texts(name, list(value) if isinstance(value, str) else value)
        elif name in _SWITCHES:
            value = bool(value)
        elif name == "columns":
            value = texts(name, value)
        elif name in _COUNT_BITS and value is not None:
            value = count(name, value, _COUNT_BITS[name])
        assign(options, name, value)
    return options


def _place(rank: int | None, world_size: int | None) -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        found = distributed.get_rank(), distributed.get_world_size()
    else:
        found = int(os.environ.get("RANK") or 0), int(os.environ.get("WORLD_SIZE") or 1)
    world_size = found[1] if world_size is None else count("world_size", world_size)
    if rank is None and world_size not in (1, found[1]):
        raise ValueError(f"world_size={world_size} needs a rank")
    if rank is None:
        rank = 0 if world_size == 1 else found[0]
    return rank, world_size


def _reopen(
    mix: list[tuple[Any, float]], arguments: dict[str, Any], state: dict[str, Any], has_served: bool
) -> Loader:
    loader = Loader(dict(mix), **arguments)
    loader.load_state_dict(state)
    loader._has_served = has_served
    return loader
