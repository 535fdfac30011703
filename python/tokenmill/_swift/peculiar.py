"""What a few of ms-swift's classes do to messages, which watching them on marked texts does not show.

Each function is named in `_BY_CLASS`, and adds to a definition. Long texts come from the class itself.
"""

import datetime
from collections.abc import Callable
from typing import Any

from tokenmill._swift.patterns import Holes, choose, fill, literal, say
from tokenmill._swift.probe import SYSTEM_FILE, SYSTEM_FILE_TEXT, Probe

Fields = dict[str, Any]

_TEXT = say("text")

# Classes whose rows are no ids with labels, or which hold more than their text can tell.
LEFT = {
    "Emu3GenTemplate": "its ids are the codes of the model's image quantizer, which needs the weights",
    "Qwen3TTSTemplate": "its targets are the codes of the model's audio codec, which needs the weights",
    "Qwen3RerankerTemplate": "it scores pairs of texts, and trains no token",
    "Qwen3VLRerankerTemplate": "it scores pairs of texts, and trains no token",
    "JinaRerankerM0Template": "it scores pairs of texts, and trains no token",
    "DiffusionGemmaTemplate": "it cuts a row into a prompt and a canvas, by a count of pieces",
    "KimiK3Template": "it rewrites each message in a markup that tokenmill does not follow",
    "SeedTemplate": "its system text depends on the count of tokens in each answer's reasoning",
    "MolmoTemplate": "each row starts with ids from the model's own code",
}


def add_peculiarities(probe: Probe, fields: Fields) -> None:
    for one in reversed(probe.library.own_classes(probe.name)):
        if one.__name__ in _BY_CLASS:
            _BY_CLASS[one.__name__](probe, fields)


def system_holes(probe: Probe) -> Holes:
    """Mistral's later models keep their default system text in a file, with places for some values."""
    today = datetime.date.today()
    values = {"name": "model_name", "today": literal(str(today))}
    values["yesterday"] = literal(str(today - datetime.timedelta(days=1)))
    template = probe.template()
    if not hasattr(template, "_get_mistral_system"):
        return {}
    code = template._get_mistral_system.__code__
    names = [name for constant in code.co_consts if isinstance(constant, tuple) for name in constant]
    lack = literal(f"the model's folder has no {SYSTEM_FILE}, so a record needs a system text")
    text = f"(files.get('{SYSTEM_FILE}') or raise_exception({lack}))"
    for name in (one for one in values if one in names):
        text += f".replace('{{{name}}}', {values[name]})"
    return {SYSTEM_FILE_TEXT: text + (".replace('{{', '{').replace('}}', '}')" if "today" in names else "")}


def _answer_for(probe: Probe, text: str) -> str:
    roles = {"user": "q", "assistant": text}
    return probe.watch({"messages": [{"role": role, "content": one} for role, one in roles.items()]}).answers[
        0
    ]


def _keep_system_if(fields: Fields, test: str) -> None:
    """A record may spell the whole system turn itself."""
    fields["steps"]["system"] = choose(f"system and {test}", say("system"), fields["steps"]["system"])


def _channels(mark: str) -> Callable[[Probe, Fields], None]:
    def add(probe: Probe, fields: Fields) -> None:
        opened = fill(_answer_for(probe, "⟦text⟧"), {"⟦text⟧": "text"})
        fields["steps"]["answer"] = choose(f"text.startswith({literal(mark)})", _TEXT, opened)
        _keep_system_if(fields, "not is_default and system.startswith('<|start|>')")

    return add


def _qwen3_5(probe: Probe, fields: Fields) -> None:
    halves = "{% set halves = (text | trim).split('</think>', 1) %}"
    holes = {"⟦a⟧": "halves[0].split('<think>')[-1] | trim", "⟦b⟧": "halves[1].lstrip('\\n')"}
    tidied = halves + fill(_answer_for(probe, "<think>⟦a⟧</think>⟦b⟧"), holes)
    has_thought = "role == 'assistant' and '<think>' in text and '</think>' in text"
    fields["steps"]["message"] = choose(has_thought, tidied, say("text | trim"))


def _ernie(probe: Probe, fields: Fields) -> None:
    middle, end = _answer_for(probe, "</think>⟦b⟧").split("⟦b⟧")
    joined = f"{{% set all = text.replace('</think>', {literal(middle)}) ~ {literal(end)} %}}"
    joined += say("all if '<think>\\n' in all else all.replace('<think>', '<think>\\n')")
    plain = fill(_answer_for(probe, "⟦b⟧"), {"⟦b⟧": "text"})
    fields["steps"]["answer"] = choose(
        "'<response>' in text", _TEXT, choose("'</think>' in text", joined, plain)
    )


def _glm4(probe: Probe, fields: Fields) -> None:
    if getattr(probe.template(), "strip_newline", True):
        texts = probe.library.own_texts(probe.name, "_swift_encode")
        ends = [text for text in texts if text.endswith(">\n")]
        fields["drops_newline"] = {"after": ends, "before": "<|observation|>"}


def _gemma4(probe: Probe, fields: Fields) -> None:
    methods = (probe.template()._add_non_thinking_prefix, probe.template()._remove_thinking_content)
    fields["thought_marks"] = [method.__defaults__[0] for method in methods]


def _shorten(fields: Fields, test: str, kept: str) -> None:
    shortened = say(literal(fields.get("history_thinking_prefix", "")), kept)
    fields["steps"]["shortened"] = choose(test, shortened, _TEXT)


def _hunyuan(probe: Probe, fields: Fields) -> None:
    _shorten(fields, "is_history", "text.split('<answer>')[-1].rstrip().removesuffix('</answer>').strip()")


def _youtu(probe: Probe, fields: Fields) -> None:
    is_due = "is_last_whole and '<think>' not in text and '</think>' not in text"
    fields["steps"]["prefixed"] = choose(is_due, say(literal(fields["non_thinking_prefix"]), "text"), _TEXT)
    _shorten(fields, "parts == 1 and round < rounds_before_results - 1", "text.split('</think>')[-1].strip()")


def _process_reward(probe: Probe, fields: Fields) -> None:
    mark = literal(probe.template().cot_process_placeholder)
    fields["steps"]["message"] = choose(
        f"texts_if_last and {mark} not in texts_if_last | join('\\n')", say("text", mark), _TEXT
    )


def _florence(probe: Probe, fields: Fields) -> None:
    from tokenmill._swift.florence import task_step

    fields["steps"]["message"] = task_step()
    fields["decoder_prefix"] = [[0]]
    if probe.library.version == "3.0.0":
        fields["steps"]["message"] = choose("role == 'assistant'", "", task_step())
        fields.update(decoder_prefix=[], suffix=[[0]])
        fields["needs_replica"] = "ms-swift 3.0.0 loses Florence's answers, so that a row's labels are one id"


def _set(**more: Any) -> Callable[[Probe, Fields], None]:
    return lambda _, fields: fields.update(more)


def _step(**more: str) -> Callable[[Probe, Fields], None]:
    return lambda _, fields: fields["steps"].update(more)


_BY_CLASS: dict[str, Callable[[Probe, Fields], None]] = {
    "DeepseekV4Template": lambda _, fields: _shorten(
        fields, "is_history and not has_tools", "text.split('</think>')[-1].strip()"
    ),
    "ErnieThinkingTemplate": _ernie,
    "FlorenceTemplate": _florence,
    "GLM4Template": _glm4,
    "GLMTemplate": _set(auto_add_bos=True),
    "GMETemplate": _set(always_answers=True),
    "Gemma3Template": _step(answer=say("text.strip('\\n')")),
    "Gemma4Template": _gemma4,
    "GptTemplate": _channels("<|channel|>"),
    "HunyuanTemplate": _hunyuan,
    "KimiK25Template": lambda _, fields: _keep_system_if(fields, "'<|im_middle|>' in system"),
    "Mistral2506Template": _set(model_files=[SYSTEM_FILE]),
    "MuseGlimmerTemplate": _channels(" to="),
    "Qwen3EmbTemplate": _set(always_answers=True),
    "Qwen3VLEmbTemplate": _set(always_answers=True),
    "Qwen3_5Template": _qwen3_5,
    "QwenPRMTemplate": _process_reward,
    "ThinkingWithAnswerTemplate": _hunyuan,
    "YoutuLLMTemplate": _youtu,
}
