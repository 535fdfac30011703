"""Templates, conversations and views for the tests of chats."""

# Whitespace matters in a template, so its lines stay whole.
# ruff: noqa: E501

import itertools
import json
import re
from pathlib import Path

from tokenizers import Tokenizer

SAMPLE = Path(__file__).parents[2] / "examples/sample/tokenizer/tokenizer.json"

CHATML = """\
{%- for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""

# Trims, and starts with BOS.
HEADERS = """\
{{ bos_token }}{% for m in messages %}<|head|>{{ m['role'] }}<|body|>

{{ m['content'] | trim }}<|eot|>{% endfor %}{% if add_generation_prompt %}<|head|>assistant<|body|>

{% endif %}"""

# Has no generation prompt, and moves the system text into the last question.
BRACKETS = """\
{%- set has_system = messages[0].role == 'system' %}
{%- set turns = messages[1:] if has_system else messages %}
{%- for m in turns %}
  {%- if (m.role == 'user') != (loop.index0 is even) %}{{ raise_exception('roles must alternate') }}{% endif %}
  {%- if m.role == 'user' %}
    {{- '[INST] ' ~ (messages[0].content ~ '\\n' if has_system and loop.revindex <= 2) ~ m.content ~ ' [/INST]' }}
  {%- else %}{{ ' ' ~ m.content.strip() ~ eos_token }}{% endif %}
{%- endfor %}"""

# Takes tools, and keeps reasoning only after the last question.
THINKING = """\
{%- macro turn(role, text) %}{{ '<|im_start|>' ~ role ~ '\\n' ~ text ~ '<|im_end|>\\n' }}{% endmacro %}
{%- set last = namespace(question=-1) %}
{%- for m in messages %}{% if m.role == 'user' %}{% set last.question = loop.index0 %}{% endif %}{% endfor %}
{%- if tools %}{{ turn('tools', tools | map('tojson') | join('\\n')) }}{% endif %}
{%- for m in messages %}
  {%- set text = m.content | default('') %}
  {%- if m.role == 'assistant' %}
    {%- set thought = m.reasoning_content or (text.split('</think>')[0].replace('<think>', '') if '</think>' in text) %}
    {%- set body %}
      {%- if loop.index0 > last.question %}<think>{{ thought | trim }}</think>{% endif %}
      {{- text.split('</think>')[-1].lstrip('\\n') }}
      {%- for call in m.tool_calls %}<call>{{ call.function.name }}{{ call.function.arguments | tojson }}</call>{% endfor %}
    {%- endset %}
    {{- turn('assistant', body) }}
  {%- else %}{{ turn(m.role, text) }}{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}
  {%- if enable_thinking is false %}<think></think>{% endif %}
{%- endif %}"""

TEMPLATES = {"chatml": CHATML, "headers": HEADERS, "brackets": BRACKETS, "thinking": THINKING}
MARKERS = ["<|im_start|>", "<|im_end|>", "<|head|>", "<|body|>", "<|eot|>", "[INST]", "[/INST]"]

# What templates look for, trim or escape, and what a search for spans could be fooled by.
TRIPS = [
    *("", " ", "\n", "\n\n", "\t", "\r\n", "\x1c", "\x85", "\xa0", "\u3000", "\u200b", "\x00", "\x7f"),
    *(
        "<think>",
        "</think>",
        "<think>\n",
        "\n</think>\n\n",
        "<tool_response>",
        "</tool_response>",
        "<tool_call>",
    ),
    *(
        "<|im_end|>",
        "<|im_start|>assistant\n",
        "[/INST]",
        "</s>",
        "assistant",
        "user",
        "/no_think",
        "/nothink",
    ),
    *("{{ x }}", "{% if %}", '"', "'", "\\", "&<>", "null", "0", "e\u0301", "é", "你好", "🙂", "same words"),
]

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "get_weather",
            "description": "Tells the weather.",
            "parameters": {
                "type": "object",
                "properties": {
                    "city": {"type": "string", "description": "Where"},
                    "days": {"type": "array", "items": {"type": "integer"}, "description": "When"},
                    "unit": {"type": "string", "enum": ["°C", "°F"], "description": "How"},
                },
                "required": ["city"],
            },
        },
    }
]


def chat(*texts, system=None):
    """Messages from the user and the assistant in turn."""
    roles = itertools.cycle(["user", "assistant"])
    first = [] if system is None else [{"role": "system", "content": system}]
    return first + [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


def answer(text, **more):
    return {"role": "assistant", "content": text, **more}


def call(arguments, number=1, name="get_weather"):
    return {"id": f"call{number:05}", "type": "function", "function": {"name": name, "arguments": arguments}}


def result(text, number=1):
    return {"role": "tool", "tool_call_id": f"call{number:05}", "name": "get_weather", "content": text}


def tripping_text(rng):
    return "".join(rng.choices(TRIPS, k=rng.randrange(5)))


def random_chat(rng, text, with_tools):
    """`text(role)` makes each content."""
    messages = [{"role": "system", "content": text("system")}] if rng.random() < 0.4 else []
    for _ in range(rng.randint(1, 3)):
        messages.append({"role": "user", "content": text("user")})
        while with_tools and rng.random() < 0.4:
            numbers = [len(messages) * 2 + i for i in range(rng.choice([1, 1, 2]))]
            extra = [{}, {"days": [1, 2.5, None, True]}, {"unit": {"a": "b"}}]
            calls = [call({"city": text("assistant"), **rng.choice(extra)}, number) for number in numbers]
            messages.append({"role": "assistant", "content": "", "tool_calls": calls})
            messages += [result(text("tool"), number) for number in numbers]
        messages.append({"role": "assistant", "content": text("assistant")})
        if rng.random() < 0.3:
            messages[-1]["reasoning_content"] = text("assistant")
    return messages


def markers_in(template):
    return sorted(set(re.findall(r"<\|?[^<>\s'\"{}]+>|<\|\"\|>|\[/?[A-Z_]+\]", template)))


def save_tokenizer(folder, template, markers=MARKERS):
    """The sample tokenizer, with a template and its special tokens."""
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = Tokenizer.from_file(str(SAMPLE))
    tokenizer.add_special_tokens(["<s>", "</s>", *markers])
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "eos_token": "</s>"}
    (folder / "tokenizer_config.json").write_text(json.dumps({**config, "chat_template": template}))
    return folder


def runs(tokenizer, row, side=""):
    """The row's text in stretches, each with whether it is trained."""
    ids, labels = (list(map(int, row[side + name])) for name in ("input_ids", "labels"))
    assert all(label in (token, -100) for token, label in zip(ids, labels, strict=True))
    groups = itertools.groupby(zip(ids, labels, strict=True), lambda pair: pair[1] != -100)
    return [(tokenizer.decode([token for token, _ in group]), is_trained) for is_trained, group in groups]


def trained(tokenizer, row, side=""):
    return [text for text, is_trained in runs(tokenizer, row, side) if is_trained]


def shown(tokenizer, row, side=""):
    """The text with « » around what is trained, and [ ] for ChatML's markers."""
    text = "".join(f"«{text}»" if is_trained else text for text, is_trained in runs(tokenizer, row, side))
    return text.replace("<|im_start|>", "[").replace("<|im_end|>", "]")
