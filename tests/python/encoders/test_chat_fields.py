"""Records with more fields than a conversation needs, or fewer, and the same records as tables store them."""

import json
import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokenmill
from building import dropped_of
from chats import THINKING, TOOLS, answer, call, chat, save_tokenizer, shown
from tokenmill.chat import Encoder

ALPACA = "Below is an instruction that describes a task.\n\n### Instruction:\nq\n\n### Response:\n"
REPLY = {"choices": [{"message": answer("a"), "finish_reason": "stop"}]}
SIDES = {"chosen": "a", "rejected": "b"}


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    return tokenmill.Tokenizer.load(save_tokenizer(tmp_path_factory.mktemp("thinking"), THINKING))


def row_of(question, text="a", thought=""):
    return f"[user\n{question}]\n[assistant\n«<think>{thought}</think>{text}]»\n"


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"question": "q", "answer": True}, row_of("q", "true")),
        ({"question": "q", "answer": "a", "contents": "p"}, row_of("q\np")),
        ({"question": "q", "choices": {"A": "x", "B": "y"}, "answer": "B"}, row_of("q\nA. x\nB. y", "B")),
        (
            {"question": "q", "choices": {"text": ["x", "y"], "label": ["1", "2"]}, "answer": 2},
            row_of("q\n1. x\n2. y", "2"),
        ),
        ({"question": "q", "choices": ["1", "7"], "answer": "7"}, row_of('q\n- "1"\n- "7"', "7")),
        ({"messages": "q", **SIDES}, row_of("q")),
        ({"question": "q", "explanation": "a is better", **SIDES}, row_of("q")),
        (
            {"request": {"input": chat("q")}, "response": {"object": "response", "output": [answer("a")]}},
            row_of("q"),
        ),
        ({"request": {"instruction": "q", "output": "a"}}, row_of("q")),
        (
            {"contents": chat("q", "a"), "config": {"system_instruction": "s", "temperature": 1}},
            "[system\ns]\n" + row_of("q"),
        ),
        (
            {"messages": [*chat("q"), answer("t", channel="analysis"), answer("a", channel="final")]},
            row_of("q", "a", "t"),
        ),
        ({"messages": chat("q", "a", "r"), "summary": "s"}, "[user\nq]\n[assistant\n«a]»\n[user\nr]\n"),
        ({"messages": chat("q", "a"), "prompt": ALPACA}, row_of("q")),
        ({"messages": chat("q", "a"), "prompt": "<s>[INST] q [/INST]"}, row_of("q")),
        ({"messages": chat("q", "a"), "text": "A chat with a bot. USER: q ASSISTANT: a"}, row_of("q")),
        # As tables hold lists and objects.
        ({"question": "q", "answers": "['a']"}, row_of("q")),
        ({"question": "q", "answer": "['a']"}, row_of("q", "['a']")),
        ({"question": "q", "contexts": str(np.array(["c", "d"], object)), "answer": "a"}, row_of("q\nc\nd")),
        ({"messages": str(np.array(chat("q", "a"), object))}, row_of("q")),
        (
            {"prompt": str(np.array([json.dumps(one) for one in chat("q")], object)), "completion": "a"},
            row_of("q"),
        ),
        ({"messages": str(chat("q")), "response": str(REPLY)}, row_of("q")),
        (
            {"input": "q", "output": str([answer(np.array([{"type": "output_text", "text": "a"}], object))])},
            row_of("q"),
        ),
        (
            {
                "input": str({"messages": np.array(chat("q"), object)}),
                "preferred_output": str([answer("a")]),
                "non_preferred_output": str([answer("b")]),
            },
            row_of("q"),
        ),
    ],
)
def test_what_a_record_means(tokenizer, record, expected):
    assert shown(tokenizer, Encoder(tokenizer).encode(record)) == expected


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"messages": chat("Why?", "a"), "prompt": "Answer in French. Why?"}, '"prompt" has no place'),
        ({"messages": chat("Why?", "a"), "prompt": "Passage: x\nWhy?\nAnswer:"}, '"prompt" has no place'),
        ({"messages": chat("Where?", "In Oslo."), "context": "Oslo"}, '"context" has no place'),
        ({"messages": chat("Say yes or no.", "Hm."), "output": "yes"}, '"output" has no place'),
        ({"question": "q", "options": ["x", "y"], **SIDES}, '"options" has no place'),
        ({"question": "q", "choices": "['x', 'y']", "answer": "1"}, "may be a position"),
        ({"question": "q", "answers": "{'text': array(['a'], dtype=object)}"}, "neither text nor messages"),
        ({"messages": '[{"role": "user", "content": "q"} {"role": "assistant"}]'}, "expected a comma"),
        ({"messages": [{**chat("q")[0], "images": ["a.png"]}, answer("a")]}, '"images" beside its content'),
        ({"messages": [*chat("q"), answer("{}", recipient="functions.f")]}, '"recipient"'),
        (
            {
                "messages": chat("q"),
                "response": {"choices": [{"message": answer("a"), "finish_reason": "length"}]},
            },
            "stopped at a limit",
        ),
        ({"article": "x", "highlights": "y"}, "found no conversation"),
    ],
)
def test_a_part_without_a_place_makes_the_record_bad(tokenizer, record, cause):
    with pytest.raises(tokenmill.DataError, match=cause):
        Encoder(tokenizer).encode(record)


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"instruction": "i", "question": "q", "answer": "a"}, row_of("i\nq")),
        ({"instruction": "q", "text": "long", "summary": "a"}, row_of("q\nlong")),
        ({"problem": "q", "solution": "steps", "answer": "a"}, row_of("q", "a", "steps")),
        (
            {
                "question": "q",
                "context": "c",
                "background": "b",
                "options": {"A": "x"},
                "rationale": "why",
                "answer": "A",
            },
            row_of("q\nb\nc\nA. x", "A", "why"),
        ),
    ],
)
def test_following_each_errors_first_advice_loses_nothing(tokenizer, record, expected):
    rename = {}
    for _ in range(4):
        try:
            row = Encoder(tokenizer, rename=rename).encode(record)
        except tokenmill.DataError as error:
            rename |= json.loads(re.search(r"rename=(\{.*?\})", str(error))[1])
    assert shown(tokenizer, row) == expected


@pytest.mark.parametrize("missing", [None, math.nan, ""])
def test_a_missing_answer_is_not_made_up(tokenizer, tmp_path, missing):
    records = [
        {"instruction": "q", "output": one, "text": ALPACA + "a" * (one == "a")} for one in (missing, "a")
    ]
    data = tokenmill.build(iter(records), tokenizer, tmp_path / "out", kind="chat")
    assert [shown(tokenizer, row) for row in data] == [row_of("q")]
    assert [one["reason"] for one in dropped_of(data)] == ["nothing_to_train"]


def test_values_of_arrows_json_type_are_read_as_what_they_spell(tokenizer, tmp_path):
    def as_json(*values):
        return pa.array([json.dumps(value) for value in values], pa.json_())

    parts = as_json({"type": "thinking", "thinking": "t"}, {"type": "text", "text": "a"})
    message = pa.StructArray.from_arrays(
        [["assistant"], pa.ListArray.from_arrays([0, 2], parts)], ["role", "content"]
    )
    pq.write_table(pa.table({"prompt": as_json("é\n"), "completion": message}), tmp_path / "in.parquet")
    data = tokenmill.build(tmp_path / "in.parquet", tokenizer, tmp_path / "out", kind="chat")
    assert shown(tokenizer, data[0]) == row_of("é\n", "a", "t")


def test_a_tools_properties_may_be_json_text(tokenizer):
    function = TOOLS[0]["function"]
    schema = {**function["parameters"], "properties": json.dumps(function["parameters"]["properties"])}
    tools = [{"type": "function", "function": {**function, "parameters": schema}}]
    assert Encoder(tokenizer).encode(chat("q", "a"), tools) == Encoder(tokenizer).encode(
        chat("q", "a"), TOOLS
    )


def test_each_call_and_text_keeps_its_own_flag(tokenizer):
    def calling(**flags):
        return {"role": "tool_call", "content": json.dumps(call({})["function"]), **flags}

    row = Encoder(tokenizer).encode([*chat("q"), answer("look", loss=False), calling()], TOOLS)
    assert shown(tokenizer, row).endswith("look«<call>get_weather{}</call>]»\n")
    for answers in ([calling(), calling(loss=False)], [answer("look"), calling(loss=False)]):
        with pytest.raises(tokenmill.DataError, match="Flag them alike"):
            Encoder(tokenizer).encode(chat("q") + answers, TOOLS)
