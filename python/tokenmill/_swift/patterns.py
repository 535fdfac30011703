"""From a text that a template wrote for marked inputs, to the Jinja that writes it for any."""

import functools
import itertools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tokenmill import _core
from tokenmill._swift.library import Refusal

# From how a value is spelled in the text to the expression that gives it.
Holes = Mapping[str, str]

_renderer = functools.lru_cache(maxsize=256)(_core.ChatRenderer)


def render(source: str, **variables: Any) -> str | None:
    """None if it fails."""
    try:
        return _renderer(source).render(json.dumps(variables))[0]
    except _core.Error:
        return None


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def say(*expressions: str) -> str:
    given = [one for one in expressions if one != '""']
    return "{{ " + " ~ ".join(given) + " }}" if given else ""


def choose(condition: str, then: str, otherwise: str) -> str:
    if then == otherwise:
        return then
    return f"{{% if {condition} %}}{then}{{% else %}}{otherwise}{{% endif %}}"


def fill(text: str, holes: Holes) -> str:
    parts = _split(text, holes)
    return say(*(f"({holes[part]})" if i % 2 else literal(part) for i, part in enumerate(parts)))


def fill_with_loops(text: str, holes: Holes, loop: str, items: Sequence[Holes]) -> str:
    """The text was written for a list of two items, which `loop` goes over. `items` has the holes of each."""
    first, second = items
    parts = _split(text, {**first, **second})
    places = range(1, len(parts), 2)
    runs = [list(run) for _, run in itertools.groupby(places, lambda i: parts[i] in first)]
    if len(runs) % 2:
        raise Refusal("it does not write all items of a list alike")
    source, done = "", 0
    for one, other in zip(runs[::2], runs[1::2], strict=True):
        gap = choose("loop.last", "", fill(parts[one[-1] + 1], holes))
        item = fill("".join(parts[one[0] : one[-1] + 1]), {**holes, **first})
        source += f"{fill(parts[done], holes)}{{% for {loop} %}}{item}{gap}{{% endfor %}}"
        done = other[-1] + 1
    return source + fill(parts[done], holes)


def _split(text: str, holes: Holes) -> list[str]:
    """Fixed texts and spellings in turn."""
    spellings = "|".join(map(re.escape, sorted(holes, key=len, reverse=True)))
    return re.split(f"({spellings})", text) if holes else [text]
