"""Every stock template that TRL ships: the text, the labels, and the masks of TRL's edited copies."""

import collections
import importlib.metadata
import json
import os
import random
import re
import shutil

import pytest
from transformers import AutoTokenizer

import tokenmill
from chats import (
    TOOLS,
    answer,
    call,
    chat,
    markers_in,
    random_chat,
    result,
    runs,
    save_tokenizer,
    trained,
    tripping_text,
)
from template_check import check_folders, faults_in
from tokenmill._chat.template import plain_messages
from tokenmill._core import ChatRenderer
from tokenmill.chat import Encoder

PLAIN = chat("first question", "first answer", "second question", "second answer")


class Stock:
    def __init__(self, file, folder):
        self.file, self.name, self.source = file, file.stem, file.read_text()
        save_tokenizer(folder, self.source, markers_in(self.source))
        self.tokenizer, self.reference = (
            tokenmill.Tokenizer.load(folder),
            AutoTokenizer.from_pretrained(folder),
        )
        self.encoder = Encoder(self.tokenizer, replica=True)
        try:
            self.reads_text = "first answer" in self.reference.apply_chat_template(PLAIN, tokenize=False)
        except Exception:
            self.reads_text = False

    def expected(self, messages, tools=None, **options):
        """None where the template refuses the conversation."""
        if not self.reads_text:
            messages = [{**one, "content": [{"type": "text", "text": one["content"]}]} for one in messages]
        try:
            return self.reference.apply_chat_template(messages, tools, **options)
        except Exception:
            return None


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    templates = importlib.metadata.distribution("trl").locate_file("trl/chat_templates")
    files = [file for file in sorted(templates.glob("*.jinja")) if "_training" not in file.stem]
    assert len(files) == 108
    return [Stock(file, tmp_path_factory.mktemp(file.stem)) for file in files]


def test_contents_made_to_trip_render_as_in_jinja2_and_without_it(stock):
    for one in stock:
        rng, renderer = random.Random(one.name), ChatRenderer(one.source)
        for number in range(24):
            messages = random_chat(rng, lambda _, rng=rng: tripping_text(rng), number % 2)
            variables = {"tools": TOOLS if number % 2 else None, "add_generation_prompt": number % 3 == 0}
            variables.update(rng.choice([{}, {"enable_thinking": False}, {"enable_thinking": True}]))
            given = json.dumps(
                {**one.reference.special_tokens_map, **variables, "messages": plain_messages(messages)}
            )
            try:
                expected = one.reference.apply_chat_template(messages, tokenize=False, **variables)
            except Exception:
                with pytest.raises(tokenmill.DataError):
                    renderer.render(given)
                continue
            text, _, lacked = renderer.render(given)
            assert text == expected, one.name
            assert lacked in ("", "changing the case of text beyond ASCII"), one.name


def test_only_what_the_assistant_wrote_is_trained(stock):
    for one in stock:
        rng = random.Random(one.name)
        for number in range(12):
            messages = random_chat(
                rng, lambda role, rng=rng: f"{rng.choice(['', ' ', chr(10)])}§{role}§", number % 2
            )
            tools = TOOLS if number % 2 else None
            expected = one.expected(messages, tools)
            try:
                row = one.encoder.encode(messages, tools)
            except tokenmill.DataError as error:
                assert expected is None or "leaves out a tool call" in str(error), one.name
                continue
            assert row["input_ids"] == expected["input_ids"], one.name
            for text, is_trained in runs(one.tokenizer, row):
                assert all((role == "assistant") == is_trained for role in re.findall(r"§(\w+)§", text)), (
                    one.name
                )


def test_no_stock_template_has_a_wrong_label_or_refuses_what_it_can_write(stock, tmp_path):
    for one in stock:
        shutil.copy(one.file, tmp_path)
    outcomes = check_folders([tmp_path])
    assert faults_in(outcomes, "wrong") == faults_in(outcomes, "refused") == {}
    assert sum(by_chat["plain"] == "right" for by_chat in outcomes.values()) == 108


def test_nor_has_any_template_in_the_given_folders():
    if not os.environ.get("TOKENMILL_TEMPLATES"):
        pytest.skip("set TOKENMILL_TEMPLATES to folders of Jinja files, with colons between them")
    outcomes = check_folders(os.environ["TOKENMILL_TEMPLATES"].split(":"))
    assert outcomes
    assert faults_in(outcomes, "wrong") == faults_in(outcomes, "refused") == {}


ASKING = answer("", tool_calls=[{**call({"city": "Oslo"}), "id": "x7Kq2mP9a"}])
RESULT = {**result("Rain"), "tool_call_id": "x7Kq2mP9a"}
GEMMA_CALL = '<|tool_call>call:get_weather{city:<|"|>Oslo<|"|>}<tool_call|><|tool_response>'
THOUGHT = chat("q", "<think>Count.</think>Four")


@pytest.mark.parametrize(
    ("name", "messages", "expected"),
    [
        ("gemma4", [*chat("q"), {**ASKING, "content": "Wet."}, RESULT], [GEMMA_CALL, "Wet.<turn|>"]),
        (
            "gemma4",
            [
                *chat("q"),
                {
                    **ASKING,
                    "content": "Wet.",
                    "tool_responses": [{"name": "get_weather", "response": {"sky": "Rain"}}],
                },
            ],
            [GEMMA_CALL, "Wet.<turn|>"],
        ),
        ("nemotron_3_nano", THOUGHT, ["Count.</think>Four<|im_end|>"]),
        ("olmo3_think", THOUGHT, ["Count.</think>Four</s>"]),
        (
            "qwen2_5",
            [*chat("q"), answer("", tool_calls=[call('{"town": "Oslo"}')])],
            ['<tool_call>\n{"name": "get_weather", "arguments": {"town": "Oslo"}}\n</tool_call><|im_end|>'],
        ),
    ],
)
def test_what_real_templates_train(stock, name, messages, expected):
    (one,) = (one for one in stock if one.name == name)
    tools = TOOLS if "tool_calls" in messages[1] else None
    assert trained(one.tokenizer, Encoder(one.tokenizer).encode(messages, tools)) == expected


def test_gpt_oss_gets_the_parameters_of_anthropics_tools(stock):
    (one,) = (one for one in stock if one.name == "gptoss")
    function = TOOLS[0]["function"]
    tool = {
        "name": function["name"],
        "description": function["description"],
        "input_schema": function["parameters"],
    }
    assert (
        Encoder(one.tokenizer).encode(PLAIN, [tool])["input_ids"] == one.expected(PLAIN, TOOLS)["input_ids"]
    )


def test_glm_stops_where_its_generation_config_says(stock, tmp_path):
    (one,) = (one for one in stock if one.name == "glm4moe")
    with pytest.raises(tokenmill.DataError, match="would not learn to stop"):
        Encoder(one.tokenizer).encode(PLAIN)
    stops = one.tokenizer.convert_tokens_to_ids(["</s>", "<|user|>", "<|observation|>"])
    save_tokenizer(tmp_path, one.source, markers_in(one.source))
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": stops}))
    texts = trained(one.tokenizer, Encoder(tmp_path).encode([*chat("q"), ASKING, RESULT, *PLAIN[1:]], TOOLS))
    assert [text[text.rindex("<") :] for text in texts] == ["<|observation|>", "<|user|>", "<|user|>"]


def test_no_text_adds_a_token_that_frames_a_turn(stock):
    for one in stock:
        markers = markers_in(one.source)
        text = one.expected(PLAIN, tokenize=False)
        frame = [
            marker
            for marker in markers
            if marker in text.partition("first question")[2] and not re.search("think|channel", marker)
        ]
        encoder = Encoder(one.tokenizer, end_of_turn=["<|user|>"] if one.name.startswith("glm") else [])
        hostile = encoder.encode([{**message, "content": "".join([*frame, "<s></s>."])} for message in PLAIN])
        ids = one.tokenizer.convert_tokens_to_ids([*frame, "<s>", "</s>"])
        assert [token for token in hostile["input_ids"] if token in ids] == [
            token for token in encoder.encode(PLAIN)["input_ids"] if token in ids
        ], one.name


def test_the_masks_of_the_edited_copies(stock):
    outcomes = collections.defaultdict(list)
    for one in stock:
        copy = one.file.with_stem(one.name + "_training")
        if not copy.exists():
            continue
        oracle = one.expected(PLAIN, chat_template=copy.read_text(), return_assistant_tokens_mask=True)
        row = one.encoder.encode(PLAIN)
        if not oracle or oracle["input_ids"] != row["input_ids"] or not any(oracle["assistant_masks"]):
            continue
        theirs, ours = "", ""
        for token, label, mask in zip(
            row["input_ids"], row["labels"], oracle["assistant_masks"], strict=True
        ):
            theirs += one.tokenizer.decode([token]) if mask and label == -100 else ""
            ours += one.tokenizer.decode([token]) if not mask and label != -100 else ""
        outcomes["".join(theirs.split()), ours].append(one.name)
    # By what only the copy trains, apart from whitespace, and what only tokenmill does.
    assert {difference: len(names) for difference, names in outcomes.items()} == {
        ("", ""): 59,
        ("</s>", ""): 4,  # Phi's EOS after the last end-of-turn token.
        ("<think><think>", ""): 4,  # Nemotron's generation prompt writes it.
        ("", "</think>"): 2,  # DeepSeek V4.1, in an earlier answer.
        ("", "\n\n"): 1,
    }
