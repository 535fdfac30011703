"""The steps for calls and results, from an agent template."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from tokenmill._swift.library import Refusal
from tokenmill._swift.patterns import choose, fill, fill_with_loops, literal, render, say
from tokenmill._swift.tool_forms import VALUE_FORMS, with_macros

_NAME, _KEY, _OTHER_KEY, _NUMBER = "⟦name⟧", "⟦key1⟧", "⟦key2⟧", 7070707
_PIECE_END = "\ufdd3"
_TRICKY: dict[str, Any] = {
    "b": "x <y>\n",
    "a": [1.5, None, {"z": "é", "n": None}],
    "C": None,
    "d": True,
    "e": "s",
    "f": {},
}
# What may stand before a call, with the test that tells it from those after it.
_BEFORE = (
    ("before is none", None),
    ("not before.split('</think>')[-1].strip()", "<think>a</think>\n"),
    ("", "Text."),
)


def call_and_result_steps(agent: Any) -> dict[str, str]:
    tricky = [{"name": "f", "arguments": arguments} for arguments in (_TRICKY, {}, {"a": 1}, {})]
    fitting = (
        source
        for source in map(with_macros, _call_sources(agent))
        if all(render(source, calls=some) == _write(agent, some) for some in (tricky, tricky[:1]))
    )
    calls = next(fitting, None)
    if calls is None:
        raise Refusal("it writes calls in a form of its own")
    steps = {
        "calls": _prefix(agent) + calls,
        "results": _results(lambda messages: agent._format_tool_responses("", messages)[1], _PIECE_END),
    }
    with contextlib.suppress(AttributeError, NotImplementedError):
        steps["unasked_results"] = _results(agent._format_standalone_tool_responses)
    return steps


def react_keywords(agent: Any) -> list[str]:
    words = [agent.keyword.action, agent.keyword.action_input, agent.keyword.observation]
    answer, _ = agent._format_tool_responses(words[0] + words[1], [{"role": "tool", "content": "a"}])
    return words if answer.endswith(words[2]) else []


def _write(agent: Any, calls: list[dict[str, Any]]) -> str:
    return str(agent._format_tool_calls([{"role": "tool_call", "content": json.dumps(one)} for one in calls]))


def _call_sources(agent: Any) -> Iterator[str]:
    calls = [{"name": f"⟦name{i}⟧", "arguments": {f"⟦key{i}⟧": 1}} for i in range(2)]
    forms = ("call.name", "call.name | tojson", "call.arguments | tojson", "call.arguments | string")
    holes = [{render(say(form), call=call) or "": form for form in forms} for call in calls]
    yield fill_with_loops(_write(agent, calls), {}, "call in calls", holes)
    for value, arguments in VALUE_FORMS:
        with contextlib.suppress(ValueError):
            yield _with_argument_loop(agent, value, arguments)


def _with_argument_loop(agent: Any, value: str, arguments: str) -> str:
    """Cuts the texts of a few calls at the names and the values, and joins the parts anew."""

    def after_names(*each: dict[str, Any]) -> list[str]:
        return _write(agent, [{"name": _NAME, "arguments": one} for one in each]).split(_NAME)

    def after_value(text: str) -> str:
        return fill(text.partition(str(_NUMBER))[2], {_KEY: "key"})

    head, bare_gap, bare_tail = after_names({}, {})
    _, gap, tail = after_names({_KEY: _NUMBER}, {_KEY: _NUMBER})
    opening = tail.partition(_KEY)[0]
    between = after_names({_KEY: _NUMBER, _OTHER_KEY: 0})[1].partition(_OTHER_KEY)[0]
    # What stands between a key and its value may tell a text from other values.
    links = []
    for sample in ("text", _NUMBER):
        spelled = render(with_macros(say(value)), value=sample) or "?"
        links.append(say(literal(after_names({_KEY: sample})[1].partition(_KEY)[2].rpartition(spelled)[0])))
    ending = choose(
        "not loop.last", after_value(between), choose("is_last", after_value(tail), after_value(gap))
    )
    each = say("key") + choose("value is string", *links) + say(value) + ending
    some = f"{say(literal(opening))}{{% for key, value in arguments %}}{each}{{% endfor %}}"
    none = choose("is_last", say(literal(bare_tail)), say(literal(bare_gap)))
    start = f"{{% for call in calls %}}{{% set is_last = loop.last %}}{{% set arguments = {arguments} %}}"
    return f"{say(literal(head))}{start}{say('call.name')}{choose('arguments', some, none)}{{% endfor %}}"


def _prefix(agent: Any) -> str:
    if not hasattr(agent, "_add_tool_call_prefix"):
        return ""
    source = ""
    for test, before in reversed(_BEFORE):
        message = None if before is None else {"role": "assistant", "content": before}
        prefix = say(literal(agent._add_tool_call_prefix("", message)))
        source = choose(test, prefix, source) if test else prefix
    return source


def _results(write: Any, gap: str = "") -> str:
    results = [f'⟦"result{i}⟧' for i in range(2)]
    pieces = write([{"role": "tool", "content": one} for one in results])
    if not all(isinstance(piece, str) for piece in pieces):
        raise Refusal("it writes ids between results")
    holes = [{one: "result", literal(one): "result | tojson"} for one in results]
    return fill_with_loops(gap.join(pieces), {}, "result in results", holes)
