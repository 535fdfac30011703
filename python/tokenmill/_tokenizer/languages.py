"""The language codes that a translation model's tokenizer puts around a text."""

import copy
from typing import Any

from tokenmill import _core
from tokenmill._tokenizer.vocabulary import Vocabulary

_KEYS = ("src_lang", "tgt_lang", "source_lang", "target_lang")


class Languages(Vocabulary):
    # The settings that it was made for, and a copy that marks the target's language.
    _target_twin: tuple[dict[str, Any], _core.Tokenizer] | None = None

    @property
    def src_lang(self) -> str | None:
        """The code that marks each text, for NLLB and mBART."""
        return self._settings.get("src_lang")

    @src_lang.setter
    def src_lang(self, code: str) -> None:
        self._check_language(code)
        before, after = (
            [code if token == self.src_lang else token for token in map(self._known_token, ids)]
            for ids in self._frame()
        )

        def framed(*texts: str) -> list[dict[str, Any]]:
            kinds = [("SpecialToken", before), ("Sequence", texts), ("SpecialToken", after)]
            return [{kind: {"id": name, "type_id": 0}} for kind, names in kinds for name in names]

        specials = {t: {"id": t, "ids": [self._token_to_id(t)], "tokens": [t]} for t in before + after}
        template = {"single": framed("A"), "pair": framed("A", "B"), "special_tokens": specials}
        self._apply(post_processor={"type": "TemplateProcessing", **template}, config={"src_lang": code})

    @property
    def tgt_lang(self) -> str | None:
        """The code that marks each `text_target`. Without one, that is `src_lang`."""
        return self._settings.get("tgt_lang")

    @tgt_lang.setter
    def tgt_lang(self, code: str | None) -> None:
        if code is not None:
            self._check_language(code)
        self._apply(config={"tgt_lang": code})

    def _marks_language(self) -> bool:
        before, after = self._frame()
        return isinstance(self.src_lang, str) and self._token_to_id(self.src_lang) in [*before, *after]

    def _check_language(self, code: str) -> None:
        if not self._marks_language():
            raise ValueError(
                "this tokenizer marks no language\n  Load an NLLB or mBART model by its folder or id."
            )
        if self._token_to_id(code) is None or ("_" not in code and code not in self.get_added_vocab()):
            raise ValueError(
                f"{code!r} is none of this tokenizer's language codes, such as {self.src_lang!r}"
            )

    def _for_targets(self) -> _core.Tokenizer:
        if not any(map(self._settings.get, _KEYS)):
            return self
        if not self._marks_language():
            raise NotImplementedError("text_target is not supported for this way to switch languages")
        if self.tgt_lang in (None, self.src_lang):
            return self
        if self._target_twin is None or self._target_twin[0] is not self._settings:
            twin = copy.copy(self)
            twin._target_twin = None
            twin.src_lang = str(self.tgt_lang)
            self._target_twin = self._settings, twin
        return self._target_twin[1]
