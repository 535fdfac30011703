"""The keyword arguments that `build` and `chat.Encoder` take for chats."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict

from tokenmill import _core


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
    media: Literal["qwen2_vl", "qwen2_5_vl", "llava1_5", "qwen2_audio"] | None
    media_dir: str | os.PathLike[str] | None
    media_settings: Mapping[str, float | str]
    media_hook: str | Callable[[Any], Any] | None


def set_template(options: _core.BuildOptions, name: str, template: str | os.PathLike[str] | None) -> None:
    """`name` is what the caller's argument is called."""
    if template is not None:
        _core.set_chat_option(options, "--chat-template", _word(name, template))


def set_chat_options(options: _core.BuildOptions, given: Mapping[str, Any]) -> None:
    for name, value in given.items():
        if name not in ChatOptions.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
        if name == "media_hook" and value is not None:
            _core.set_media_hook(options, value)
            continue
        flag = "--" + name.replace("_", "-").replace("variables", "variable").replace("settings", "setting")
        for word in _words(name, value):
            try:
                _core.set_chat_option(options, flag, word)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None


def _words(name: str, value: Any) -> Iterator[str]:
    if ChatOptions.__annotations__[name] is bool:
        yield from [""] if value else []
    elif isinstance(value, Mapping):
        write = json.dumps if name == "template_variables" else str
        yield from (f"{key}={write(item)}" for key, item in value.items())
    elif value is not None:
        yield from (_word(name, item) for item in (value if isinstance(value, list | tuple) else [value]))


def _word(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} cannot be {value!r}")
    return str(os.fspath(value))
