"""Reading a finished dataset."""

from __future__ import annotations

import functools
import operator
import os

from tokenmill import _core
from tokenmill._arguments import choice, count, loaded, path_text, text

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Any, Literal, SupportsIndex

    import datasets
    import pandas
    import pyarrow

    from tokenmill._arguments import TokenizerLike
    from tokenmill._tokenizer.tokenizer import Tokenizer


class _Row(dict[str, "Any"]):
    """A dict that a notebook shows as tokens. A copy or a pickle of it is a plain dict."""

    __slots__ = ("_place",)
    _place: tuple[_core.Dataset, int]

    def _repr_html_(self) -> str | None:
        # Collators make mappings of a row's type, which belong to no row.
        return _core.html(*self._place) if hasattr(self, "_place") else None

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Dataset:
    """A dataset's rows, mapped from disk. Get one from `tokenmill.open` or `tokenmill.build`.

    `dataset[i]` is a dict with a value for each column. Arrays are read-only views of the files. They stay
    valid after the dataset is dropped or rebuilt.
    """

    def __init__(self, stored: _core.Dataset, format: str = "numpy") -> None:
        if not isinstance(stored, _core.Dataset):
            raise TypeError("a Dataset comes from tokenmill.open(path) or tokenmill.build(...)")
        self._stored = stored
        self._format = format
        self._absolute_path = os.path.abspath(stored.path)
        self._tokenizer: Tokenizer | None = None

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, row: SupportsIndex) -> dict[str, Any]:
        position = self._position(row)
        values = self._stored.row(position)
        result = _Row(values if self._format == "numpy" else _as_tensors(values))
        result._place = self._stored, position
        return result

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<tokenmill.Dataset {str(self.path)!r}: {len(self):,} rows, {self.tokens:,} tokens>"

    def _repr_html_(self) -> str:
        return _core.html(self._stored, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._absolute_path, self._format, self._identity(), self._stored.vocab_size)

    @property
    def path(self) -> Path:
        return self._stored.path

    @property
    def columns(self) -> list[str]:
        return self._stored.columns

    @property
    def tokens(self) -> int:
        """The count of ids in all rows."""
        return self._stored.tokens

    @property
    def manifest(self) -> dict[str, Any]:
        """How the dataset was built; "records" has the account. Empty for a bare Megatron pair."""
        import json

        return dict(json.loads(self._stored.manifest or "{}"))

    @property
    def tokenizer(self) -> Tokenizer:
        """The one that the dataset carries. A bare Megatron pair raises DatasetError."""
        if self._tokenizer is None:
            from tokenmill._tokenizer.tokenizer import Tokenizer

            self._tokenizer = Tokenizer(self._stored.tokenizer())
        return self._tokenizer

    def origin(self, row: SupportsIndex) -> tuple[str, int] | None:
        """The file and the line, from 1, that a row came from. None for a bare Megatron pair."""
        return self._stored.origin(self._position(row))

    def decode(self, row: SupportsIndex, *, tokenizer: TokenizerLike | None = None) -> str:
        """A row's document, without the ids that the build added."""
        return self._stored.text(
            self._position(row), self.tokenizer if tokenizer is None else loaded(tokenizer)
        )

    def inspect(self, *, tokenizer: TokenizerLike | None = None, column: str | None = None) -> dict[str, Any]:
        """Reads every row, and returns what `tokenmill inspect --json` prints: statistics and warnings."""
        import json

        named = None if tokenizer is None else loaded(tokenizer)
        return dict(json.loads(_core.inspect(self._stored, named, text("column", column))))

    def verify(self) -> None:
        """Checks every byte, as `tokenmill verify` does. Raises DatasetError, naming each damaged file."""
        self._stored.verify()

    def to_arrow(self) -> pyarrow.Table:
        """All columns as a table, whose ids are those in the files and not a copy."""
        from tokenmill._dataset.tables import to_arrow

        return to_arrow(self)

    def to_pandas(self) -> pandas.DataFrame:
        return self.to_arrow().to_pandas()

    def to_datasets(self) -> datasets.Dataset:
        """A `datasets.Dataset` over the same files, for TRL and other trainers that want one."""
        from tokenmill._dataset.tables import to_datasets

        return to_datasets(self)

    def with_format(self, format: Literal["numpy", "torch"]) -> Dataset:
        """The same rows; with "torch", arrays are copied into tensors, and integers become int64."""
        return Dataset(self._stored, choice("format", format, ("numpy", "torch")))

    def _position(self, row: SupportsIndex) -> int:
        if isinstance(row, slice | str):
            raise TypeError("a dataset is indexed by one row's number, as in dataset[0]['input_ids']")
        index, size = operator.index(row), len(self._stored)
        if not -size <= index < size:
            raise IndexError(f"no row {index} in a dataset of {size:,}")
        return index % size

    def _identity(self) -> tuple[Any, ...]:
        files = [part["files"] for part in self.manifest.get("parts", [])]
        sums = [
            [file["xxh128"] for name, file in part.items() if name.endswith((".bin", ".idx"))]
            for part in files
        ]
        return len(self), self.tokens, sums


class _Remote(Dataset):
    """A dataset that was built to a URL. It is fetched when something but its manifest is first asked for."""

    def __init__(self, url: str, manifest: str) -> None:
        self._url, self._manifest = url, manifest
        self._format = "numpy"
        self._tokenizer = None

    @functools.cached_property
    def _stored(self) -> _core.Dataset:  # type: ignore[override]
        return _core.Dataset.open(self._url)

    @functools.cached_property
    def _absolute_path(self) -> str:  # type: ignore[override]
        return os.fspath(self._stored.path)

    @property
    def manifest(self) -> dict[str, Any]:
        import json

        return dict(json.loads(self._stored.manifest if "_stored" in vars(self) else self._manifest))

    def __len__(self) -> int:
        return len(self._stored) if "_stored" in vars(self) else int(self.manifest["rows"])

    def __repr__(self) -> str:
        return f"<tokenmill.Dataset {_core.shown_location(self._url)!r}: {len(self):,} rows>"

    def _repr_html_(self) -> str | None:  # type: ignore[override]
        return None  # Or a notebook would fetch it just to show it.


def dataset_of(result: _core.Dataset | tuple[str, str]) -> Dataset:
    return _Remote(*result) if isinstance(result, tuple) else Dataset(result)


def open(path: str | os.PathLike[str], *, vocab_size: int | None = None) -> Dataset:
    """Opens a dataset's folder, or the prefix of a Megatron .bin/.idx pair, without reading any row.

    A dataset at a URL is first fetched into the cache and checked, unless the copy there is up to date.
    A bare pair carries no tokenizer; with `vocab_size`, an id of that or more counts as damage.
    """
    limit = None if vocab_size is None else count("vocab_size", vocab_size)
    return Dataset(_core.Dataset.open(path_text("path", path), limit))


def _reopen(path: str, format: str, identity: tuple[Any, ...], vocab_size: int | None = None) -> Dataset:
    dataset = Dataset(_core.Dataset.open(path, vocab_size), format)
    if dataset._identity() != identity:
        raise _core.DatasetError(f"{path} has been rebuilt with other rows since it was pickled")
    return dataset


def _as_tensors(values: dict[str, Any]) -> dict[str, Any]:
    import numpy
    import torch

    return {
        name: torch.from_numpy(value.astype(value.dtype if value.dtype.kind == "f" else numpy.int64))
        if isinstance(value, numpy.ndarray)
        else value
        for name, value in values.items()
    }
