"""The keyword arguments that `build` and `chat.Encoder` take for chats."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict


class ChatOptions(TypedDict, total=False):
    """Each is the flag of that name; see docs/chat.md."""

    template_variables: Mapping[str, Any]
    train: Literal["all", "last", "everything"] | None
    row_per_answer: bool
    pairs: bool
    unpaired: bool
    accept_loss: str | Sequence[str]
    replica: bool
    loss_scale: bool
    weigh: str | Sequence[str]
    swift_version: Literal["2.6.1", "3.0.0", "3.10.0", "4.5.2"] | None
    too_long: Literal["drop", "cut", "cut-left", "turns", "split"]
    end_of_turn: str | Sequence[str]
    rename: Mapping[str, str]
    parse_arguments: bool
    model_name: str | Sequence[str] | None
    model_author: str | Sequence[str] | None
    media: str | None
    media_dir: str | os.PathLike[str] | None
    media_settings: Mapping[str, float | str]
    media_hook: str | Callable[[Any], Any] | None


def checked(given: Mapping[str, Any]) -> Mapping[str, Any]:
    for name in given.keys() - ChatOptions.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    return given
