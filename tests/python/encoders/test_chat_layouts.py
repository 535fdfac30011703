"""Each trainer's and API's way to write a record, against the same conversation in OpenAI's form."""

import csv
import json
import math
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from transformers import AutoTokenizer

import tokenmill
from building import dropped_of
from chats import CHATML, THINKING, TOOLS, answer, call, chat, result, save_tokenizer, shown, trained
from tokenmill.chat import Encoder

TWO = chat("a", "b", "c", "d", system="s")
SHAREGPT = [{"from": role, "value": text} for role, text in zip(["human", "gpt"] * 2, "abcd", strict=True)]
FUNCTION = TOOLS[0]["function"]
PLAIN_CALL = {"name": "get_weather", "arguments": {"city": "x"}}
CALLING = [*chat("q"), answer("", tool_calls=[call({"city": "x"})]), result("r")]
THOUGHTFUL = [
    *chat("q", system="s"),
    {**CALLING[1], "reasoning_content": "t"},
    result('{"k": 1}'),
    answer("a"),
]
WITH_DOCUMENTS = "{% for one in documents or [] %}{{ one.text }}{% endfor %}" + CHATML


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tokenizer(tmp_path_factory.mktemp("thinking"), THINKING)


@pytest.fixture(scope="module")
def tokenizer(folder):
    return tokenmill.Tokenizer.load(folder)


@pytest.fixture(scope="module")
def reference(folder):
    loaded = AutoTokenizer.from_pretrained(folder)
    return lambda messages, tools=None, **more: loaded.apply_chat_template(messages, tools, **more)[
        "input_ids"
    ]


@pytest.fixture
def build(tokenizer, tmp_path):
    """Writes the records in one form, and builds from that."""

    def run(records, form="jsonl", **options):
        source = tmp_path / f"in.{form}"
        if form == "jsonl":
            source.write_text("".join(json.dumps(record) + "\n" for record in records))
        elif form == "json":
            source.write_text(json.dumps(records, indent=2))
        elif form == "parquet":
            pq.write_table(pa.Table.from_pylist(records), source)
        elif form == "csv":
            with open(source, "w", newline="") as file:
                writer = csv.DictWriter(file, list(dict.fromkeys(key for one in records for key in one)))
                writer.writeheader()
                writer.writerows(records)
        else:
            source = iter(records)
        return tokenmill.build(source, tokenizer, tmp_path / "out", kind="chat", force=True, **options)

    return run


def parts(role, *items, key="value"):
    return {"role": role, "content": [{"type": kind, key: value} for kind, value in items]}


def gemini(role, *items):
    return {"role": role, "parts": list(items)}


GEMINI_SCHEMA = json.loads(
    json.dumps(FUNCTION["parameters"])
    .replace('"object"', '"OBJECT"')
    .replace('"string"', '"STRING"')
    .replace('"array"', '"ARRAY"')
    .replace('"integer"', '"INTEGER"')
)

LAYOUTS = {
    "openai": ({"messages": TWO}, TWO),
    "system twice": ({"messages": TWO, "system": "s"}, TWO),
    "developer": ({"messages": [{"role": "developer", "content": "s"}, *TWO[1:]]}, TWO),
    "refusal": ({"messages": [*chat("a"), answer(None, refusal="no")]}, chat("a", "no")),
    "sharegpt": ({"conversations": SHAREGPT, "system": "s"}, TWO),
    "exchanges": (
        {"conversation": [{"human": "a", "assistant": "b"}, {"gpt": "d", "human": "c"}], "system": "s"},
        TWO,
    ),
    "exchanges with input": (
        {"conversation": [{"system": "s", "input": "a", "output": "b"}, {"input": "c", "output": "d"}]},
        TWO,
    ),
    "python literal": ({"messages": repr(TWO)}, TWO),
    "numpy's print": ({"messages": repr(TWO).replace("}, {", "}\n {")}, TWO),
    "messages and their prompt": ({"prompt": "a", "messages": TWO}, TWO),
    "messages and response": ({"messages": chat("a", "b", "c"), "response": "d"}, chat("a", "b", "c", "d")),
    "messages and output": ({"messages": chat("a"), "output": "target"}, chat("a", "target")),
    "alpaca": ({"instruction": "a", "input": "c", "output": "b"}, chat("a\nc", "b")),
    "alpaca with its text": (
        {"instruction": "a", "input": "c", "output": "b", "text": "### Task: a ### Input: c ### Answer: b"},
        chat("a\nc", "b"),
    ),
    "alpaca without input": ({"Instruction": "a", "INPUT": "", "Output": "b"}, chat("a", "b")),
    "alpaca with a number": ({"instruction": "a", "input": 12, "output": 42}, chat("a\n12", "42")),
    "dolly": ({"instruction": "a", "context": "c", "response": "b", "category": "qa"}, chat("a\nc", "b")),
    "article and summary": ({"article": "a", "summary": "b"}, chat("a", "b")),
    "choices": ({"question": "a", "choices": ["x", "y"], "solution": "y"}, chat('a\n- "x"\n- "y"', "y")),
    "reasoning": ({"question": "a", "cot": "t u", "answer": "b"}, [*chat("a"), answer("b", reasoning="t u")]),
    "reasoning as a switch": ({"input": chat("a"), "output": "b", "reasoning": "off"}, chat("a", "b")),
    "history": ({"system_prompt": "s", "history": [["a", "b"]], "query": "c", "response": "d"}, TWO),
    "history as text": ({"system": "s", "history": "[('a', 'b')]", "question": "c", "answer": "d"}, TWO),
    "prompt and completion": ({"prompt": TWO[:2], "completion": TWO[2:3]}, TWO[:3]),
    "completion that repeats the prompt": ({"prompt": "a", "completion": chat("a", "b")}, chat("a", "b")),
    "completion alone": ({"completion": TWO}, TWO),
    "open transcript": (
        {"prompt": "\n\nHuman: Sky?\n\nAssistant:", "completion": " Blue"},
        chat("Sky?", "Blue"),
    ),
    "an answer that shows a chat": (
        {"query": "a", "response": json.dumps(chat("x", "y"))},
        chat("a", json.dumps(chat("x", "y"))),
    ),
    "llama-factory's parts": (
        {
            "messages": [
                parts("user", ("text", "a"), ("text", "c")),
                parts("assistant", ("reasoning", "r"), ("text", "b")),
            ]
        },
        chat("ac", "<think>r</think>b"),
    ),
    "torchtune's parts": (
        {
            "messages": [
                {**parts(role, ("text", text), key="content"), "masked": role == "user", "eot": True}
                for role, text in [("user", "a"), ("assistant", "b")]
            ]
        },
        chat("a", "b"),
    ),
    "a stored completion": (
        {
            "request": {"model": "m", "messages": chat("a")},
            "response": {"choices": [{"message": answer("b")}]},
        },
        chat("a", "b"),
    ),
}

TOOL_LAYOUTS = {
    "call as a role": {
        "system": "s",
        "tools": json.dumps([FUNCTION]),
        "conversations": [
            *chat("q"),
            {"from": "function-call", "value": "<think>t</think>" + json.dumps(PLAIN_CALL)},
            {"from": "observation", "value": '{"k": 1}'},
            answer("a"),
        ],
    },
    "call in tags": {
        "system": "s",
        "chat_template_kwargs": {"tools": TOOLS},
        "conversations": [
            *chat("q"),
            {
                "from": "function_call",
                "value": f"<think>t</think><tool_call>\n{json.dumps(PLAIN_CALL)}\n</tool_call>",
            },
            {"from": "observation", "value": '{"k": 1}'},
            answer("a"),
        ],
    },
    "openai's functions": {
        "functions": [FUNCTION],
        "messages": [
            *THOUGHTFUL[:2],
            answer(None, reasoning="t", function_call={"name": "get_weather", "arguments": '{"city":"x"}'}),
            {"role": "function", "name": "get_weather", "content": '{"k": 1}'},
            answer("a"),
        ],
    },
    "responses": {
        "instructions": "s",
        "tools": [{"type": "function", **FUNCTION}],
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "q"}]},
        ],
        "output": [
            {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "t"}]},
            {
                "type": "function_call",
                "id": "fc",
                "call_id": "c",
                "name": "get_weather",
                "arguments": '{"city":"x"}',
            },
            {"type": "function_call_output", "call_id": "c", "output": '{"k": 1}'},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "a"}]},
        ],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "s", "cache_control": {"type": "ephemeral"}}],
        "tools": [
            {
                "name": "get_weather",
                "description": FUNCTION["description"],
                "input_schema": FUNCTION["parameters"],
            }
        ],
        "messages": [
            *chat("q"),
            answer(
                [
                    {"type": "thinking", "thinking": "t", "signature": "x"},
                    {"type": "tool_use", "id": "c", "name": "get_weather", "input": {"city": "x"}},
                ]
            ),
            {
                "role": "user",
                "content": [
                    {
                        "type": "tool_result",
                        "tool_use_id": "c",
                        "content": [{"type": "text", "text": '{"k": 1}'}],
                    }
                ],
            },
            answer("a"),
        ],
    },
    "gemini": {
        "systemInstruction": gemini("user", {"text": "s"}),
        "tools": [{"functionDeclarations": [{**FUNCTION, "parameters": GEMINI_SCHEMA}]}],
        "contents": [
            {"parts": [{"text": "q"}]},
            gemini(
                "model",
                {"text": "t", "thought": True},
                {"functionCall": {"name": "get_weather", "args": {"city": "x"}}},
            ),
            gemini("user", {"function_response": {"name": "get_weather", "response": {"k": 1}}}),
            gemini("model", {"text": "a", "thought": None}),
        ],
    },
    "gemma's results": {
        "tools": TOOLS,
        "messages": [
            *THOUGHTFUL[:2],
            {
                **THOUGHTFUL[2],
                "content": "a",
                "tool_responses": [{"name": "get_weather", "response": {"k": 1}}],
            },
        ],
    },
}


@pytest.mark.parametrize("name", [*LAYOUTS, *TOOL_LAYOUTS])
def test_each_layout_gives_the_references_ids(tokenizer, reference, build, name):
    record, messages = LAYOUTS[name] if name in LAYOUTS else (TOOL_LAYOUTS[name], THOUGHTFUL)
    tools = None if name in LAYOUTS else TOOLS
    row = Encoder(tokenizer).encode(record)
    assert row["input_ids"] == reference(messages, tools)
    assert row == Encoder(tokenizer).encode(messages, tools)
    for form in ("jsonl", "json", "python", "csv"):
        (built,) = build([record], form)
        assert {column: values.tolist() for column, values in built.items()} == row, form


@pytest.mark.parametrize("form", ["jsonl", "json", "python"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_record_may_be_a_bare_list_of_messages(reference, build, form, count):
    assert [row["input_ids"].tolist() for row in build([TWO] * count, form)] == [reference(TWO)] * count


def test_a_file_may_be_one_list_of_messages(reference, build):
    assert [row["input_ids"].tolist() for row in build(TWO, "json")] == [reference(TWO)]


def spans(*items):
    return [{"begin_offset": begin, "end_offset": end, "train": is_on} for begin, end, is_on in items]


@pytest.mark.parametrize("template", [CHATML, "chatml"], ids=["jinja", "named"])
@pytest.mark.parametrize(
    ("first", "expected"),
    [
        *((answer("b", **{key: False}), []) for key in ("loss", "train", "training")),
        *((answer("b", **{key: 0}), []) for key in ("weight", "loss_weight", "loss_scale", "train")),
        (answer("b", masked=True), []),
        (answer("b", train=True, weight=0), []),
        (answer("b", masked=False, train=None), ["b<|im_end|>"]),
        (answer("né 1 2", train_detail=spans((0, 1, False), (2, 3, True), (4, 99, False))), [" 1"]),
        (answer("b", train_detail=[]), []),
        (
            answer([{"type": "text", "text": "bad", "train": False}, {"type": "text", "text": " 1"}]),
            [" 1<|im_end|>"],
        ),
        (answer([{"type": "text", "text": "bad", "weight": 0}]), []),
    ],
)
def test_each_way_to_say_do_not_train_this(tokenizer, template, first, expected):
    texts = trained(tokenizer, Encoder(tokenizer, template).encode([TWO[1], first, *TWO[3:]]))
    # Where only the end of an answer is left out, a Jinja template still trains its stop.
    texts = [text.rstrip("\n") for text in texts if text != "<|im_end|>"]
    assert texts == [*expected, "d<|im_end|>"]


def test_segments_need_no_roles(tokenizer):
    segments = [{"label": False, "text": "<s>Q: a\n"}, {"label": True, "text": "b</s>"}]
    assert shown(tokenizer, Encoder(tokenizer).encode({"segments": segments})) == "<s>Q: a\n«b</s>»"


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
def test_only_the_completion_is_trained(tokenizer, build, form):
    record = {"prompt": chat("a", "weak", "c"), "completion": [answer("strong")]}
    assert trained(tokenizer, build([record], form)[0]) == ["<think></think>strong<|im_end|>"]
    assert len(trained(tokenizer, build([record], form, train="all")[0])) == 2


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("field", ["label", "kto_tag"])
def test_an_undesirable_answer_is_dropped_or_kept_with_its_label(tokenizer, build, form, field):
    records = [{"prompt": "q", "completion": text, field: text == "good"} for text in ("bad", "good")]
    dataset = build(records, form)
    assert [trained(tokenizer, row) for row in dataset] == [["<think></think>good<|im_end|>"]]
    assert [line["reason"] for line in dropped_of(dataset)] == ["undesirable"]
    assert [int(row["label"]) for row in build(records, form, unpaired=True)] == [0, 1]
    assert len(build(records, form, keep=field)) == 2
    (batch,) = tokenmill.Loader(
        build(records, form, unpaired=True), batch_size=2, length=None, layout="padded", shuffle=False
    )
    assert batch["label"].tolist() == [0, 1]


def test_a_label_of_0_may_be_a_class(tokenizer):
    record = {"prompt": "q", "completion": "a", "label": 0}
    with pytest.raises(tokenmill.DataError, match="may mark an undesirable answer, or be a class"):
        Encoder(tokenizer).encode(record)
    with pytest.raises(tokenmill.DataError, match=r"undesirable$"):
        Encoder(tokenizer, rename={"label": "kto_tag"}).encode(record)
    assert Encoder(tokenizer, rename={"label": ""}).encode(record) == Encoder(tokenizer).encode(
        chat("q", "a")
    )
    assert Encoder(tokenizer, unpaired=True).encode(record)["label"] == 0


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "\n\nHuman: Sky?\n\nAssistant:", "chosen": " Blue", "rejected": " Green"},
        {"prompt": "Human: Sky?\n\nAssistant: ", "chosen": "Blue", "rejected": "Green"},
        {"prompt": "\n\nHuman: Sky?", "chosen": "\n\nAssistant: Blue", "rejected": "Green"},
        {
            "input": {"messages": chat("Sky?")},
            "preferred_output": [answer("Blue")],
            "non_preferred_output": [answer("Green")],
        },
        {
            "contents": [gemini("user", {"text": "Sky?"})],
            "completions": [
                {"score": score, "completion": gemini("model", {"text": text})}
                for score, text in enumerate(["Green", "Blue"])
            ],
        },
        {
            "prompt": "Sky?",
            "chosen": chat("Sky?", "Blue"),
            "rejected": chat("Sky?", "Green"),
            "messages": chat("Sky?", "Blue"),
        },
    ],
)
@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_layouts_of_pairs(reference, build, record, form):
    (row,) = build([record], form, pairs=True)
    assert row["chosen_input_ids"].tolist() == reference(chat("Sky?", "Blue"))
    assert row["rejected_input_ids"].tolist() == reference(chat("Sky?", "Green"))


@pytest.mark.parametrize("template", [CHATML, "chatml"], ids=["jinja", "named"])
def test_a_pair_trains_the_answers_after_its_shared_start(tokenizer, template):
    record = {side: chat("a", "same", "b", side, "c", "end") for side in ("chosen", "rejected")}
    row = Encoder(tokenizer, template, pairs=True).encode(record)
    last = Encoder(tokenizer, template, pairs=True, train="last").encode(record)
    for side in record:
        assert [text.split("<")[0] for text in trained(tokenizer, row, side + "_")] == [side, "end"]
        assert [text.split("<")[0] for text in trained(tokenizer, last, side + "_")] == ["end"]


@pytest.mark.parametrize("by", ["id", "name"])
def test_results_are_put_in_the_order_of_their_calls(tokenizer, reference, by):
    rng = random.Random(by)
    for count in (2, 3, 7):
        calls = [call({"city": str(i)}, i, f"f{i}") for i in range(count)]
        results = [
            {
                "role": "tool",
                "content": f"r{i}",
                **({"tool_call_id": one["id"]} if by == "id" else {"name": f"f{i}"}),
            }
            for i, one in enumerate(calls)
        ]
        start = [*chat("q"), answer("", tool_calls=calls)]
        shuffled = results[::-1] if count == 2 else rng.sample(results, count)
        assert Encoder(tokenizer).encode([*start, *shuffled])["input_ids"] == reference([*start, *results])


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"messages": TWO, "system": "other"}, 'the field "system" has no place'),
        ({"messages": TWO, "response": "other"}, 'the field "response" has no place'),
        ({"messages": TWO, "context": "other"}, 'the field "context" has no place'),
        ({"messages": TWO, "documents": [{"text": "other"}]}, "leaves out the documents"),
        ({"query": "a", "instruction": "other", "response": "b"}, 'the field "instruction" has no place'),
        ({"question": "a", "text": "other", "answer": "b"}, 'the field "text" has no place'),
        ({"question": "a", "options": ["x", "y"], "answer": "b"}, 'the field "options" has no place'),
        ({"question": "a", "answers": ["b", "other"]}, "lists 2 answers"),
        (
            {"prompt": "other", "chosen": chat("a", "b"), "rejected": chat("a", "c")},
            "lacks a message of the prompt",
        ),
        (
            {"messages": [{"role": "user", "content": "a", "value": "other"}, answer("b")]},
            '"value" beside its content',
        ),
    ],
)
def test_a_field_that_the_row_would_lack_makes_the_record_bad(tokenizer, record, cause):
    with pytest.raises(tokenmill.DataError, match=f'{cause}.*\n.*accept_loss="fields"'):
        Encoder(tokenizer).encode(record)
    assert Encoder(tokenizer, accept_loss="fields").encode(record).notes["fields_left_out"] == 1


def test_documents_reach_a_template_that_writes_them(tokenizer, reference):
    documents = [{"title": "t", "text": "The mill."}]
    row = Encoder(tokenizer, WITH_DOCUMENTS).encode({"messages": TWO, "documents": documents})
    assert row["input_ids"] == reference(TWO, documents=documents, chat_template=WITH_DOCUMENTS)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (
            {"query": "q", "output": {"make": "Volvo", "model": "240"}},
            '"output" is neither text nor messages',
        ),
        ({"query": "q", "output": [{"make": "Volvo"}]}, '"output" is neither text nor messages'),
        ({"query": {"user": "q", "age": 3}, "output": "a"}, '"query" is neither text nor messages'),
        ({"query": True, "output": "a"}, '"query" is true or false, not text'),
        ({"query": "q", "output": math.inf}, "infinite"),
        ({"query": "q", "choices": ["x", "y"], "answer": 1}, "may be a position"),
        (
            {"query": "q", "completion": "[{'role': 'assistant', 'content': array([1, ..., 2])}]"},
            "cannot read a cell's messages",
        ),
        ({"prompt": "q", "completions": ["x", "y"], "labels": [True, False]}, "steps with labels"),
        ({"messages": [*CALLING[:2], result("r", 2)]}, 'the call "call00002", and no call has that id'),
        (
            {"messages": [*chat("q"), answer("", tool_calls=[call({}), call({}, 2)]), result("r", 2)]},
            "has no result",
        ),
        (
            {"messages": [*chat("q"), answer("", tool_calls=[call('{"cut')])]},
            "cannot read a tool call's arguments",
        ),
        ({"messages": [*chat("q"), answer([{"type": "redacted_thinking", "data": "x"}])]}, "encrypted"),
        ({"messages": [*chat("q"), answer([{"type": "server_tool_use"}])]}, 'the type "server_tool_use"'),
        ({"input": [*chat("q"), {"type": "web_search_call"}]}, 'the type "web_search_call"'),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tokenizer, record, cause):
    with pytest.raises(tokenmill.DataError, match=cause):
        Encoder(tokenizer).encode(record)


@pytest.mark.parametrize("form", ["jsonl", "python"])
def test_nan_is_a_missing_value(reference, build, form):
    records = [{"instruction": "a", "input": math.nan, "output": value} for value in (math.nan, "b")]
    dataset = build(records, form)
    assert [row["input_ids"].tolist() for row in dataset] == [reference(chat("a", "b"))]
    assert [line["reason"] for line in dropped_of(dataset)] == ["nothing_to_train"]


@pytest.mark.parametrize("form", ["jsonl", "json", "csv", "parquet", "python"])
def test_every_field_that_was_not_read_is_named(build, form):
    messages = [TWO[1], {**TWO[2], "rating": 5}]
    records = [{"id": i, "Source": "web", "prompt": "a", "score": 1, "messages": messages} for i in range(3)]
    unread = build(records, form, keep="score").manifest["records"]["unread_fields"]
    assert unread == dict.fromkeys(["Source", "id", "messages[].rating", "prompt"], 3)


def test_the_summary_names_them_as_text_and_their_count_is_bounded(cli, folder, tmp_path):
    records = [{"messages": TWO, "\x1b[2J": 1, f"key {i:05}": 1} for i in range(9000)]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records[::-1]))
    said = cli("build", tmp_path / "in.jsonl", "--as", "chat", "-t", folder, "-o", tmp_path / "out").stderr
    assert "\x1b" not in said
    assert '[2J", in 9,000 records' in said
    assert said.count('the field "key') == 199
    assert '"key 00198", in 1 record' in said and "perhaps more fields" in said
