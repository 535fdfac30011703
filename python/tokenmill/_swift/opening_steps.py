"""The steps for the system text and the first query, which hold the tools and the effort of reasoning."""

import itertools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from tokenmill._swift.library import Refusal
from tokenmill._swift.patterns import Holes, choose, fill, fill_with_loops, literal, render, say
from tokenmill._swift.probe import Probe
from tokenmill._swift.tool_forms import TOOL_FORMS, with_macros

_SYSTEM, _QUERY = " ⟦system⟧ ", "⟦query⟧"
_HOLES = {_SYSTEM: "system", _SYSTEM.strip(): "system | trim", _QUERY: "query"}
_TOOLS = [
    {
        "type": "function",
        "function": {
            **{key: f"⟦{key}{i}⟧" for key in ("name", "name_for_model", "name_for_human", "description")},
            "parameters": {"type": "object", "properties": {f"⟦key{i}⟧": {"type": "string"}}},
        },
    }
    for i in range(2)
]
_LEVELS = {
    "reasoning_effort": ("no_think", "low", "medium", "high", "xhigh", "max"),
    "thinking_mode": ("enabled", "disabled", "adaptive"),
}
_THINKING_METHODS = ("_get_system", "_get_enable_thinking", "_get_response_prefix", "init_env_args")
_REFUSED = say("raise_exception('it takes no such system text, tools or setting for reasoning')")

# From the template's options and the record's own.
_SourceFor = Callable[[dict[str, Any], dict[str, Any]], str]


def opening_steps(probe: Probe, holes: Holes, has_tools: bool) -> dict[str, str]:
    """Leaves out those that would change nothing."""
    steps = {}
    for name, part, unchanged in (("system", 0, "system"), ("query", 1, "query")):
        source = _by_mode(probe, _Opening(probe, {**_HOLES, **holes}, has_tools, part).source)
        is_needed = any(
            render(source, system=system, is_default=is_default, query="q", options={}, record={}, files={})
            not in (None, {"system": system or "", "query": "q"}[unchanged])
            for system, is_default in ((None, False), (" s ", False), (" s ", True))
        )
        if has_tools and (part == 0 or "tool" in source):
            steps[f"tools_{name}"] = with_macros(source)
        elif not has_tools and (is_needed or "mode" in source or "files" in source):
            steps["first_query" if part else "system"] = source
    return steps


def response_prefix_step(probe: Probe) -> dict[str, str]:
    if not hasattr(probe.template(), "_get_response_prefix") or not _has_modes(probe):
        return {}

    def source(options: dict[str, Any], own: dict[str, Any]) -> str:
        return say(
            literal(probe.template(**options)._get_response_prefix(SimpleNamespace(chat_template_kwargs=own)))
        )

    return {"response_prefix": _by_mode(probe, source)}


class _Opening:
    def __init__(self, probe: Probe, holes: Holes, has_tools: bool, part: int) -> None:
        self._probe, self._holes, self._has_tools, self._part = probe, holes, has_tools, part
        self._tool_holes = [
            {render(with_macros(say(form)), tool=tool) or form: form for form in TOOL_FORMS}
            for tool in _TOOLS
        ]

    def source(self, options: dict[str, Any], own: dict[str, Any]) -> str:
        def written(system: str | None, default: str | None = None) -> str | None:
            return self._written(system, default, options, own)

        absent, empty, given, default = map(
            self._filled, (written(None), written(""), written(_SYSTEM), written(None, _SYSTEM))
        )
        # A system text of spaces may count as none.
        is_blank_kept = render(with_macros(given), system=" ", query=_QUERY, tools=_TOOLS) == written(" ")
        some = choose("is_default", default, given)
        return choose(
            "system is none", absent, choose("system" if is_blank_kept else "system | trim", some, empty)
        )

    def _written(self, system: str | None, default: str | None, options: Any, own: Any) -> str | None:
        roles = {"system": system, "user": _QUERY, "assistant": "a"}
        record: dict[str, Any] = {
            "messages": [{"role": role, "content": text} for role, text in roles.items() if text is not None]
        }
        record.update(
            {"tools": _TOOLS} if self._has_tools else {}, **{"chat_template_kwargs": own} if own else {}
        )
        try:
            written = self._probe.watch(record, default, **options)
        except Refusal:
            raise
        except Exception:
            return None
        return written.queries[0] if self._part else written.system

    def _filled(self, text: str | None) -> str:
        if text is None:
            return _REFUSED
        if self._has_tools:
            return fill_with_loops(text, self._holes, "tool in tools", self._tool_holes)
        return fill(text, self._holes)


def _has_modes(probe: Probe) -> bool:
    return probe.library.release >= (4, 0) and probe.library.overrides(probe.name, *_THINKING_METHODS[:3])


def _by_mode(probe: Probe, source_for: _SourceFor) -> str:
    """One branch for each different source that the settings for reasoning give."""
    if not _has_modes(probe):
        return source_for({}, {})
    texts = probe.library.own_texts(probe.name, *_THINKING_METHODS, "_get_reasoning_instructions")
    key = next((one for one in _LEVELS if one in texts), None)
    modes: dict[str, str] = {}
    flags = (None, True, False)
    for option, flag, level in itertools.product(flags, flags, (None, *_LEVELS.get(key or "", ()))):
        own = {
            name: one for name, one in (("enable_thinking", flag), (key, level)) if name and one is not None
        }
        source = source_for({} if option is None else {"enable_thinking": option}, own)
        modes[source] = modes.get(source, "|") + f"{option} {flag} {level}|"
    if len(modes) == 1:
        return next(iter(modes))
    chosen = f"(record.get('{key}') or options.{key} | default(none))" if key else "none"
    flags_given = "options.enable_thinking | default(none) ~ ' ' ~ record.get('enable_thinking')"
    mode = f"'|' ~ {flags_given} ~ ' ' ~ {chosen} ~ '|'"
    branches = "{% el".join(f"if mode in {literal(names)} %}}{source}" for source, names in modes.items())
    return f"{{% set mode = {mode} %}}{{% {branches}{{% else %}}{_REFUSED}{{% endif %}}"
