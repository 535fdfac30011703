"""The tokenizer object's apply_chat_template against transformers'."""

# Whitespace matters in a template, so its lines stay whole.
# ruff: noqa: E501

import dataclasses

import numpy as np
import pytest
from transformers import AutoTokenizer

import tokenmill
from chats import CHATML, HEADERS, THINKING, TOOLS, call, chat, result, save_tokenizer
from tokenmill.chat import Encoder

TWO = chat("a é", "b 你好", "c", "d ")
CALLING = [
    *chat("q"),
    {"role": "assistant", "content": None, "reasoning": "r", "tool_calls": [call({"x": None})]},
    result("r"),
]
TAGGED = "{% for m in messages %}{{ m.role }}: {% generation %}{{ m.content if m.role != 'user' }}{% endgeneration %}.{% endfor %}"


@dataclasses.dataclass
class Message:
    role: str
    content: str


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    named = [{"name": "default", "template": CHATML}, {"name": "tool_use", "template": THINKING}]
    folder = save_tokenizer(tmp_path_factory.mktemp("named"), named)
    tokenizers = tokenmill.Tokenizer.load(folder), AutoTokenizer.from_pretrained(folder)
    for tokenizer in tokenizers:
        tokenizer.pad_token = "</s>"
    return tokenizers


def plain(value):
    return (
        {key: np.asarray(item, object).tolist() for key, item in value.items()}
        if hasattr(value, "keys")
        else value
    )


@pytest.mark.parametrize(
    ("conversation", "options"),
    [
        (TWO, {}),
        (TWO, {"tokenize": False, "chat_template": HEADERS, "bos_token": "own"}),
        (
            TWO[:3],
            {
                "add_generation_prompt": True,
                "return_dict": False,
                "chat_template": "tool_use",
                "enable_thinking": False,
            },
        ),
        ([Message("user", "a")], {}),
        (CALLING, {"tools": TOOLS}),
        (
            TWO,
            {"chat_template": "{{ documents | tojson }}", "documents": [{"title": "t"}], "tokenize": False},
        ),
        ([TWO, TWO[:1]], {"padding": True, "return_tensors": "np"}),
        ([TWO, TWO[:1]], {"truncation": True, "max_length": 5}),
        (TWO, {"continue_final_message": True}),
        (TWO, {"continue_final_message": True, "chat_template": HEADERS}),
        (CALLING[:2], {"continue_final_message": "reasoning_content", "tools": TOOLS}),
        (TWO, {"chat_template": TAGGED, "return_assistant_tokens_mask": True}),
        (TWO, {"chat_template": TAGGED + "{% raw %}{% endraw %}", "return_assistant_tokens_mask": True}),
        (
            [TWO, TWO[:2]],
            {
                "chat_template": TAGGED,
                "return_assistant_tokens_mask": True,
                "padding": True,
                "return_tensors": "np",
            },
        ),
    ],
)
@pytest.mark.pinned_transformers
def test_the_result_is_transformers(both, conversation, options):
    ours, theirs = (plain(tokenizer.apply_chat_template(conversation, **options)) for tokenizer in both)
    assert ours == theirs


def test_the_mask_needs_no_generation_tags(both):
    masks = both[0].apply_chat_template([TWO, TWO[:1]], return_assistant_tokens_mask=True)["assistant_masks"]
    assert masks[0] == [int(label != -100) for label in Encoder(both[0]).encode(TWO)["labels"]]
    assert any(masks[0])
    assert not any(masks[1])


@pytest.mark.parametrize(
    ("conversation", "options"),
    [
        ([], {}),
        (TWO, {"continue_final_message": True, "add_generation_prompt": True}),
        (TWO, {"continue_final_message": True, "chat_template": "{{ messages[0].content }}"}),
        (TWO, {"return_assistant_tokens_mask": True, "tokenize": False}),
    ],
)
def test_wrong_calls_fail_as_there(both, conversation, options):
    for tokenizer in both:
        with pytest.raises(ValueError):
            tokenizer.apply_chat_template(conversation, **options)
