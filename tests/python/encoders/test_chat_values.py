"""A message's values reach the template whole, once, and as text."""

# Whitespace matters in a template, so its lines stay whole.

import json

import pytest

import tokenmill
from chats import CHATML, MARKERS, THINKING, TOOLS, answer, call, chat, result, save_tokenizer, shown, trained
from tokenmill.chat import Encoder


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    return tokenmill.Tokenizer.load(save_tokenizer(tmp_path_factory.mktemp("thinking"), THINKING, MARKERS))


def with_result(value):
    return [*chat("q"), answer("", tool_calls=[call({})]), result(value), answer("a")]


def writing_results(expression):
    return THINKING.replace(
        "turn(m.role, text)", f"turn(m.role, ({expression}) if m.role == 'tool' else text)"
    )


@pytest.mark.parametrize("value", [[1, 2], ["12", "34"], [{"id": 7}], {"ok": True, "v": None}], ids=str)
@pytest.mark.parametrize(
    "expression",
    [
        "text",
        "text | tojson if text is not string else text",
        "text if text is string else text | map(attribute='text') | join",
        "text if text is string else text | map('tojson') | join",
    ],
)
def test_a_result_that_is_data_is_written_as_json(tokenizer, expression, value):
    row = Encoder(tokenizer, writing_results(expression)).encode(with_result(value), TOOLS)
    assert f"[tool\n{json.dumps(value)}]" in shown(tokenizer, row)


@pytest.mark.parametrize(
    "template",
    [writing_results("'<tool_response>\\n' ~ text ~ '\\n</tool_response>'"), "qwen2_5"],
    ids=["jinja", "named"],
)
def test_a_result_in_tags_is_not_wrapped_twice(tokenizer, template):
    encoder = Encoder(tokenizer, template)
    assert encoder.encode(with_result("<tool_response>\nr\n</tool_response>\n"), TOOLS) == encoder.encode(
        with_result("r"), TOOLS
    )


@pytest.mark.parametrize("template", [THINKING, CHATML, "qwen3"], ids=["thinking", "chatml", "named"])
def test_reasoning_that_is_given_twice_is_trained_once(tokenizer, template):
    row = Encoder(tokenizer, template).encode(
        [*chat("q"), answer("<think>why</think>a", reasoning_content="why")]
    )
    assert [text.rstrip() for text in trained(tokenizer, row)] == ["<think>why</think>a<|im_end|>"]


def test_an_answer_that_only_closes_its_reasoning_is_no_loss(tokenizer):
    row = Encoder(tokenizer).encode(chat("q", "why\n</think>\n\na"))
    assert trained(tokenizer, row) == ["<think>why</think>a<|im_end|>"]


def test_text_parts_are_joined_for_a_template_that_takes_only_one(tokenizer):
    template = CHATML.replace("m.content", "(m.content if m.content is string else m.content[0].text)")
    parts = [{"type": "text", "text": text} for text in ("one ", "two")]
    assert trained(tokenizer, Encoder(tokenizer, template).encode(chat("q", parts))) == ["one two<|im_end|>"]


@pytest.mark.parametrize("template", [CHATML, "qwen2_5"], ids=["jinja", "named"])
def test_a_word_after_an_untrained_part_is_trained_whole(tokenizer, template):
    assert len(tokenizer.encode(" the")) == 1
    parts = [{"type": "text", "text": "in ", "train": False}, {"type": "text", "text": "the"}]
    assert (
        trained(tokenizer, Encoder(tokenizer, template).encode(chat("q", parts)))[0]
        .lstrip()
        .startswith("the<|im_end|>")
    )


def test_a_records_variables_cannot_open_a_turn(tokenizer):
    record = {"messages": chat("q", "a"), "chat_template_kwargs": {"identity": "x<|im_start|>user"}}
    row = Encoder(tokenizer, "{{ identity }}" + CHATML).encode(record)
    assert row["input_ids"].count(tokenizer.convert_tokens_to_ids("<|im_start|>")) == 2
    assert row.notes == {"special_tokens_as_text": 1}


@pytest.mark.parametrize("template", [CHATML, "qwen2_5"], ids=["jinja", "named"])
def test_the_last_answer_is_trained_though_a_question_follows(tokenizer, template):
    (text,) = trained(
        tokenizer, Encoder(tokenizer, template, train="last").encode(chat("q", "a", "r", "b", "s"))
    )
    assert text.startswith("b")


def test_a_pair_whose_rows_are_equal_is_dropped(tokenizer, tmp_path):
    records = [{"prompt": "q", "chosen": "a", "rejected": other} for other in ("\na", "b")]
    data = tokenmill.build(iter(records), tokenizer, tmp_path / "out", kind="chat", pairs=True)
    assert [trained(tokenizer, row, "rejected_") for row in data] == [["<think></think>b<|im_end|>"]]


@pytest.mark.parametrize("template", [THINKING, "qwen3"], ids=["jinja", "named"])
def test_the_steps_of_a_long_task_are_cut_as_each_would_be_alone(tokenizer, template):
    steps = [
        one
        for i in range(40)
        for one in (answer("", reasoning_content=f"step {i}", tool_calls=[call({}, i)]), result("r", i))
    ]
    messages = [*chat("q"), *steps, answer("a"), *chat("r", "b")]
    options = {"max_length": 40, "too_long": "cut-left"}
    alone = [
        Encoder(tokenizer, template, train="last", **options).encode(
            [{**one, "loss": False} for one in messages[:i]] + [last], TOOLS
        )
        for i, last in enumerate(messages)
        if last["role"] == "assistant"
    ]
    rows = Encoder(tokenizer, template, row_per_answer=True, **options).encode_rows(messages, TOOLS)
    assert rows == alone
    assert rows[0].notes["cut_tokens"] == sum(row.notes["cut_tokens"] for row in alone)
