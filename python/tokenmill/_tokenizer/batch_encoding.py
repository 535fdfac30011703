"""What calling a tokenizer returns."""

from collections import UserDict
from collections.abc import Mapping
from typing import Any

from tokenmill._tokenizer.encoding import CharSpan, Details, Encoding, TokenSpan
from tokenmill._tokenizer.tensors import tensor_kind, to_tensor


class BatchEncoding(UserDict[str, Any]):
    """What calling a `Tokenizer` returns: a model's inputs by name, which are also attributes.

    Its members mean what they do in transformers. The methods that relate tokens, words and characters take
    an index, or a row and an index.
    """

    _details: Details | None = None

    def __init__(self, data: Mapping[str, Any] | None = None, *, tensor_type: str | None = None) -> None:
        self.data = dict(data or {})
        if tensor_type is not None:
            self.convert_to_tensors(tensor_type)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, str):
            return self.data[key]
        if isinstance(key, slice) and self._details is None:
            return {name: column[key] for name, column in self.data.items()}
        return self._traced().encodings()[key] if isinstance(key, slice) else self._row(key)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["data"][name]
        except KeyError:
            raise AttributeError(f"this batch has no {name!r}") from None

    def convert_to_tensors(
        self, tensor_type: str | None, prepend_batch_axis: bool = False
    ) -> "BatchEncoding":
        if kind := tensor_kind(tensor_type):
            self.data = {
                name: to_tensor(name, [column] if prepend_batch_axis else column, kind)
                for name, column in self.data.items()
            }
        return self

    def to(self, device: Any, *, non_blocking: bool = False) -> "BatchEncoding":
        """Moves the tensors to a device. A dtype is ignored, since ids must stay integers."""
        if type(device).__name__ != "dtype":
            for name, column in self.data.items():
                if hasattr(column, "to"):
                    self.data[name] = column.to(device=device, non_blocking=non_blocking)
        return self

    def _traced(self) -> Details:
        if self._details is None:
            raise ValueError("only a batch that was made from texts knows its tokens, words and characters")
        return self._details

    def _row(self, row: int) -> Encoding:
        return Encoding(self._traced(), range(self._traced().size)[row])

    def _locate(self, first: int, second: int | None) -> tuple[Encoding, int]:
        return (self._row(0), first) if second is None else (self._row(first), second)

    @property
    def is_fast(self) -> bool:
        return self._details is not None

    @property
    def encodings(self) -> list[Encoding] | None:
        return None if self._details is None else self._details.encodings()

    @property
    def n_sequences(self) -> int | None:
        return self._row(0).n_sequences if self._details and self._details.size else None

    def tokens(self, batch_index: int = 0) -> list[str]:
        return self._row(batch_index).tokens

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        return self._row(batch_index).sequence_ids

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        return self._row(batch_index).word_ids

    def token_to_sequence(self, batch_or_token_index: int, token_index: int | None = None) -> int | None:
        return Encoding.token_to_sequence(*self._locate(batch_or_token_index, token_index))

    def token_to_word(self, batch_or_token_index: int, token_index: int | None = None) -> int | None:
        return Encoding.token_to_word(*self._locate(batch_or_token_index, token_index))

    def token_to_chars(self, batch_or_token_index: int, token_index: int | None = None) -> CharSpan | None:
        return Encoding.token_to_chars(*self._locate(batch_or_token_index, token_index))

    def word_to_tokens(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> TokenSpan | None:
        return Encoding.word_to_tokens(*self._locate(batch_or_word_index, word_index), sequence_index)

    def word_to_chars(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> CharSpan | None:
        return Encoding.word_to_chars(*self._locate(batch_or_word_index, word_index), sequence_index)

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        return Encoding.char_to_token(*self._locate(batch_or_char_index, char_index), sequence_index)

    def char_to_word(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        return Encoding.char_to_word(*self._locate(batch_or_char_index, char_index), sequence_index)
