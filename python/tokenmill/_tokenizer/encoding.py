"""One row of a batch: its tokens, and the words and characters that they came from."""

from typing import Any, NamedTuple

from tokenmill import _core


class CharSpan(NamedTuple):
    start: int
    end: int


class TokenSpan(NamedTuple):
    start: int
    end: int


class Details:
    """Works out each column of a batch when it is first asked for. A pickle holds only those."""

    def __init__(self, batch: _core.TextBatch) -> None:
        self.size = len(batch)
        self._batch: _core.TextBatch | None = batch
        self._columns: dict[str, Any] = {}

    def column(self, name: str) -> Any:
        if name not in self._columns:
            self._columns[name] = self._work_out(name)
        return self._columns[name]

    def _work_out(self, name: str) -> Any:
        if self._batch is None:
            raise ValueError(f"this batch was pickled without its {name}\n  Ask for them once before that.")
        if name == "tokens":
            return self._batch.tokens()
        if name == "offsets":
            return self._batch.offsets(False)
        if name == "n_sequences":
            return self._batch.text_counts()
        return self._batch.field(_core.BatchField[name], False)

    def encodings(self) -> list["Encoding"]:
        return [Encoding(self, row) for row in range(self.size)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_batch": None}

    def __deepcopy__(self, memo: object) -> "Details":
        return self


class Encoding:
    """Has the attributes and look-ups of `tokenizers.Encoding`."""

    def __init__(self, details: Details, row: int) -> None:
        self._details = details
        self._row = row

    def _get(self, name: str) -> Any:
        return self._details.column(name)[self._row]

    def _at(self, name: str, token: int) -> int | None:
        values = self._get(name)
        return values[token] if -len(values) <= token < len(values) and values[token] >= 0 else None

    def _tokens_of(self, sequence: int) -> list[int]:
        return [token for token, owner in enumerate(self._get("sequence_ids")) if owner == sequence]

    def __len__(self) -> int:
        return len(self._get("input_ids"))

    @property
    def n_sequences(self) -> int:
        return int(self._get("n_sequences"))

    @property
    def ids(self) -> list[int]:
        return list(self._get("input_ids"))

    @property
    def type_ids(self) -> list[int]:
        return list(self._get("token_type_ids"))

    @property
    def attention_mask(self) -> list[int]:
        return list(self._get("attention_mask"))

    @property
    def special_tokens_mask(self) -> list[int]:
        return list(self._get("special_tokens_mask"))

    @property
    def tokens(self) -> list[str]:
        return list(self._get("tokens"))

    @property
    def offsets(self) -> list[tuple[int, int]]:
        return list(self._get("offsets"))

    @property
    def word_ids(self) -> list[int | None]:
        return [None if word < 0 else word for word in self._get("word_ids")]

    @property
    def sequence_ids(self) -> list[int | None]:
        return [None if sequence < 0 else sequence for sequence in self._get("sequence_ids")]

    def token_to_sequence(self, token_index: int) -> int | None:
        return self._at("sequence_ids", token_index)

    def token_to_word(self, token_index: int) -> int | None:
        return self._at("word_ids", token_index)

    def token_to_chars(self, token_index: int) -> CharSpan | None:
        if self.token_to_sequence(token_index) is None:
            return None
        return CharSpan(*self._get("offsets")[token_index])

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> TokenSpan | None:
        words = self._get("word_ids")
        tokens = [token for token in self._tokens_of(sequence_index) if words[token] == word_index]
        return TokenSpan(tokens[0], tokens[-1] + 1) if tokens else None

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> CharSpan | None:
        tokens, offsets = self.word_to_tokens(word_index, sequence_index), self._get("offsets")
        return None if tokens is None else CharSpan(offsets[tokens.start][0], offsets[tokens.end - 1][1])

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        offsets = self._get("offsets")
        tokens = self._tokens_of(sequence_index)
        return next((token for token in tokens if offsets[token][0] <= char_pos < offsets[token][1]), None)

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self.token_to_word(token)
