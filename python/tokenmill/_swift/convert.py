"""From one of ms-swift's templates to the fields of a definition file."""

import copy
from typing import Any

from tokenmill._swift.check import find_difference, text_records, tool_records
from tokenmill._swift.library import Library, Refusal
from tokenmill._swift.media import keeps_text_rows, media_fields
from tokenmill._swift.opening_steps import opening_steps, response_prefix_step
from tokenmill._swift.peculiar import LEFT, Fields, add_peculiarities, system_holes
from tokenmill._swift.probe import Probe, quietly
from tokenmill._swift.tool_steps import call_and_result_steps, react_keywords
from tokenmill._swift.version_3 import add_thinking, rules_of

_COPIED = (
    *("system_prefix", "default_system", "auto_add_bos", "is_thinking", "thinking_prefix"),
    *("non_thinking_prefix", "history_thinking_prefix"),
)
_BUILT_IN_STYLES = ("hermes", "llama3")


def convert(library: Library, name: str, agent_template: str | None = None) -> Fields:
    """Raises Refusal. Tools and media that no definition reproduces are left out, and "about" says why."""
    name = library.find(name) or name
    for one in library.own_classes(name):
        if one.__name__ in LEFT:
            raise Refusal(LEFT[one.__name__])
        if not one.__module__.startswith("swift."):
            raise Refusal(f"it has code of its own ({one.__name__})")
    with quietly():
        probe = Probe(library, name, agent_template)
        fields = _text_fields(probe)
        remarks = [f"The template {name} of ms-swift {library.version} (Apache-2.0)"]
        try:
            fields = _with_tools(probe, fields, agent_template)
        except Refusal as refusal:
            if agent_template:
                raise
            remarks.append(f"It takes no tools, since {refusal}")
        media, lack = media_fields(probe)
    fields.update(media)
    if lack:
        remarks.append(f"It takes {'only some' if media else 'no'} media, since {lack}")
    return {"about": ". ".join(remarks), **{key: one for key, one in fields.items() if one != {}}}


def _behaviours(library: Library) -> list[str]:
    """The versions that tokenmill follows, between which this one lies."""
    if library.release < (3, 0):
        return ["2.6.1"]
    if library.version == "3.0.0":
        return ["3.0.0"]
    if library.release < (4, 0):
        return ["3.10.0"]
    return ["4.5.2", "3.10.0"][: 1 + (library.release < (4, 5))]


def _frame(probe: Probe) -> Fields:
    meta = probe.meta
    fields = {
        "prefix": meta.prefix,
        "prompt": meta.system_prompt if getattr(meta, "is_post_system", False) else meta.prompt,
        "chat_sep": meta.chat_sep,
        "suffix": meta.suffix,
        # Those given as ids only stop generation.
        "stop_words": [word for word in getattr(meta, "stop_words", []) if isinstance(word, str)],
        **{key: getattr(meta, key) for key in _COPIED if getattr(meta, key, None)},
    }
    # Version 3.0 loses the piece for the system text, and so takes only an empty one.
    if getattr(meta, "is_post_system", False) and "{{SYSTEM}}" not in str(fields["prompt"]):
        fields["system_prefix"] = meta.prefix
    if getattr(meta, "preserve_thinking", None) is not None:
        fields["preserve_thinking"] = meta.preserve_thinking
    if getattr(meta, "response_prefix", None):
        fields["thinking_prefix"] = meta.response_prefix
    if getattr(probe.template(), "non_thinking_prefix_only_after_user", False):
        fields["prefixes_after_results"] = False
    if "{{QUERY}}" not in str(fields["prompt"]):
        raise Refusal("it has no place for a query")
    return copy.deepcopy(fields)


def _text_fields(probe: Probe) -> Fields:
    fields = _frame(probe)
    fields["steps"] = {**opening_steps(probe, system_holes(probe), False), **response_prefix_step(probe)}
    if probe.library.release[0] == 3 and probe.library.version != "3.0.0":
        fields["swift_rules"] = rules_of(probe.library)
        add_thinking(probe, fields)
    add_peculiarities(probe, fields)
    for version in _behaviours(probe.library):
        fields["swift_version"] = version
        if not (difference := find_difference(probe, fields, [*text_records(probe)], keeps_text_rows(probe))):
            return fields
    raise Refusal(difference)


def _with_tools(probe: Probe, fields: Fields, chosen: str | None) -> Fields:
    meta, template = probe.meta, probe.template()
    style = chosen or getattr(meta, "agent_template", None)
    if not style and not hasattr(meta, "tool_prompt"):
        return fields

    def check(candidate: Fields) -> str:
        return find_difference(probe, candidate, [*tool_records(bool(style))], keeps_text_rows(probe))

    # The built-in styles are faster, and a dataset's Jinja template has them too.
    if style in _BUILT_IN_STYLES and not check({**fields, "agent_template": style}):
        return {**fields, "agent_template": style}
    steps = {**fields["steps"], **opening_steps(probe, {}, True)}
    if "tool in tools" not in steps["tools_system"] + steps.get("tools_query", ""):
        return fields
    more: dict[str, Any] = {"steps": steps}
    if style:
        steps.update(call_and_result_steps(template.agent_template))
        more.update(agent_template=style, react_keywords=react_keywords(template.agent_template))
    else:
        more["tool_prompt"] = [one for one in meta.tool_prompt if "{{SYSTEM}}" not in one]
        more["react_keywords"] = ["Action:", "Action Input:", "Observation:"][
            : 3 * (probe.library.release >= (3, 0))
        ]
    if difference := check({**fields, **more}):
        raise Refusal(difference)
    return {**fields, **more}
