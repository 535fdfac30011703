"""What the tokenizer's `apply_chat_template` does."""

import bisect
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from tokenmill import _core
from tokenmill.chat import Encoder, _to_json

_REASONING = ("reasoning_content", "thinking", "reasoning")
# Added to a final message that is to be continued, to see where the template puts its end.
_CUT = "CONTINUE_FINAL_MESSAGE_TAG"

Message = dict[str, Any]
Spans = list[tuple[int, int]]

_renderer = functools.lru_cache(maxsize=32)(_core.ChatRenderer)


def plain_messages(conversation: Any) -> list[Message]:
    """A copy of plain data without nulls, in which reasoning goes by the names that templates read."""
    messages = []
    for given in json.loads(_to_json(list(getattr(conversation, "messages", conversation)))):
        if not isinstance(given, dict):
            raise TypeError(f"a message must be a mapping, not {given!r}")
        message = {key: value for key, value in given.items() if value is not None}
        if found := [message[key] for key in _REASONING if key in message]:
            message = {"thinking": found[0], **message, "reasoning_content": found[0]}
        messages.append(message)
    return messages


def render(template: str, messages: list[Message], variables: Mapping[str, Any]) -> tuple[str, Spans]:
    """The text, and the characters that its generation blocks wrote."""
    text, generated, _ = _renderer(template).render(_to_json({**variables, "messages": messages}))
    data = text.encode() if generated else b""
    spans: Spans = []
    done = characters = 0
    for begin, end in sorted(generated):
        characters += len(data[done:begin].decode())
        spans.append((characters, characters + len(data[begin:end].decode())))
        done = begin
    return text, spans


def render_open(template: str, messages: list[Message], variables: Mapping[str, Any], field: str) -> str:
    """Up to the end of one field of the final message."""
    last = messages[-1]
    if field not in last:
        raise ValueError(f"the final message has no {field!r} to continue")
    if isinstance(last[field], list):
        places = [(part, "text") for part in last[field] if "text" in part][-1:]
    else:
        keys = _REASONING if field in _REASONING else [field]
        places = [(last, key) for key in keys if last.get(key) == last[field]]
    if not places:
        raise ValueError("the final message has no text to continue")
    final = places[0][0][places[0][1]]
    for holder, key in places:
        holder[key] = f"{final}{_CUT} "
    text, found, rest = render(template, messages, variables)[0].rpartition(_CUT)
    if not found or final.strip() not in text + found + rest:
        raise ValueError(f"the template leaves out the final message's {field!r}, so it cannot be continued")
    return text if rest.startswith(" ") else text.rstrip()


def answer_spans(
    tokenizer: Any,
    template: str,
    chats: Sequence[list[Message]],
    texts: Sequence[str],
    variables: Mapping[str, Any],
) -> list[Spans]:
    """For a template without generation blocks: the characters of the tokens that a build would train."""
    others = {key: value for key, value in variables.items() if key not in ("tools", "add_generation_prompt")}
    encoder = Encoder(
        tokenizer, template, template_variables=json.loads(_to_json(others)), loss_scale=True, replica=True
    )
    all_spans: list[Spans] = []
    for messages, text in zip(chats, texts, strict=True):
        if not any(message.get("role") == "assistant" for message in messages):
            all_spans.append([])
            continue
        row = encoder.encode(
            messages, variables["tools"], add_generation_prompt=variables["add_generation_prompt"]
        )
        tokens = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        if tokens["input_ids"] != row["input_ids"]:
            raise ValueError(
                "these messages are not in the form that the template reads; use tokenmill.chat.Encoder"
            )
        all_spans.append(
            [span for span, label in zip(tokens["offset_mapping"], row["labels"], strict=True) if label >= 0]
        )
    return all_spans


def mask_of(offsets: Sequence[tuple[int, int]], spans: Spans) -> list[int]:
    ends = [end for _, end in spans]
    following = (bisect.bisect_right(ends, begin) for begin, _ in offsets)
    return [
        int(at < len(spans) and end > spans[at][0]) for at, (_, end) in zip(following, offsets, strict=True)
    ]
