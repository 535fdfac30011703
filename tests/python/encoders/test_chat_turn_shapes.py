"""Templates whose header or stop depends on the record. Each has one trait of real models' templates."""

# Whitespace matters in a template, so its lines stay whole.
# ruff: noqa: E501

import pytest
from transformers import AutoTokenizer

import tokenmill
from chats import TOOLS, answer, call, chat, markers_in, result, runs, save_tokenizer
from tokenmill.chat import Encoder

ASKING = answer("", tool_calls=[{**call({"k": "v"}, name="f"), "id": "x7Kq2mP9a"}])
RESULT = {**result("r"), "tool_call_id": "x7Kq2mP9a", "name": "f"}
CALLING = [*chat("q"), ASKING, RESULT, answer("a")]
INLINE = chat("q", "<think>Count.</think>Four")


def turns(
    user="<u>{{ m.content }}</u>",
    assistant="<a>{{ m.content }}CALLS</a>",
    tool="<t>{{ m.content }}</t>",
    prompt="<a>",
    end="",
):
    calls = "{% for c in m.tool_calls %}<c>{{ c.function.name }}{{ c.function.arguments | tojson }}</c>{% endfor %}"
    return (
        "{% for one in tools or [] %}{{ one.function.name }};{% endfor %}{% for m in messages %}"
        f"{{% if m.role == 'assistant' %}}{assistant.replace('CALLS', calls)}{{% elif m.role == 'tool' %}}{tool}{{% else %}}{user}{{% endif %}}"
        f"{{% endfor %}}{end}" + (f"{{% if add_generation_prompt %}}{prompt}{{% endif %}}" if prompt else "")
    )


INSIDE_THE_ANSWER = turns(
    assistant="{% if messages[loop.index0 - 1].role != 'tool' %}<a>{% endif %}CALLS"
    "{% set results = messages[loop.index:loop.index + 1] | selectattr('role', 'eq', 'tool') | map(attribute='content') | list %}"
    "{% set results = results + (m.tool_responses or []) | map(attribute='response') | list %}"
    "{% for one in results %}<r>{{ m.tool_calls[0].function.name }}:{{ one }}</r>{% endfor %}"
    "{{ m.content }}{{ '<r>' if m.tool_calls and not results else '</a>' if m.content }}",
    tool="",
    prompt="{{ '<a>' if messages[-1].role == 'user' }}",
)

SHAPES = {
    "ids in calls and results": (
        turns(
            "[I]{{ m.content }}[/I]",
            "{{ m.content }}{% for c in m.tool_calls %}[C]{{ c.function.name }}{{ c.function.arguments | tojson }} {{ c.id }};{% endfor %}</s>",
            "[R]{{ m.content }} {{ m.tool_call_id }}[/R]",
            "",
        ),
        CALLING,
        '[I]q[/I]«[C]f{"k": "v"} x7Kq2mP9a;</s>»[R]r x7Kq2mP9a[/R]«a</s>»',
    ),
    "fails without tools": (
        "{{ tools[0].type }}" + turns(),
        CALLING,
        '<u>q</u><a>«<c>f{"k": "v"}</c></a>»<t>r</t><a>«a</a>»',
    ),
    "instructions before the prompt": (
        turns(
            "<go><u>{{ m.content }}<end>",
            "<go><a>{{ m.content }}CALLS<end>",
            "<go><t>{{ m.content }}<end>",
            "<go><a>",
            "<go><t>Write <c> to call.<end>",
        ).replace("{{ one.function.name }};", "<go><t>{{ one.function.name }}<end>"),
        CALLING,
        '<go><u>q<end><go><a>«<c>f{"k": "v"}</c><end>»<go><t>r<end><go><a>«a<end>»<go><t>Write <c> to call.<end>',
    ),
    "a last result closes otherwise": (
        turns(tool="<t>{{ m.content }}{{ '' if loop.last else ' (more)' }}</t>"),
        CALLING,
        '<u>q</u><a>«<c>f{"k": "v"}</c></a>»<t>r (more)</t><a>«a</a>»',
    ),
    "a stop for calls and one for the end": (
        turns(
            assistant="<a>{{ m.content }}CALLS{{ '<call>' if m.tool_calls else '<return>' if loop.last else '</a>' }}"
        ),
        [*CALLING, *chat("r", "b")],
        '<u>q</u><a>«<c>f{"k": "v"}</c><call>»<t>r</t><a>«a</a>»<u>r</u><a>«b<return>»',
    ),
    "text after the results": (
        INSIDE_THE_ANSWER,
        [*chat("q"), {**ASKING, "content": "a"}, RESULT],
        '<u>q</u><a>«<c>f{"k": "v"}</c><r>»f:r</r>«a</a>»',
    ),
    "a call that follows text after the results": (
        INSIDE_THE_ANSWER,
        [*chat("q"), {**ASKING, "content": "a"}, RESULT, ASKING, RESULT, answer("b")],
        'f:r</r>«a</a><c>f{"k": "v"}</c><r>»f:r</r>«b</a>»',
    ),
    "results under the answer": (
        INSIDE_THE_ANSWER,
        [*chat("q"), {**ASKING, "content": "a", "tool_responses": [{"name": "f", "response": "r"}]}],
        '<u>q</u><a>«<c>f{"k": "v"}</c><r>»f:r</r>«a</a>»',
    ),
    "a prefill that the answer has": (
        turns(prompt="<a><think>"),
        INLINE,
        "<u>q</u><a><think>«Count.</think>Four</a>»",
    ),
    "a prefill with a line break": (
        turns(
            assistant="<a>{{ '' if '<think>' in m.content else '<think></think>' }}{{ m.content }}</a>",
            prompt="<a>{{ '<think>\\n' }}",
        ),
        [*INLINE, *chat("r", "b")],
        "<u>q</u><a><think>«Count.</think>Four</a>»<u>r</u><a><think>«</think>b</a>»",
    ),
    "a prefill of words": (
        turns(prompt="<a>Here are my steps:"),
        chat("q", "Here are two", "r", "Here are my steps: 1"),
        "<u>q</u><a>«Here are two</a>»<u>r</u><a>Here are my steps:« 1</a>»",
    ),
    "a switch in the system text": (
        turns(
            assistant="<a>{{ '<off>' if '/fast' in messages[0].content }}{{ m.content }}</a>",
            prompt="<a>{{ '<off>' if '/fast' in messages[0].content }}",
        ),
        chat("q", "a", system="/fast"),
        "<u>/fast</u><u>q</u><a><off>«a</a>»",
    ),
    "numbered answers": (
        turns(
            assistant="<a>{{ loop.index }}:\n{{ m.content }}</a>", prompt="<a>{{ messages | length + 1 }}:\n"
        ),
        chat("q", "a", "r", "b"),
        "<u>q</u><a>2:\n«a</a>»<u>r</u><a>4:\n«b</a>»",
    ),
    "empty turns": (
        turns(assistant="<a>{{ ' ' ~ m.content if m.content }}CALLS</a>"),
        [*chat(""), answer("", weight=1), *chat("q"), ASKING, {**RESULT, "content": ""}, answer("a")],
        '<u></u><a>«</a>»<u>q</u><a>«<c>f{"k": "v"}</c></a>»<t></t><a>« a</a>»',
    ),
}


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("ending", ["", "{% raw %}{% endraw %}"], ids=["native", "jinja2"])
def test_labels(name, ending, tmp_path):
    template, messages, expected = SHAPES[name]
    tokenizer = tokenmill.Tokenizer.load(save_tokenizer(tmp_path, template + ending, markers_in(template)))
    tools = TOOLS if any("tool_calls" in message for message in messages) else None
    row = Encoder(tokenizer).encode(messages, tools)
    assert (
        row["input_ids"]
        == AutoTokenizer.from_pretrained(tmp_path).apply_chat_template(messages, tools)["input_ids"]
    )
    assert "".join(f"«{text}»" if is_on else text for text, is_on in runs(tokenizer, row)).endswith(expected)


@pytest.mark.parametrize(
    "assistant",
    ["<a><think>{{ m.reasoning_content }}</think>{{ m.content }}</a>", "<a><think>{{ m.content }}</a>"],
)
def test_reasoning_in_the_text_gets_no_second_block(assistant, tmp_path):
    template = turns(assistant=assistant, prompt="<a><think>")
    tokenizer = tokenmill.Tokenizer.load(save_tokenizer(tmp_path, template, markers_in(template)))
    assert runs(tokenizer, Encoder(tokenizer).encode(INLINE)) == [
        ("<u>q</u><a><think>", False),
        ("Count.</think>Four</a>", True),
    ]
