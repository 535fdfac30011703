"""Serving a dataset as training batches."""

from __future__ import annotations

import os
import time
import warnings

from tokenmill import _core
from tokenmill._arguments import count
from tokenmill._loader import ranks
from tokenmill._loader.batches import Size, with_boolean_masks, wrapper
from tokenmill._loader.options import (
    engine_arguments,
    keyed_by_dataset,
    open_mix,
    traffic_report,
    with_dataset_names,
)

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any, Literal

    from tokenmill._dataset.dataset import Dataset
    from tokenmill._loader.batches import Data


class Loader:
    """Serves one rank's training batches, with shuffling, packing, prefetching and exact resumption.

    Each batch is a dict with `input_ids`, `labels` and what else the model needs. A loop over the loader runs
    from its position to the end of that epoch, and `len(loader)` is an epoch's number of steps. A line is one
    sequence of a batch, which may hold several of the dataset's rows. See docs/training.md.

    Args:
        data: A `Dataset`, its path or URL, a Megatron pair's prefix, or a mix `{dataset: weight}`.
        batch_size: The sequences in this rank's batch. The default is 8, or with `max_tokens` as many as fit.
        length: The sequence length. With None, padded rows have no limit.
        layout: "windows" concatenates the rows and cuts them into equal lengths, as for pretraining. "padded"
            has one row in each line. "packed" has as many whole rows as fit, and keeps their attention apart.
            The default is "windows" for text, and otherwise "padded".
        shuffle: True, False, or "blocks", a weaker shuffle that needs far fewer requests to object storage.
        seed: Decides the order, and any masks and crops. It must be the same on every rank.
        rank, world_size: The data-parallel rank and size. By default they come from torch's process group, or
            else from the launcher's environment variables.
        format: "numpy" for arrays, or "torch" for tensors.
        max_tokens: A token budget for each batch, padding included. Padded rows of similar length are batched
            together.
        padding: Pad to "max_length", the default if there is a `length`, or to the batch's "longest" row.
            A classifier such as BERT, whose limit is below the default `length`, defaults to "longest".
        overflow: What to do with a row above `length`: "split" it, "cut" off its end, "drop" it, or "crop" a
            random part. For a mix it may be `{dataset: choice}`. By default text is split, and any other long
            row is an error.
        weight_by: Whether a mix's weights are shares of "tokens" or of "rows". The default is "rows" in the
            padded layout, and otherwise "tokens".
        pad_id: The id to pad with. The default is the tokenizer's pad id, or else its EOS, or else 0.
        labels: "aligned" labels are not shifted, since transformers shifts them; for classification and
            sequence-to-sequence data they are the classes or targets. "next" shifts them for a loop of your
            own, and "none" leaves them out.
        columns: The stored columns to serve besides the ids and labels. The default is all that the layout
            can hold.
        isolate_rows: Keeps the documents within a window from attending to each other, by giving it the
            position ids, boundaries and labels of packed rows.
        keep_ends: Whether a cut or cropped row keeps the special tokens around it. By default crops do, and
            so do the rows of models that expect an end token, such as BERT and ESM.
        group_by_length: Batches padded rows of similar length, as transformers' LengthGroupedSampler does.
        noise: "mlm" masks tokens for masked language modelling, and "diffusion" for masked diffusion.
        mlm_probability: The share of the tokens that "mlm" chooses to predict.
        mask_replace_prob, random_replace_prob: The shares of those that become the mask token, and a random
            token.
        random_tokens: The tokens from which those are drawn. The default is the whole vocabulary.
        diffusion_steps: The number T of timesteps. A line at the timestep t has each token masked with the
            probability t / T.
        diffusion_weight: The batch's `loss_weight`: "linear" is (T - t + 1) / T, and "constant" is 1.
        drop_last: Leaves out an incomplete last step and window. By default only shuffled windows do.
        training: Makes sure that every batch has a token to train on, by repeating a line if need be, so that
            the loss is never NaN. By default it is on when shuffling. Turn it off for a shuffled evaluation.
        threads: The number of threads that prefetch batches, which never changes them. By default it is
            chosen for you.
        pin_memory: Whether tensors are in pinned memory. By default they are if CUDA is present.
    """

    def __init__(
        self,
        data: Data | Mapping[Any, float],
        batch_size: int | None = None,
        length: int | None = 2048,
        layout: Literal["windows", "padded", "packed"] | None = None,
        shuffle: bool | Literal["blocks"] = True,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        format: Literal["numpy", "torch"] = "numpy",
        *,
        max_tokens: int | None = None,
        padding: Literal["max_length", "longest"] | None = None,
        overflow: Literal["split", "cut", "drop", "crop"] | Mapping[Any, str] | None = None,
        weight_by: Literal["tokens", "rows"] | None = None,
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
        training: bool | None = None,
        threads: int | None = None,
        pin_memory: bool | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name not in ("self", "data")}
        self._mix = open_mix(data)
        self._arguments = arguments | {"overflow": keyed_by_dataset(overflow, data, self._mix)}
        self._wrap = wrapper(format, pin_memory)
        self._warns_of_loss = overflow is None
        self._has_served = False
        self._waited_seconds = 0.0
        self._was_made_in_worker = ranks.worker_info() is not None
        self._given = [
            None if n is None else count(name, n) for name, n in (("rank", rank), ("world_size", world_size))
        ]
        # A process group may start later. Until then, moves are noted, to be made again for the true ranks.
        self._are_ranks_final = self._given[1] == 1 or None not in self._given
        self._moves: list[tuple[str, tuple[Any, ...]]] = []
        self._has_served_since_move = False
        self._place = self._find_ranks()
        self._opened = self._open(self._place)
        self._update_ranks()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._update_ranks()
        self._place.check()
        ranks.check_not_copied_to_worker(self._place, self._was_made_in_worker)
        ranks.check_not_sharded_again(self._place)
        # A loop that counts its own steps never asks for the end of its epoch.
        if self._has_served and self._opened.is_at_end():
            self._opened.next(None)
        self._has_served = False
        slot_masks = self._mix[0][0]._stored.slot_masks
        while served := self._next():
            batch, lossy = served
            self._has_served = self._has_served_since_move = True
            if lossy and self._warns_of_loss:
                self._warn_of_loss()
            if getattr(batch.get("max_seqlen"), "ndim", None) == 0:  # A column of that name has an axis.
                batch["max_seqlen"] = Size(batch["max_seqlen"])
            yield with_boolean_masks(batch, slot_masks)
            if not self._are_ranks_final and ranks.group_ranks():
                self._update_ranks()
        self._has_served = False

    def __len__(self) -> int:
        """The steps of the whole current epoch. Where they depend on the rows' lengths, it reads those."""
        return self._current.steps()

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        # Until a batch is served, a copy makes the same moves, with the ranks of its own process.
        is_replayable = not self._are_ranks_final and not self._has_served_since_move
        moves = self._moves if is_replayable else [("restore", (self._opened.state(), True))]
        return _reopen, (self._mix, self._arguments, moves, self._has_served)

    @property
    def rank(self) -> int:
        """This process's data-parallel rank."""
        self._update_ranks()
        self._place.check()
        return self._place.rank

    @property
    def world_size(self) -> int:
        """The number of data-parallel ranks."""
        self._update_ranks()
        return self._place.world_size

    @property
    def epoch(self) -> int:
        """The epoch of the next batch, from 0."""
        return self._opened.epoch()

    @property
    def step(self) -> int:
        """The number of the next step, from 0. Steps count on across epochs."""
        return self._opened.step()

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of an epoch, unless that is the current one."""
        self._move("set_epoch", count("epoch", epoch))
        self._has_served = False

    def seek(self, step: int) -> None:
        """Goes to any step, without reading the batches before it."""
        self._jump("seek", count("step", step))

    def skip(self, start: int, stop: int) -> None:
        """Skips steps `start` to `stop - 1`, as after a loss spike. Others keep their numbers and rows."""
        self._move("skip", count("start", start), count("stop", stop))

    def trace(self, step: int) -> list[dict[str, Any]]:
        """The rows of a step, past or future, on all ranks.

        Each has its `rank`, and as `line` the index of its sequence in that rank's batch; the `dataset`, as
        an object, and the `row` within that; the `start` and `stop` of the tokens that are served, and their
        `text`, which is None without a tokenizer; and its `origin`, a file and a line number.
        """
        rows = []
        for rank, line, source, row, start, stop in self._current.trace(count("step", step)):
            dataset = self._mix[source][0]
            place = {"rank": rank, "line": line, "dataset": dataset, "row": row}
            rows.append({**place, "start": start, "stop": stop, "origin": dataset.origin(row), "text": None})
        for dataset, _ in self._mix:
            _add_texts(dataset, [row for row in rows if row["dataset"] is dataset])
        return rows

    def report(self, *, tokens: bool = True) -> dict[str, Any]:
        """Counts the tokens that the current epoch serves, truncates, drops and pads, on all ranks.

        `datasets` has the same for each dataset of a mix. With data at a URL, `remote` has this process's
        `requests`, `repeated_requests` and `bytes` so far, and the `waited_seconds` for batches.
        `tokens=False` gives only that, and so need not read every row's length.
        """
        traffic = traffic_report(self._mix, self._waited_seconds)
        return (with_dataset_names(self._current.report(), self._mix) if tokens else {}) | traffic

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch, for a checkpoint: plain values, the same on every rank."""
        import json

        return dict(json.loads(self._current.state()))

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        """Resumes from a `state`, with any number of ranks and any batch size.

        Other data raises DatasetError, and options that give another order raise ValueError. With
        `strict=False` the datasets and weights may differ, and each dataset goes on from its place.
        """
        import json

        self._jump("restore", json.dumps(dict(state)), bool(strict))

    @property
    def _current(self) -> _core.Loader:
        self._update_ranks()
        return self._opened

    def _next(self) -> tuple[dict[str, Any], bool] | None:
        start = time.perf_counter()
        served = self._opened.next(self._wrap)
        self._waited_seconds += time.perf_counter() - start
        return served

    def _open(self, found: ranks.Ranks) -> _core.Loader:
        place = {"rank": found.rank, "world_size": found.world_size}
        return _core.Loader(*engine_arguments(self._mix, self._arguments | place))

    def _find_ranks(self) -> ranks.Ranks:
        rank, world_size = self._given
        if self._are_ranks_final:
            return ranks.given_ranks(rank, world_size, ranks.Ranks(0, 1))
        return ranks.given_ranks(rank, world_size, ranks.group_ranks() or ranks.launcher_ranks())

    def _update_ranks(self) -> None:
        if self._are_ranks_final:
            return
        found, earlier = self._find_ranks(), self._place
        if (found.rank, found.world_size) != (earlier.rank, earlier.world_size):
            if self._has_served_since_move:
                raise ValueError(
                    f"the Loader has served batches as rank {earlier.rank} of {earlier.world_size}, and is "
                    f"now rank {found.rank} of {found.world_size}, so the ranks may be out of step\n"
                    "  After a look at the data, call seek(0). Or start the process group first."
                )
            opened = self._open(found)
            for name, arguments in self._moves:
                getattr(opened, name)(*arguments)
            self._opened = opened
        self._place = found
        self._are_ranks_final = ranks.group_ranks() is not None

    def _move(self, name: str, *arguments: Any) -> None:
        getattr(self._current, name)(*arguments)
        if not self._are_ranks_final:
            self._moves.append((name, arguments))

    def _jump(self, name: str, *arguments: Any) -> None:
        """A move after which it no longer matters what was served before."""
        had_served, self._has_served_since_move = self._has_served_since_move, False
        try:
            self._move(name, *arguments)
        except BaseException:
            self._has_served_since_move = had_served
            raise
        self._has_served = False

    def _warn_of_loss(self) -> None:
        self._warns_of_loss = False
        warnings.warn(
            "some rows are too long for a line, and this run goes on cutting or dropping them as its state "
            "says. report() counts them; name that `overflow` to silence this",
            stacklevel=3,
        )


def _lacks_tokenizer(dataset: Dataset) -> bool:
    """Whether it never had one, or was copied without."""
    if "tokenizer" not in dataset.manifest:
        return True
    folder = dataset._absolute_path
    return os.path.isfile(f"{folder}/manifest.json") and not os.path.lexists(f"{folder}/tokenizer")


def _add_texts(dataset: Dataset, rows: list[dict[str, Any]]) -> None:
    if not rows:
        return
    try:
        tokenizer = dataset.tokenizer
    except _core.DatasetError:
        if _lacks_tokenizer(dataset):
            return
        raise
    parts = [(row["row"], row["start"], row["stop"]) for row in rows]
    for row, text in zip(rows, _core.texts_of_parts(dataset._stored, tokenizer, parts), strict=True):
        row["text"] = text


def _reopen(
    mix: list[tuple[Any, float]],
    arguments: dict[str, Any],
    moves: list[tuple[str, tuple[Any, ...]]],
    has_served: bool,
) -> Any:
    from tokenmill._unpickling import opened_or_unusable

    def opener() -> Loader:
        loader = Loader(dict(mix), **arguments)
        for name, values in moves:
            loader._move(name, *values)
        loader._has_served = has_served
        return loader

    return opened_or_unusable(opener)
