"""Conversations to ids and labels, one at a time. `tokenmill.build(kind="chat")` does whole files."""

from __future__ import annotations

import base64
import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tokenmill import _core
from tokenmill._arguments import build_options, loaded
from tokenmill._chat.collator import MediaCollator
from tokenmill._chat.media import Media
from tokenmill._chat.options import ChatOptions, checked

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Encoder", "Media", "MediaCollator", "Row"]

_Conversation = Sequence[Any] | Mapping[str, Any]


class Row(dict[str, Any]):
    """A dict of the columns that a build would store, such as the lists `input_ids` and `labels`.

    `notes` has the counts that the build's summary would show for it.
    """

    notes: dict[str, int]


class Encoder:
    """Turns one conversation into ids and labels, as `tokenmill build --as chat` does for whole files.

    `template` is a built-in name such as "qwen2_5", the name of one of the tokenizer's templates, a
    definition file, a Jinja file or Jinja text; the default is the `tokenizer`'s own. The other options are
    that command's flags. Threads may share an encoder.
    """

    def __init__(
        self,
        tokenizer: str | os.PathLike[str] | _core.Tokenizer,
        template: str | os.PathLike[str] | None = None,
        *,
        max_length: int | None = None,
        split_special_tokens: bool | None = None,
        **options: Unpack[ChatOptions],
    ) -> None:
        self._settings = {"max_length": max_length, "split_special_tokens": split_special_tokens, **options}
        self._tokenizer = tokenizer
        self._template = template
        checked(options)
        all_options = build_options(**self._settings)
        all_options.set("chat_template", template, called="template")
        try:
            self._rows = _core.ChatRows(loaded(tokenizer, for_chats=True), all_options)
        except _core.Error as error:
            _rename_template_in(error)
            raise
        self._columns = ["input_ids", "labels", *(["loss_scale"] if options.get("loss_scale") else [])]
        self._has_many_rows = options.get("row_per_answer") or options.get("too_long") == "split"
        self._sides = ["chosen_", "rejected_"] if options.get("pairs") else [""]

    def encode(
        self,
        conversation: _Conversation,
        tools: Sequence[Any] | None = None,
        *,
        add_generation_prompt: bool = False,
    ) -> Row:
        """The `Row` of a `conversation`: a list of messages, or a record in any layout that `build` reads.

        `tools` are the schemas of the functions that it may call. With `add_generation_prompt`, the ids end
        where the model is to answer. Raises DataError for a conversation that a build would refuse or drop,
        or would give several rows.
        """
        if self._has_many_rows:
            raise ValueError(
                "with row_per_answer or split, a conversation has several rows; call encode_rows"
            )
        rows = self.encode_rows(conversation, tools, add_generation_prompt=add_generation_prompt)
        if len(rows) > 1:
            cause = (
                "the template shortens earlier answers"
                if "answers_with_own_row" in rows[0].notes
                else "it is a pair"
            )
            raise _core.DataError(
                f"conversation: it gives {len(rows)} rows, since {cause}\n  Call encode_rows."
            )
        return rows[0]

    def encode_rows(
        self,
        conversation: _Conversation,
        tools: Sequence[Any] | None = None,
        *,
        add_generation_prompt: bool = False,
    ) -> list[Row]:
        """All rows of a conversation. Answers whose reasoning the template strips have rows of their own."""
        if add_generation_prompt and (self._settings.get("pairs") or self._has_many_rows):
            raise ValueError("a generation prompt does not go with pairs, row_per_answer or split")
        record = dict(conversation) if isinstance(conversation, Mapping) else {"messages": conversation}
        if tools is not None:
            record["tools"] = tools
        try:
            sides, notes = self._rows.encode(_to_json(record), bool(add_generation_prompt))
        except _core.Error as error:
            _rename_template_in(error)
            raise
        rows = [Row() for _ in range(len(sides) // len(self._sides))]
        for number, (ids, labels, weights, media, is_desirable) in enumerate(sides):
            values: list[list[Any]] = [ids, labels, weights]
            row, side = divmod(number, len(self._sides))
            rows[row].update(zip((self._sides[side] + name for name in self._columns), values, strict=False))
            if self._rows.takes_media:
                rows[row][self._sides[side] + "media"] = json.loads(media)
            if self._settings.get("unpaired"):
                rows[row]["label"] = int(is_desirable)
            rows[row].notes = notes
        return rows

    def __getstate__(self) -> tuple[Any, ...]:
        return self._tokenizer, self._template, self._settings

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Encoder.__init__(self, state[0], state[1], **state[2])


def _rename_template_in(error: _core.Error) -> None:
    """The engine's remedies call the argument what `build` does."""
    cause, line_end, remedy = str(error).partition("\n")
    error.args = (cause + line_end + remedy.replace("chat_template=", "template="),)


def _to_json(value: Any) -> str:
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    """Messages come as SDK objects and dataclasses too. Of anything else, a template sees only the type."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if type(value).__module__ == "numpy" and (value.ndim == 0 or value.dtype == object):
        return value.tolist()
    return f"<{type(value).__name__}>"
