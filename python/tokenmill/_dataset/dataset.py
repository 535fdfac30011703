"""Reading a finished dataset."""

from __future__ import annotations

import functools
import operator
import os

from tokenmill import _core
from tokenmill._arguments import choice, count, loaded, path_text, text, texts

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from pathlib import Path
    from typing import Any, Literal, SupportsIndex, overload

    import datasets
    import pandas
    import pyarrow

    from tokenmill._arguments import TokenizerLike
    from tokenmill._tokenizer.tokenizer import Tokenizer
else:
    # Only type checkers read the overloads. A plain definition would hide them from the linter.
    globals()["overload"] = lambda function: function


# By how they are shown. So a copy in this process, or in a fork of it, has the credentials of its original.
_given_urls: dict[str, str] = {}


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
    """A tokenized dataset, memory-mapped from disk. Get one from `tokenmill.open` or `tokenmill.build`.

    `len(dataset)` is the number of rows, and `dataset[i]` is a dict with a value for each column. As in
    `datasets`, a slice or a list of row numbers gives a dict of lists, and a column's name gives a list. The
    NumPy arrays are read-only and point into the files; they stay valid after the dataset is dropped or
    rebuilt. Only prompts with slots are copied, as int64 ids and boolean slot masks.

    `select`, `filter`, `shuffle` and `train_test_split` return views: datasets that list rows of another one
    and copy no token. A view has the `manifest` of the whole dataset, and no `path`: `save` it first.
    """

    # Those of the splits that this view is a side of.
    _split_seeds: tuple[int, ...] = ()

    def __init__(self, stored: _core.Dataset, format: str = "numpy") -> None:
        if not isinstance(stored, _core.Dataset):
            raise TypeError("a Dataset comes from tokenmill.open(path) or tokenmill.build(...)")
        self._stored = stored
        self._format = format
        self._absolute_path = stored.name if stored.is_remote else os.path.abspath(stored.name)
        self._tokenizer: Tokenizer | None = None
        if stored.is_remote:
            _given_urls[stored.name] = stored.url

    def __len__(self) -> int:
        return len(self._stored)

    @overload
    def __getitem__(self, row: str) -> list[Any]: ...
    @overload
    def __getitem__(self, row: SupportsIndex | slice | Iterable[SupportsIndex]) -> dict[str, Any]: ...
    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, str):
            return self._column(row)
        if isinstance(row, slice) or (hasattr(row, "__iter__") and getattr(row, "ndim", 1) != 0):
            view = self.select(row)
            return {name: view._column(name) for name in self.columns}
        position = self._position(row)
        values = self._stored.row(position)
        result = _Row(values if self._format == "numpy" else _as_tensors(values))
        result._place = self._stored, position
        return result

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        manifest, stored = self.manifest, self._stored
        rows = f"{len(self):,} of {len(_core.whole_of(stored)):,}" if stored.is_view else f"{len(self):,}"
        facts = [f"{rows} rows", f"{self.tokens:,} tokens", f"columns {self.columns}"]
        if "tokenizer" in manifest:
            facts += [f"kind {manifest['kind']!r}", f"tokenizer {manifest['tokenizer']['name']!r}"]
        return f"<tokenmill.Dataset {stored.name!r}: {', '.join(facts)}>"

    def _repr_html_(self) -> str | None:
        # A notebook would read all of it just to show it.
        return None if self._stored.is_remote else _core.html(self._stored, None)

    def __reduce__(self) -> tuple[Any, ...]:
        from tokenmill._dataset.rows import rows_in_whole

        whole = _identity(_core.whole_of(self._stored))
        rows = rows_in_whole(self._stored)
        arguments = self._location_to_pickle(), self._format, whole, self._stored.vocab_size, rows
        had_credentials = self._stored.is_remote and self._stored.url != _core.shown_location(
            self._stored.url
        )
        return _reopen, (*arguments, had_credentials), {"_split_seeds": self._split_seeds}

    @property
    def path(self) -> Path:
        """Its folder, or a Megatron pair's prefix. A dataset at a URL is first copied into the cache."""
        if self._stored.is_view:
            raise ValueError(
                "a view has no folder of its own, and its dataset's holds other rows too\n"
                "  Pass the view itself, or write its rows with save(path)."
            )
        return self._stored.local_path()

    @property
    def columns(self) -> list[str]:
        """The names of the columns. The first holds the token ids."""
        return self._stored.columns

    @property
    def tokens(self) -> int:
        """The number of tokens in all rows."""
        return self._stored.tokens

    @property
    def manifest(self) -> dict[str, Any]:
        """How it was built, and under "records" what was kept and dropped. Empty for a Megatron pair."""
        import json

        return dict(json.loads(self._stored.manifest or "{}"))

    @property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer that is stored with it. A Megatron pair has none, and raises DatasetError."""
        if self._tokenizer is None:
            from tokenmill._tokenizer.tokenizer import Tokenizer

            self._tokenizer = Tokenizer(self._stored.tokenizer())
        return self._tokenizer

    def origin(self, row: SupportsIndex) -> tuple[str, int] | None:
        """The file and the line, from 1, that a row came from. None for a bare Megatron pair."""
        return self._stored.origin(self._position(row))

    def decode(self, row: SupportsIndex, *, tokenizer: TokenizerLike | None = None) -> str:
        """A row's text, without the tokens that the build added. A Megatron pair needs a `tokenizer`."""
        return self._stored.text(
            self._position(row), self.tokenizer if tokenizer is None else loaded(tokenizer)
        )

    def inspect(self, *, tokenizer: TokenizerLike | None = None, column: str | None = None) -> dict[str, Any]:
        """Reads every row, and returns what `tokenmill inspect --json` prints: statistics and warnings."""
        import json

        named = None if tokenizer is None else loaded(tokenizer)
        return dict(json.loads(_core.inspect(self._stored, named, text("column", column))))

    def search(
        self, phrase: str, *, limit: int | None = None, tokenizer: TokenizerLike | None = None
    ) -> list[dict[str, Any]]:
        """The rows that contain a phrase, as `tokenmill.search` finds them."""
        from tokenmill._dataset.search import search

        return search(self, phrase, limit=limit, tokenizer=tokenizer)

    def verify(self) -> None:
        """Checks every byte, as `tokenmill verify` does. Raises DatasetError, naming each damaged file."""
        self._stored.verify()

    def to_arrow(self) -> pyarrow.Table:
        """An Arrow table over the same files. Only a view whose rows are not a range is copied."""
        from tokenmill._dataset.tables import to_arrow

        return to_arrow(self)

    def to_pandas(self) -> pandas.DataFrame:
        """A pandas data frame with all columns."""
        return self.to_arrow().to_pandas()

    def to_datasets(self, *, handled: str | Sequence[str] = ()) -> datasets.Dataset:
        """A `datasets.Dataset` over the same files, for TRL and other trainers that want one.

        Those trainers ignore loss weights and media, so such a column is an error. If your own collator and
        loss use it, name it in `handled`.
        """
        from tokenmill._dataset.tables import to_datasets

        return to_datasets(self, texts("handled", handled))

    def with_format(self, format: Literal["numpy", "torch"]) -> Dataset:
        """The same rows; with "torch", arrays are copied into tensors, and integers become int64."""
        view = self._view(self._stored)
        view._format = choice("format", format, ("numpy", "torch"))
        return view

    def select(self, rows: slice | Iterable[SupportsIndex]) -> Dataset:
        """A view of these rows, in this order. It takes numbers, a range, a slice, or a mask of booleans."""
        from tokenmill._dataset.rows import view_of

        return self._view(view_of(self._stored, rows))

    def filter(
        self,
        function: Callable[..., Any],
        *,
        with_indices: bool = False,
        input_columns: str | Sequence[str] | None = None,
        batched: bool = False,
        batch_size: int = 1000,
    ) -> Dataset:
        """A view of the rows for which `function(row)` is true.

        As in `datasets`, `with_indices` also passes the row's number, `input_columns` passes only those
        columns, and `batched` passes `batch_size` rows at a time.
        """
        from tokenmill._dataset.rows import matching_rows

        mask: Any = matching_rows(
            self, function, with_indices, input_columns, batch_size if batched else None
        )
        return self.select(mask)

    def shuffle(self, seed: int = 0) -> Dataset:
        """A shuffled view, in the order that `datasets` gives for this `seed`."""
        import numpy

        return self.select(numpy.random.default_rng(count("seed", seed)).permutation(len(self)))

    def train_test_split(self, test_size: float = 0.01, *, seed: int = 0) -> dict[str, Dataset]:
        """A dict of the views "train" and "test", which keep the rows' order.

        `test_size` is a share or a number of rows. Each record's side comes from a hash of its content and
        the `seed`, so duplicates stay together and the sizes are not exact. With a share, a record keeps its
        side as the dataset grows, and `seed=42` gives the sides that `--validation-share` does.
        """
        from tokenmill._dataset.rows import train_and_test, unused_seed

        seed = unused_seed(self._stored, seed, self._split_seeds)
        train, test = map(self._view, train_and_test(self._stored, test_size, seed))
        train._split_seeds = test._split_seeds = (*self._split_seeds, seed)
        return {"train": train, "test": test}

    def save(self, path: str | os.PathLike[str]) -> Dataset:
        """Writes these rows to `path` as a dataset of their own, with their origins, and returns it."""
        from tokenmill._dataset.operations import select

        saved = select(self, path)
        saved._format = self._format
        return saved

    def _location_to_pickle(self) -> str:
        """A URL's credentials go to a process that is being started, and never into a checkpoint."""
        if not self._stored.is_remote:
            return self._absolute_path
        from multiprocessing.context import get_spawning_popen

        _given_urls[self._absolute_path] = self._stored.url
        return self._stored.url if get_spawning_popen() else self._absolute_path

    def _view(self, stored: _core.Dataset) -> Dataset:
        view = Dataset(stored, self._format)
        view._absolute_path, view._tokenizer = self._absolute_path, self._tokenizer
        view._split_seeds = self._split_seeds
        return view

    def _column(self, name: str) -> list[Any]:
        if name not in self.columns:
            raise KeyError(f"no column {name!r} among {self.columns}")
        values = self._stored.column(self.columns.index(name))
        return values if self._format == "numpy" else [_as_tensors({name: each})[name] for each in values]

    def _position(self, row: SupportsIndex) -> int:
        index, size = operator.index(row), len(self._stored)
        if not -size <= index < size:
            raise IndexError(f"no row {index} in a dataset of {size:,}")
        return index % size


class _Unopened(Dataset):
    """A dataset that is opened when it is first used."""

    def __init__(self, opener: Callable[[], _core.Dataset], format: str = "numpy") -> None:
        self._opener = opener
        self._format = format
        self._tokenizer = None

    @functools.cached_property
    def _stored(self) -> _core.Dataset:  # type: ignore[override]
        return self._opener()

    @functools.cached_property
    def _absolute_path(self) -> str:  # type: ignore[override]
        return self._stored.name


class _Remote(_Unopened):
    """A dataset that was built to a URL. Its manifest and its length are known without opening it."""

    def __init__(self, url: str, manifest: str) -> None:
        super().__init__(functools.partial(_open_as_built, url, manifest))
        self._url, self._manifest = url, manifest
        _given_urls[_core.shown_location(url)] = url

    @property
    def manifest(self) -> dict[str, Any]:
        import json

        return dict(json.loads(self._stored.manifest if "_stored" in vars(self) else self._manifest))

    def __len__(self) -> int:
        return len(self._stored) if "_stored" in vars(self) else int(self.manifest["rows"])

    def __repr__(self) -> str:
        return f"<tokenmill.Dataset {_core.shown_location(self._url)!r}: {len(self):,} rows>"

    def _repr_html_(self) -> None:
        return None


def dataset_of(result: _core.Dataset | tuple[str, str]) -> Dataset:
    return _Remote(*result) if isinstance(result, tuple) else Dataset(result)


def open(path: str | os.PathLike[str], *, vocab_size: int | None = None) -> Dataset:
    """Opens a dataset's folder, or the prefix of a Megatron .bin/.idx pair, without reading any row.

    `path` may be a URL, from which only the bytes that are used get fetched: see docs/object-storage.md. A
    Megatron pair carries no tokenizer, so give its `vocab_size` to have larger ids reported as damage.
    """
    limit = None if vocab_size is None else count("vocab_size", vocab_size)
    return Dataset(_core.Dataset.open(path_text("path", path), limit))


def _identity(stored: _core.Dataset) -> list[Any]:
    return _row_checksums(stored.manifest) if stored.manifest else [(len(stored), stored.tokens)]


def _row_checksums(manifest: str) -> list[Any]:
    """A list for each part."""
    import json

    return [
        [file["xxh128"] for name, file in part["files"].items() if name.endswith((".bin", ".idx"))]
        for part in json.loads(manifest)["parts"]
    ]


def _open_as_built(url: str, manifest: str) -> _core.Dataset:
    import json

    stored, identity = _core.Dataset.open(url), _row_checksums(manifest)
    if _identity(stored)[: len(identity)] != identity:
        raise _core.DatasetError(
            f"{_core.shown_location(url)} has been replaced since it was built\n  Open it again."
        )
    # Parts may have been appended since.
    rows = json.loads(manifest)["rows"]
    return stored if len(stored) == rows else _core.view_of_range(stored, 0, rows)


def _reopen(
    path: str,
    format: str,
    identity: list[Any],
    vocab_size: int | None,
    rows: Any,
    had_credentials: bool,
) -> Dataset:
    from multiprocessing import parent_process

    def opener() -> _core.Dataset:
        from tokenmill._dataset.rows import view_of

        location = _given_urls.get(path, path)
        try:
            stored = _core.Dataset.open(location, vocab_size)
        except _core.Error as error:
            if not had_credentials or location != _core.shown_location(location):
                raise
            raise type(error)(
                f"{error}\n  A pickle leaves out the credentials in a URL. "
                "Pass the URL itself, and open it in this process."
            ) from None
        # Parts may have been appended since, and `rows` leaves those out.
        if _identity(stored)[: len(identity)] != identity:
            raise _core.DatasetError(f"{path} has been rebuilt with other rows since it was pickled")
        return view_of(stored, rows)

    # A pool's worker dies of an error in unpickling, and its caller then waits for ever.
    is_put_off = _core.is_url(path) or parent_process() is not None
    return _Unopened(opener, format) if is_put_off else Dataset(opener(), format)


def _as_tensors(values: dict[str, Any]) -> dict[str, Any]:
    import numpy
    import torch

    return {
        name: torch.from_numpy(value.astype(value.dtype if value.dtype.kind in "fb" else numpy.int64))
        if isinstance(value, numpy.ndarray)
        else value
        for name, value in values.items()
    }
