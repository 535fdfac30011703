"""The tokenizer object, which stands in for transformers'."""

import copy
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from tokenmill import _core
from tokenmill._arguments import count, path_text
from tokenmill._arguments import text as text_argument
from tokenmill._tokenizer.batches import NO_LIMIT, Texts
from tokenmill._tokenizer.chats import Chatting
from tokenmill._tokenizer.tensors import is_row

# Attributes that bear on no id, and reach the configuration only when it is saved.
# How a dataset's template starts if Jinja cannot render the rows of a named one.
_REFUSING_TEMPLATE = '{{- raise_exception("'
_SAVED = (
    "model_max_length",
    "padding_side",
    "truncation_side",
    "model_input_names",
    "clean_up_tokenization_spaces",
)
_CLEANS_BPE = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
_LOOSE_SPACES = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")


class Tokenizer(Chatting):
    """Turns text into token ids and back. Get one with `Tokenizer.load`. Threads may share it.

    It stands in for a tokenizer of transformers. The arguments and members that are not explained here mean
    what they do there; docs/tokenizer-object.md has the differences.
    """

    def __init__(self, loaded: _core.Tokenizer) -> None:
        if not isinstance(loaded, _core.Tokenizer):
            raise TypeError("a Tokenizer comes from Tokenizer.load(name)")
        super().__init__(loaded)
        self.name_or_path = os.fsdecode(self._name())
        self.clean_up_tokenization_spaces = bool(self._settings.get("clean_up_tokenization_spaces"))

    @classmethod
    def load(
        cls,
        name: str | os.PathLike[str],
        revision: str | None = None,
        use_fast: bool = True,
        *,
        pattern: str | None = None,
        token: str | None = None,
        add_prefix_space: bool | None = None,
    ) -> "Tokenizer":
        """`name` is a hub id, a model folder or a tokenizer file.

        `use_fast=False` gives the ids of transformers 4's slow tokenizers. `pattern` splits the text for a
        tiktoken file that is not a well-known one. `token` opens a gated or private model, as HF_TOKEN does.
        `add_prefix_space` overrides the model's setting, as in transformers.
        Raises TokenizerError for anything whose ids cannot be reproduced exactly.
        """
        name = path_text("name", name)
        if token is not None and not isinstance(token, str):  # Its value is a secret.
            raise TypeError(f"token must be a str, not {type(token).__name__}")
        revision, pattern = text_argument("revision", revision), text_argument("pattern", pattern)
        prefix_space = None if add_prefix_space is None else bool(add_prefix_space)
        return cls(
            _core.Tokenizer.load(
                name, revision, bool(use_fast), pattern=pattern, token=token, add_prefix_space=prefix_space
            )
        )

    def encode(
        self, text: Texts, text_pair: Texts | None = None, add_special_tokens: bool = True, **options: Any
    ) -> Any:
        """The list of a text's ids. `options` are those of calling the tokenizer, such as return_tensors."""
        if text_pair is None and not options and isinstance(text, str):
            return self._encode(text, bool(add_special_tokens))
        if isinstance(text_pair, bool):
            raise TypeError("the second argument is text_pair; pass add_special_tokens by name")
        return self(text, text_pair, add_special_tokens=add_special_tokens, **options)["input_ids"]

    def encode_batch(
        self, texts: Iterable[str], add_special_tokens: bool = True, *, threads: int | None = None
    ) -> _core.TokenRows:
        """Ragged rows of ids over one buffer, made on all cores or on at most `threads`."""
        return self._encode_batch(texts, bool(add_special_tokens), count("threads", threads or 0, 32))

    def tokenize(
        self, text: Texts, pair: Texts | None = None, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        return self(text, pair, add_special_tokens=add_special_tokens, **options).tokens()

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> Any:
        """The text of an id, or of a list, an array or a tensor of ids. Rows of ids give a list of texts."""
        if not isinstance(token_ids, list) and isinstance(token_ids, Mapping):
            token_ids = token_ids["input_ids"]
        if _has_rows(token_ids):
            return self.batch_decode(token_ids, skip_special_tokens, clean_up_tokenization_spaces)
        text = self._decode(token_ids, bool(skip_special_tokens))
        if clean_up_tokenization_spaces is None:
            clean_up_tokenization_spaces = self.clean_up_tokenization_spaces
        if clean_up_tokenization_spaces and self._may_clean_up():
            for loose in _LOOSE_SPACES:
                text = text.replace(loose, loose.strip())
        return text

    def _may_clean_up(self) -> bool:
        # transformers 5 spares BPE, whose spaces are the text's own.
        return self._model_type() != "BPE" or not self.is_fast or bool(self._settings.get(_CLEANS_BPE))

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
    ) -> list[str]:
        """One text for each row. A flat list of ids is one row."""
        if hasattr(sequences, "detach"):
            sequences = sequences.detach().cpu().numpy()
        rows = sequences if _has_rows(sequences) or len(sequences) == 0 else [sequences]
        return [self.decode(row, skip_special_tokens, clean_up_tokenization_spaces) for row in rows]

    def decode_stream(self, *, skip_special_tokens: bool = False) -> _core.DecodeStream:
        """A decoder for ids that arrive one by one: call its `step` for each, and `finish` at the end."""
        return self._decode_stream(bool(skip_special_tokens))

    def save_pretrained(self, save_directory: str | os.PathLike[str]) -> tuple[str, ...]:
        """Writes files that transformers and `load` read with the same ids, and returns their paths."""
        added = self.get_added_vocab()
        if plain := [token for token in self.all_special_tokens if token not in added]:
            warnings.warn(f"{plain} will be added tokens when loaded, which can change ids", stacklevel=2)
        template = self.chat_template
        if isinstance(template, str) and template.startswith(_REFUSING_TEMPLATE):
            cause = template.removeprefix(_REFUSING_TEMPLATE).partition('"')[0]
            warnings.warn(f"the saved chat template only raises an error: {cause}", stacklevel=2)
        config = {name: getattr(self, name) for name in _SAVED}
        if self.model_max_length >= NO_LIMIT:
            config["model_max_length"] = None
        saved = copy.copy(self)
        saved._apply(config=config)
        return tuple(map(str, saved._save(path_text("save_directory", save_directory))))

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<tokenmill.Tokenizer {self.name_or_path!r}, {len(self):,} tokens>"

    def __copy__(self) -> "Tokenizer":
        twin = type(self).__new__(type(self))
        _core.Tokenizer.__init__(twin, self)
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Tokenizer":
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __getstate__(self) -> tuple[Any, dict[str, Any]]:
        """Holds the tokenizer's files, so that it loads on a machine that lacks them."""
        return self._pack(), vars(self) | {"_target_twin": None}

    def __setstate__(self, state: tuple[Any, dict[str, Any]]) -> None:
        _core.Tokenizer.__init__(self, self._unpack(*state[0]))
        vars(self).update(state[1])


def _has_rows(ids: Any) -> bool:
    if isinstance(ids, list | tuple):
        return len(ids) > 0 and not isinstance(ids[0], int) and is_row(ids[0])
    if isinstance(ids, _core.TokenRows):
        return True
    dimensions = getattr(ids, "ndim", 0)
    return dimensions > 1 or (dimensions == 1 and ids.dtype == object and _has_rows(list(ids[:1])))
