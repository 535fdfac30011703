"""A CSV file's proteins, in the rows that pandas reads."""

import os
from collections.abc import Sequence
from typing import Any, SupportsIndex

import tokenmill
from tokenmill._build.build import job_of

_COLUMN = "Sequence"


class ProteinTable:
    """Our own reader takes an ordinary file, and keeps it in the cache. pandas gets any other."""

    def __init__(self, path: str | os.PathLike[str], tokenizer: tokenmill.Tokenizer, length: int) -> None:
        self.tokenizer = tokenizer
        self._path = path
        self._length = length
        # Once someone else has it, it may change at any time.
        self._frame: Any = None
        # What `_rows` was built from, if that is known without reading the file again.
        self._sequences: list[Any] | None = None
        self._rows = self._read()

    @property
    def frame(self) -> Any:
        if self._frame is None:
            self._frame = self._read_frame()
            self._sequences = self._frame[_COLUMN].tolist()
        return self._frame

    @frame.setter
    def frame(self, frame: Any) -> None:
        self._frame = frame

    def __len__(self) -> int:
        return len(self._rows if self._frame is None else self._frame)

    def ids(self, row: SupportsIndex) -> Sequence[int]:
        if self._frame is None:
            return self._rows[row]["input_ids"]  # type: ignore[no-any-return]
        sequence = self._checked(self._frame[_COLUMN].iloc[row], row.__index__() % len(self))
        return self.tokenizer.encode(sequence.upper(), truncation=True, max_length=self._length)  # type: ignore[no-any-return]

    def rows(self) -> tokenmill.Dataset:
        """All of them, as they are now."""
        if self._frame is not None and (sequences := self._frame[_COLUMN].tolist()) != self._sequences:
            self._rows, self._sequences = self._build_from(sequences), sequences
        return self._rows

    def _read(self) -> tokenmill.Dataset:
        rows, refusal = None, None
        try:
            rows = self._build(self._path, field=_COLUMN, input_format="csv")
            counts = rows.manifest["records"].get("counts", {})
            # An index column that the header leaves out would put an unknown id into every row.
            if counts.get("unknown_runs", 0) < len(rows) and not counts.get("repeated_headers"):
                return rows
        except tokenmill.DataError as error:
            # Its remedy names options of `build`.
            refusal = _data_error(str(error).partition("\n")[0], error.file, error.line)
        try:
            sequences = self._read_frame()[_COLUMN].tolist()
        except Exception as error:
            if refusal:
                raise refusal from error
            if rows is None or isinstance(error, ImportError):
                raise
            return rows  # Such as a table with semicolons, which pandas does not take.
        if refusal and "" in sequences and "empty" in str(refusal):
            raise refusal  # It has the line.
        return self._build_from(sequences)

    def _read_frame(self) -> Any:
        try:
            import pandas
        except ModuleNotFoundError:
            raise ModuleNotFoundError(
                f"reading {self._path} as MeMDLM does needs pandas: pip install pandas", name="pandas"
            ) from None
        frame = pandas.read_csv(self._path, dtype={_COLUMN: str})
        if frame[_COLUMN].isna().any():
            # NA and NULL are peptides.
            texts = pandas.read_csv(self._path, dtype=str, keep_default_na=False)[_COLUMN]
            frame[_COLUMN] = texts.fillna("").to_numpy()
        # Spreadsheets leave rows of nothing but commas, on which MeMDLM crashes.
        is_blank = (frame[_COLUMN] == "") & frame.drop(columns=_COLUMN).isna().all(axis=1)
        return frame[~is_blank] if len(frame.columns) > 1 and is_blank.any() else frame

    def _build_from(self, sequences: list[Any]) -> tokenmill.Dataset:
        checked = [self._checked(sequence, row) for row, sequence in enumerate(sequences)]
        # A build needs a record.
        rows = self._build(iter(checked or [""]), keep_empty=True)
        return rows if checked else rows.select([])

    def _build(self, inputs: Any, **options: Any) -> tokenmill.Dataset:
        job = job_of(inputs, self.tokenizer, kind="protein", max_length=self._length, **options)
        job.options.set("merge_unknown", True)  # As MeMDLM's tokenizer does.
        return job.run(None)

    def _checked(self, sequence: Any, row: int) -> str:
        if isinstance(sequence, str) and sequence:
            return sequence
        raise _data_error(
            f"{self._path}: row {row} of the table has no {_COLUMN}", os.fspath(self._path), None
        )


def _data_error(cause: str, file: str | None, line: int | None) -> tokenmill.DataError:
    error = tokenmill.DataError(f"{cause}\n  Mend the file.")
    error.file, error.line = file, line
    return error
