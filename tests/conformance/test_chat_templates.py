"""Every stock template that TRL ships: the text, the labels, and the masks of TRL's edited copies."""

import collections
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from transformers import AutoTokenizer

import tokenmill
from chats import TOOLS, call, chat, markers_in, random_chat, result, runs, save_tokenizer, tripping_text
from tokenmill._chat_template import plain_messages
from tokenmill._core import ChatRenderer
from tokenmill.chat import Encoder

PLAIN = chat("first question", "first answer", "second question", "second answer")
REASONED = [*PLAIN[:3], {**PLAIN[3], "reasoning_content": "some thought"}]


def calling(arguments):
    asking = {"role": "assistant", "content": "", "tool_calls": [call(arguments)]}
    return [PLAIN[0], asking, result("some result"), PLAIN[1]]


class Stock:
    def __init__(self, file, folder):
        self.file, self.name, self.source = file, file.stem, file.read_text()
        save_tokenizer(folder, self.source, markers_in(self.source))
        self.tokenizer, self.reference = (
            tokenmill.Tokenizer.load(folder),
            AutoTokenizer.from_pretrained(folder),
        )
        self.encoder = Encoder(self.tokenizer)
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
def stock(repository, tmp_path_factory):
    target = repository / "build/trl"
    if not (target / "trl").exists():
        pin = repository / "requirements/chat-templates.txt"
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target, "-r", pin],
            check=True,
        )
    files = [
        file
        for file in sorted(Path(target).glob("trl/chat_templates/*.jinja"))
        if "_training" not in file.stem
    ]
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


def test_how_many_get_labels(stock):
    """The figures of docs/chat.md."""
    counts = collections.Counter()
    cases = [
        ("plain", [PLAIN], None, "second answer"),
        ("reasoning", [REASONED], None, "some thought"),
        ("tools", [calling({"city": "some town"}), calling('{"city": "some town"}')], TOOLS, "some town"),
    ]
    for one in stock:
        for kind, forms, tools, text in cases:
            for messages in forms:
                if text not in (one.expected(messages, tools, tokenize=False) or ""):
                    continue
                row = one.encoder.encode(messages, tools)
                assert row["input_ids"] == one.expected(messages, tools)["input_ids"], one.name
                assert any(text in run for run, is_trained in runs(one.tokenizer, row) if is_trained), (
                    one.name
                )
                counts[kind] += 1
                counts["without a stop"] += kind == "plain" and "without_stop_token" in row.notes
                break
    assert counts == {"plain": 108, "reasoning": 49, "tools": 77, "without a stop": 10}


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
