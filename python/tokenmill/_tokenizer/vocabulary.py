"""The tokenizer object's tokens: look-ups, roles and additions."""

import json
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsIndex, overload

from tokenmill import _core
from tokenmill._tokenizer.added_token import AddedToken, content_of, describe

Token = str | AddedToken

ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
_EXTRA = "extra_special_tokens"


class _Role:
    def __set_name__(self, owner: type, name: str) -> None:
        self.role = name.removesuffix("_id")


class _RoleToken(_Role):
    def __get__(self, tokenizer: "Vocabulary", owner: type) -> str | None:
        return tokenizer._settings.get(self.role)

    def __set__(self, tokenizer: "Vocabulary", token: Token | None) -> None:
        tokenizer._apply(config={self.role: None if token is None else content_of(token)})


class _RoleId(_Role):
    def __get__(self, tokenizer: "Vocabulary", owner: type) -> int | None:
        token: str | None = tokenizer._settings.get(self.role)
        return None if token is None else tokenizer.convert_tokens_to_ids(token)

    def __set__(self, tokenizer: "Vocabulary", index: SupportsIndex | None) -> None:
        setattr(tokenizer, self.role, None if index is None else tokenizer._known_token(index))


class Vocabulary(_core.Tokenizer):
    """Whatever bears on ids is passed on to the engine, so that `build` sees it too."""

    bos_token, bos_token_id = _RoleToken(), _RoleId()
    eos_token, eos_token_id = _RoleToken(), _RoleId()
    unk_token, unk_token_id = _RoleToken(), _RoleId()
    sep_token, sep_token_id = _RoleToken(), _RoleId()
    pad_token, pad_token_id = _RoleToken(), _RoleId()
    cls_token, cls_token_id = _RoleToken(), _RoleId()
    mask_token, mask_token_id = _RoleToken(), _RoleId()

    def __init__(self, loaded: _core.Tokenizer) -> None:
        super().__init__(loaded)
        self._read_settings()
        for role, token in self.special_tokens_map.items():
            if role not in ROLES:
                vars(self).update({role: token, f"{role}_id": self.convert_tokens_to_ids(token)})

    def _read_settings(self) -> None:
        self._settings: dict[str, Any] = json.loads(self._config()) or {}

    def _apply(self, **changes: Any) -> int:
        count = self._change(json.dumps(changes))
        self._read_settings()
        return count

    def _known_token(self, index: SupportsIndex) -> str:
        token = self.convert_ids_to_tokens(operator.index(index))
        if token is None:
            raise ValueError(f"no token has the id {index}")
        return token

    @property
    def vocab_size(self) -> int:
        """Without added tokens; `len` counts them too."""
        return self._model_size()

    def get_vocab(self) -> dict[str, int]:
        return self._vocabulary()

    @property
    def vocab(self) -> dict[str, int]:
        return self._vocabulary()

    @property
    def added_tokens_decoder(self) -> dict[int, AddedToken]:
        return {int(index): AddedToken(**token) for index, token in json.loads(self._added_tokens()).items()}

    def get_added_vocab(self) -> dict[str, int]:
        return {token.content: index for index, token in self.added_tokens_decoder.items()}

    @property
    def added_tokens_encoder(self) -> dict[str, int]:
        return self.get_added_vocab()

    @overload
    def convert_tokens_to_ids(self, tokens: str) -> int | None: ...  # type: ignore[overload-overlap]
    @overload
    def convert_tokens_to_ids(self, tokens: Iterable[str]) -> list[int | None]: ...
    def convert_tokens_to_ids(self, tokens: str | Iterable[str]) -> int | list[int | None] | None:
        """A token outside the vocabulary gets the unknown token's id, or None."""
        if not isinstance(tokens, str):
            return [self.convert_tokens_to_ids(content_of(token)) for token in tokens]
        index = self._token_to_id(tokens)
        return self._token_to_id(self.unk_token) if index is None and self.unk_token else index

    @overload
    def convert_ids_to_tokens(self, ids: int, skip_special_tokens: bool = False) -> str | None: ...
    @overload
    def convert_ids_to_tokens(
        self, ids: Iterable[SupportsIndex], skip_special_tokens: bool = False
    ) -> list[str | None]: ...
    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """An id outside the vocabulary gives None."""
        if hasattr(ids, "tolist"):
            ids = ids.tolist()
        if isinstance(ids, int):
            return self._id_to_token(ids) if 0 <= ids < 1 << 32 else None
        skipped = set(self.all_special_ids) if skip_special_tokens else set()
        return [self.convert_ids_to_tokens(i) for i in map(operator.index, ids) if i not in skipped]

    def convert_tokens_to_string(self, tokens: Sequence[str]) -> str:
        return self._join(tokens)

    @property
    def extra_special_tokens(self) -> list[str]:
        """The special tokens that have no role."""
        return list(self._settings.get(_EXTRA) or ())

    @extra_special_tokens.setter
    def extra_special_tokens(self, tokens: Sequence[Token] | None) -> None:
        self._apply(config={_EXTRA: [content_of(token) for token in _listed(tokens or [])]})

    @property
    def extra_special_tokens_ids(self) -> list[int | None]:
        return self.convert_tokens_to_ids(self.extra_special_tokens)

    # Their names in transformers 4.
    additional_special_tokens = extra_special_tokens
    additional_special_tokens_ids = extra_special_tokens_ids

    @property
    def special_tokens_map(self) -> dict[str, str]:
        """By role. A model may have roles of its own, such as image_token."""
        tokens = dict.fromkeys(ROLES) | self._settings
        return {key: text for key, text in tokens.items() if key.endswith("_token") and isinstance(text, str)}

    @property
    def all_special_tokens(self) -> list[str]:
        return list(dict.fromkeys([*self.special_tokens_map.values(), *self.extra_special_tokens]))

    @property
    def all_special_ids(self) -> list[int | None]:
        return self.convert_tokens_to_ids(self.all_special_tokens)

    def get_special_tokens_mask(
        self, token_ids_0: Iterable[Any], token_ids_1: None = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        if token_ids_1 is not None or not already_has_special_tokens:
            raise NotImplementedError(
                "get_special_tokens_mask takes one sequence, with already_has_special_tokens=True\n"
                "  For texts, call the tokenizer with return_special_tokens_mask=True."
            )
        special = set(self.all_special_ids)
        return [int(int(index) in special) for index in token_ids_0]

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return self._special_count(bool(pair))

    def add_tokens(self, new_tokens: Token | Sequence[Token], special_tokens: bool = False) -> int:
        """Returns how many tokens were not added ones before, or had other flags."""
        tokens = new_tokens if isinstance(new_tokens, list | tuple) else [new_tokens] if new_tokens else []
        return self._apply(added_tokens=[describe(token, special_tokens) for token in tokens])

    def add_special_tokens(
        self,
        special_tokens_dict: Mapping[str, Token | Sequence[Token]],
        replace_extra_special_tokens: bool = True,
    ) -> int:
        """Adds tokens by role, or as a list under "extra_special_tokens", and counts as `add_tokens` does."""
        added: list[Any] = []
        config: dict[str, Any] = {}
        for key, value in special_tokens_dict.items():
            if key in (_EXTRA, "additional_special_tokens"):
                kept = [] if replace_extra_special_tokens and value else self.extra_special_tokens
                new = [token for token in _listed(value) if content_of(token) not in kept]
                config[_EXTRA] = kept + [content_of(token) for token in new]
                added += new
            elif key in ROLES or key in self.special_tokens_map:
                config[key] = content_of(value)
                added.append(value)
            else:
                raise ValueError(f"{key!r} is no role of a token; use {', '.join(ROLES)} or {_EXTRA}")
        return self._apply(added_tokens=[describe(token, True) for token in added], config=config)

    @property
    def add_bos_token(self) -> bool:
        """Whether `encode` starts with the BOS. Setting it replaces the tokenizer's template."""
        return bool(self._frame()[0][:1] == [self.bos_token_id])

    @add_bos_token.setter
    def add_bos_token(self, add: bool) -> None:
        self._set_template(add, self.add_eos_token)

    @property
    def add_eos_token(self) -> bool:
        """Whether `encode` ends with the EOS. Setting it replaces the tokenizer's template."""
        return bool(self._frame()[1][-1:] == [self.eos_token_id])

    @add_eos_token.setter
    def add_eos_token(self, add: bool) -> None:
        self._set_template(self.add_bos_token, add)

    def _set_template(self, add_bos: bool, add_eos: bool) -> None:
        bos = [self.bos_token] if add_bos and self.bos_token else []
        eos = [self.eos_token] if add_eos and self.eos_token else []

        def framed(text: str, type_id: int) -> list[dict[str, Any]]:
            before, after = ([("SpecialToken", token) for token in tokens] for tokens in (bos, eos))
            items = [*before, ("Sequence", text), *after]
            return [{kind: {"id": name, "type_id": type_id}} for kind, name in items]

        specials = {t: {"id": t, "ids": [self.convert_tokens_to_ids(t)], "tokens": [t]} for t in bos + eos}
        template = {"single": framed("A", 0), "pair": framed("A", 0) + framed("B", 1)}
        self._apply(
            post_processor={"type": "TemplateProcessing", **template, "special_tokens": specials},
            config={"add_bos_token": bool(bos), "add_eos_token": bool(eos)},
        )


def _listed(tokens: Any) -> Sequence[Any]:
    if not isinstance(tokens, list | tuple):
        raise ValueError(f"{_EXTRA} must be a list of tokens, not {type(tokens).__name__}")
    return tokens
