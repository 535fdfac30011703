"""Compares a definition with the template that it came from. A guess that is wrong ends here."""

import functools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tokenmill
from tokenmill._swift.library import Record
from tokenmill._swift.probe import Probe, stand_in, with_stubs
from tokenmill.chat import Encoder

# The methods that may look for words in a message.
_READERS = (
    *(
        "_preprocess_inputs",
        "_swift_prepare_inputs",
        "_swift_prepare_messages",
        "_swift_encode",
        "_get_system",
    ),
    *("_remove_thinking_content", "_remove_history_thinking", "_add_non_thinking_prefix"),
)
_SCHEMA = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "description": " A name. ", "enum": ["é", "b"]},
        "days": {"type": "array", "items": {"type": "object", "properties": {"n": {"type": "integer"}}}},
    },
    "required": ["city"],
}
_TOOLS = [
    {"type": "function", "function": {"name": name, "description": "Tells.", "parameters": schema}}
    for name, schema in (("weather", _SCHEMA), ("time", {}), ("date", {"type": "object", "properties": {}}))
]
_CALL = json.dumps(
    {"name": "weather", "arguments": {"city": "é <a>\n", "days": [{"n": 1}, None], "all": True}}
)
_ROLES = {"s": "system", "u": "user", "a": "assistant", "c": "tool_call", "t": "tool"}

_load = functools.cache(tokenmill.Tokenizer.load)


def text_records(probe: Probe) -> Iterator[Record]:
    thought = "<think>\nHm.\n</think>\n\nSo."
    yield _chat("ua", "Who?", "The miller.")
    yield _chat("suaua", " Be brief.\n", " Who?\n", "\nHe. \n", "Why?", " Wheat.\n")
    yield _chat("sua", "", "Who?", "He.")
    yield _chat("uauaua", "Who?", thought, "", "", "Why?", " <think> a </think> b")
    yield _chat("uauaua", "Who?", "He.", "When?", "a</think>b", "Why?", "Wheat.</s>")
    yield _chat("uuaa", "Who", "?", "The ", "miller.")
    for word in probe.library.own_texts(probe.name, *_READERS):
        if 1 < len(word) < 40 and not word.isidentifier():
            for text in (f"{word} a", f"a {word}"):
                yield from (_chat("sua", text, text, text), _chat("uaua", "Who?", text, "Why?", "So."))


def tool_records(has_calls: bool) -> Iterator[Record]:
    for record in (
        _chat("ua", "Who?", "He."),
        _chat("suata", " Be brief. ", "Rain?", "Let me see.", "None.", "No."),
        _chat("ucctta", "Rain?", _CALL, _CALL, "Yes.", '{"a": "b"}', "Yes."),
        _chat("suactaua", "", "Rain?", "<think>a</think> Wait.", _CALL, "Yes.", "Yes.", "Sure?", "Yes."),
        _chat("uata", "Rain?", "Action: f\nAction Input: {}", "Yes.", "Yes."),
    ):
        if has_calls or "tool_call" not in str(record):
            yield {**record, "tools": _TOOLS}


def find_difference(probe: Probe, fields: Record, records: list[Record], skips_media_code: bool) -> str:
    """Describes the first, or is empty if there is none."""
    library, compared = probe.library, 0
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "definition.json")
        file.write_text(json.dumps(fields))
        for train, scale in (("all", "default"), ("last", "last_round"))[
            : 2 if library.release >= (3, 0) else 1
        ]:
            template = probe.whole_template(**{"loss_scale": scale} if train == "last" else {})
            if skips_media_code:
                library.skip_media_code(template)
            options: dict[str, Any] = {
                "train": train,
                "template_variables": {"disable_ignore_empty_think": True},
            }
            try:
                encoder = Encoder(_load(stand_in()[0].name), file, replica=True, **options)
            except (tokenmill.Error, ValueError) as error:
                return str(error).partition("\n")[0].rpartition('": ')[2]
            for record in records:
                expected = _their_row(probe, template, record, fields)
                compared += expected is not None
                if expected is not None and _own_row(encoder, record) != expected:
                    return f"its row would differ from ms-swift's for {json.dumps(record['messages'])}"
    return "" if compared else "ms-swift runs the model's own code for every row"


def _their_row(probe: Probe, template: Any, record: Record, fields: Record) -> list[Any] | None:
    """None where there is nothing to match: ms-swift fails, trains nothing, or writes a slot into the row."""
    try:
        row = with_stubs(probe.library.encode, template, record)
    except Exception:
        return None
    ids, labels = row.get("input_ids"), row.get("labels")
    has_system = record["messages"][0]["role"] == "system" or probe.library.release < (3, 0)
    if not isinstance(labels, list) or set(labels) <= {-100}:
        return None
    return None if "{{SYSTEM}}" in str(fields["prompt"]) and not has_system else [ids, labels]


def _own_row(encoder: Encoder, record: Record) -> list[Any] | None:
    try:
        row = encoder.encode(record)
    except tokenmill.DataError:
        return None
    return [row["input_ids"], row["labels"]]


def _chat(letters: str, *texts: str) -> Record:
    return {
        "messages": [{"role": _ROLES[one], "content": text} for one, text in zip(letters, texts, strict=True)]
    }
