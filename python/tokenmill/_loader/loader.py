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
    """One rank's batches of a dataset, or of a mix `{dataset: weight}`. docs/training.md has the rules.

    A loop over it runs from its position to the end of that epoch. Steps count on across epochs.

    Args:
        batch_size: Lines in this rank's batch: 8, or with `max_tokens` as many as fit.
        length: Tokens in a line. With None, padded rows have no limit.
        layout: "windows" cuts the rows, end to end, into equal lengths; "padded" has one row in each line;
            "packed" has as many as fit. The default is windows for text, and otherwise padded.
        shuffle: "blocks" mixes less than True, and needs far fewer requests to object storage.
        rank, world_size: By default those of torch's process group, or else of the launcher.
        max_tokens: Batches padded rows of like length, up to this many tokens and pads.
        padding: To "max_length", the default where there is a length, or to the batch's "longest" row.
        overflow: What becomes of a row above `length`, for all datasets or as `{dataset: choice}`. By default
            text is split, and other such rows are an error. "crop" takes a random part.
        weight_by: What a mix's weights are shares of. By default "rows" when padded, and else "tokens".
        pad_id: By default the tokenizer's pad id, or else its EOS, or else 0.
        labels: "aligned" with the ids, as transformers wants them; those of the "next" token; or "none".
            For a classifier's rows and an encoder-decoder's, "aligned" gives their own.
        columns: The stored columns to serve, besides the ids and their labels. By default, all.
        isolate_rows: Gives windows the positions, boundaries and labels of packed rows.
        keep_ends: A cut or cropped row keeps the special ids around it. The default for crops, and for
            models that expect an end token, as BERT and ESM do.
        group_by_length: Shuffles padded rows as transformers' LengthGroupedSampler does.
        noise: Masks ids for "mlm" or "diffusion". docs/proteins.md has the options of each.
        drop_last: Leaves out an incomplete last step and window. By default, only shuffled windows do.
        training: Gives every batch a token to train, repeating a line if need be. The default is `shuffle`.
        threads: How many make batches ahead. It never changes them.
        pin_memory: By default, tensors are pinned where CUDA is present.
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
        self._update_ranks()
        self._place.check()
        return self._place.rank

    @property
    def world_size(self) -> int:
        self._update_ranks()
        return self._place.world_size

    @property
    def epoch(self) -> int:
        return self._opened.epoch()

    @property
    def step(self) -> int:
        """The number of the step that comes next, from 0."""
        return self._opened.step()

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of an epoch, unless that is the current one."""
        self._move("set_epoch", count("epoch", epoch))
        self._has_served = False

    def seek(self, step: int) -> None:
        """Goes to any step."""
        self._jump("seek", count("step", step))

    def skip(self, start: int, stop: int) -> None:
        """Leaves steps `start` to `stop - 1` out. The others keep their numbers and their rows."""
        self._move("skip", count("start", start), count("stop", stop))

    def trace(self, step: int) -> list[dict[str, Any]]:
        """The rows of a step, past or future, on all ranks.

        Each has the `rank` and the `line` of its batch; the `dataset` and its `row`; the `start` and `stop`
        of the tokens that are served, and their `text`, which is None without a tokenizer; and its `origin`,
        a file and a line.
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
        """Accounts for every token of the current epoch, on all ranks, and for each of its `datasets`.

        With data at a URL, `remote` has this process's `requests`, `repeated_requests` and `bytes` so far,
        and the `waited_seconds` for batches. `tokens=False` gives only that, and reads no row's length.
        """
        traffic = traffic_report(self._mix, self._waited_seconds)
        return (with_dataset_names(self._current.report(), self._mix) if tokens else {}) | traffic

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was handed over: plain values, the same on every rank."""
        import json

        return dict(json.loads(self._current.state()))

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        """Resumes, on any number of ranks. Other data is a DatasetError, and another order a ValueError.

        With `strict=False` the datasets and weights may differ, and each dataset goes on from its place.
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
    moves: list[tuple[str, tuple[Any, ...]]] | dict[str, Any],
    has_served: bool,
) -> Any:
    from tokenmill._unpickling import opened_or_unusable

    def opener() -> Loader:
        loader = Loader(dict(mix), **arguments)
        if isinstance(moves, dict):
            # A pickle of state version 1.
            loader.load_state_dict(moves)
        else:
            for name, values in moves:
                loader._move(name, *values)
        loader._has_served = has_served
        return loader

    return opened_or_unusable(opener)
