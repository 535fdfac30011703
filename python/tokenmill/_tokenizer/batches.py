"""The tokenizer object's batches: transformers' arguments, passed on to the engine's layout."""

import operator
import warnings
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, TypeVar

from tokenmill import _core
from tokenmill._core import BatchField, PaddingStrategy, Side, TruncationStrategy
from tokenmill._tokenizer.batch_encoding import BatchEncoding
from tokenmill._tokenizer.encoding import Details
from tokenmill._tokenizer.languages import Languages
from tokenmill._tokenizer.tensors import is_row, tensor_kind

# transformers' value for a model without a length limit, and the least that it takes for one.
NO_LIMIT = int(1e30)
_UNLIMITED_ABOVE = int(1e20)

Texts = str | Sequence[Any]
Choice = TypeVar("Choice", bound=Enum)


def _choice(name: str, value: Any, choices: type[Choice]) -> Choice:
    try:
        # transformers' own enumerations are strings, too.
        return choices[value]
    except (KeyError, TypeError):
        raise ValueError(f"{name}={value!r} is none of {', '.join(choices.__members__)}") from None


def _count(name: str, value: Any) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < 0:
        raise ValueError(f"{name}={value} is negative")
    return min(operator.index(value), 1 << 62)


def _samples(text: Any, pair: Any, are_words: bool) -> tuple[Any, bool]:
    """The texts or pairs of a call, and whether it was given a batch."""
    if are_words and not isinstance(text, str | list | tuple):
        text = list(text)
    if isinstance(text, str) or (are_words and not (text and is_row(text[0]))):
        return [(text, pair) if pair else text], False
    if pair is None:
        return text, True
    if isinstance(pair, str):
        raise TypeError("text is a batch, so text_pair must be a list of as many texts")
    if len(text) != len(pair):
        raise ValueError(f"text has {len(text)} items, but text_pair has {len(pair)}")
    return list(zip(text, pair, strict=True)), True


class Batching(Languages):
    pad_token_type_id = 0

    def __init__(self, loaded: _core.Tokenizer) -> None:
        super().__init__(loaded)
        get = self._settings.get
        self.model_max_length: int = int(min(get("model_max_length") or NO_LIMIT, NO_LIMIT))
        self.padding_side: str = get("padding_side") or "right"
        self.truncation_side: str = get("truncation_side") or "right"
        self.model_input_names: list[str] = list(get("model_input_names") or ["input_ids", "attention_mask"])

    @property
    def is_fast(self) -> bool:
        """Whether the tokenizer that this one stands in for is a fast one."""
        return self._uses_fast()

    @property
    def split_special_tokens(self) -> bool:
        """Whether text that spells a special token is encoded as ordinary text."""
        return self._settings.get("split_special_tokens") is True

    @split_special_tokens.setter
    def split_special_tokens(self, split: bool) -> None:
        if bool(split) != self.split_special_tokens:
            self._apply(config={"split_special_tokens": bool(split)})

    @property
    def max_len_single_sentence(self) -> int:
        return self.model_max_length - self.num_special_tokens_to_add()

    @property
    def max_len_sentences_pair(self) -> int:
        return self.model_max_length - self.num_special_tokens_to_add(pair=True)

    def _limit(self, max_length: int | None) -> int | None:
        if max_length is not None:
            return _count("max_length", max_length)
        if self.model_max_length > _UNLIMITED_ABOVE:
            return None
        return _count("model_max_length", self.model_max_length)

    def _padding(
        self, padding: Any, limit: int | None, multiple: int | None, side: str | None
    ) -> tuple[_core.TextPadding, int | None]:
        """Also returns the id to pad with, or None if nothing is padded."""
        strategy = _choice(
            "padding", "longest" if padding is True else padding or "do_not_pad", PaddingStrategy
        )
        if strategy is PaddingStrategy.max_length and limit is None:
            strategy = PaddingStrategy.do_not_pad
        pad_id = None
        if strategy is not PaddingStrategy.do_not_pad and (pad_id := self.pad_token_id) is None:
            raise ValueError(
                "padding needs a pad token, and this tokenizer has none\n  Set tokenizer.pad_token = "
                'tokenizer.eos_token, or call tokenizer.add_special_tokens({"pad_token": "[PAD]"}).'
            )
        multiple = _count("pad_to_multiple_of", multiple or 0)
        end = _choice("padding_side", side or self.padding_side, Side)
        return _core.TextPadding(strategy, limit or 0, multiple, end), pad_id

    def __call__(
        self,
        text: Texts | None = None,
        text_pair: Texts | None = None,
        text_target: Texts | None = None,
        text_pair_target: Texts | None = None,
        add_special_tokens: bool = True,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        stride: int = 0,
        is_split_into_words: bool = False,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_tensors: str | None = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_overflowing_tokens: bool = False,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_length: bool = False,
        verbose: bool = True,
        *,
        split_special_tokens: bool | None = None,
    ) -> BatchEncoding:
        """Encodes a text, a pair or a batch of either as a model's inputs, as transformers does."""
        kind = tensor_kind(return_tensors)
        limit = self._limit(max_length)
        if truncation is True or (truncation is None and max_length is not None and not padding):
            truncation = "longest_first"
        strategy = _choice("truncation", truncation or "do_not_truncate", TruncationStrategy)
        if limit is None:
            strategy = TruncationStrategy.do_not_truncate
        filling, pad_id = self._padding(padding, limit, pad_to_multiple_of, padding_side)
        if strategy is TruncationStrategy.do_not_truncate:
            if padding is True and max_length is not None and verbose:
                warnings.warn("max_length has no effect with padding=True and no truncation", stacklevel=2)
        elif pad_id is not None and pad_to_multiple_of and (limit or 0) % pad_to_multiple_of:
            raise ValueError(f"max_length={limit} is no multiple of pad_to_multiple_of={pad_to_multiple_of}")
        side = _choice("truncation_side", self.truncation_side, Side)
        overflows = bool(return_overflowing_tokens)
        cutting = _core.Truncation(
            strategy, limit or 0, side, overflows, _count("stride", stride), not self.is_fast
        )
        split = self.split_special_tokens if split_special_tokens is None else split_special_tokens
        switches = bool(is_split_into_words), bool(add_special_tokens), bool(split)
        wanted = {
            "input_ids": True,
            "token_type_ids": return_token_type_ids,
            "attention_mask": return_attention_mask,
            "special_tokens_mask": bool(return_special_tokens_mask),
        }

        def encode(tokenizer: _core.Tokenizer, first: Texts, second: Texts | None) -> BatchEncoding:
            samples, is_batch = _samples(first, second, is_split_into_words)
            batch = _core.TextBatch(tokenizer, samples, *switches, cutting, filling, pad_id or 0)
            columns: dict[str, Any] = {
                name: batch.field(BatchField[name], kind is not None)
                for name, asked in wanted.items()
                if (name in self.model_input_names if asked is None else asked)
            }
            if return_offsets_mapping:
                columns["offset_mapping"] = batch.offsets(kind is not None)
            if not (is_batch or kind or overflows):
                columns = {name: rows[0] for name, rows in columns.items()}
            if return_length:
                columns["length"] = batch.lengths()
            if overflows:
                columns["overflow_to_sample_mapping"] = batch.sample_of_rows()
            result = BatchEncoding(columns, tensor_type=kind)
            result._details = Details(batch)
            return result

        if text_target is None:
            if text is None:
                raise ValueError("pass text or text_target")
            return encode(self, text, text_pair)
        targets = encode(self._for_targets(), text_target, text_pair_target)
        if text is None:
            return targets
        inputs = encode(self, text, text_pair)
        inputs["labels"] = targets["input_ids"]
        return inputs

    def pad(
        self,
        encoded_inputs: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: str | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        """Pads ids, type ids and masks of encoded rows. Other columns, such as labels, stay as they are."""
        if isinstance(encoded_inputs, Mapping):
            columns = dict(encoded_inputs)
        else:
            names = encoded_inputs[0].keys() if encoded_inputs else ()
            columns = {name: [row[name] for row in encoded_inputs] for name in names}
        main = self.model_input_names[0]
        if main not in columns:
            raise ValueError(f"pad needs {main!r}, but was given {list(columns)}")
        if len(columns[main]) == 0:
            return BatchEncoding(columns | ({"attention_mask": []} if return_attention_mask else {}))
        if padding is True and max_length is not None and verbose:
            warnings.warn("max_length has no effect with padding=True", stacklevel=2)
        first = columns[main][0]
        kind = tensor_kind(return_tensors)
        if kind is None and not isinstance(first, int | list | tuple):
            kind = "pt" if hasattr(first, "detach") else "np"
        is_batch = is_row(first)
        if is_batch and any(len(column) != len(columns[main]) for column in columns.values()):
            raise ValueError(f"the columns differ in length: { {k: len(v) for k, v in columns.items()} }")

        filling, pad_id = self._padding(padding, self._limit(max_length), pad_to_multiple_of, padding_side)
        rows = columns if is_batch else {name: [column] for name, column in columns.items()}
        fillers = {main: pad_id or 0, "token_type_ids": self.pad_token_type_id, "special_tokens_mask": 1}
        if return_attention_mask is None:
            return_attention_mask = "attention_mask" in self.model_input_names
        # A mask of more dimensions is the caller's own.
        if return_attention_mask and getattr(rows.get("attention_mask", [[]])[0], "ndim", 1) == 1:
            fillers["attention_mask"] = 0
        padded: dict[str, Any] = {
            name: _core.pad_rows(rows[name], filling, filler, kind is not None)
            for name, filler in fillers.items()
            if name in rows
        }
        if return_attention_mask and "attention_mask" not in rows:
            padded["attention_mask"] = _core.attention_rows(
                list(map(len, rows[main])), filling, kind is not None
            )
        columns |= padded if is_batch else {name: column[0] for name, column in padded.items()}
        return BatchEncoding(columns, tensor_type=kind)
