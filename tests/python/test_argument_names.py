"""In Python, errors name keyword arguments and not the command's flags."""

import re

import pytest

import tokenmill

CHAT = {"kind": "chat", "chat_template": "{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}"}


@pytest.mark.parametrize(
    ("record", "options", "words"),
    [
        ({"body": "a"}, {}, 'with field=, or pass bad_records="skip" to count'),
        ({"text": {"body": "a"}}, {}, 'as in field="text.NAME",'),
        ({"text": "a"}, {"strict": True}, 'need kind="protein"'),
        ({"text": "a"}, CHAT, 'with rename={"OLD": "messages"}, or'),
        (
            {"text": "a"},
            {**CHAT, "pairs": True, "row_per_answer": True},
            "row_per_answer=True and pairs=True ex",
        ),
        ({"text": "a"}, {**CHAT, "too_long": "cut"}, "too_long= needs max_length="),
        ({"text": "a"}, {"kind": "prompt", "first_entity": True}, '=True needs task="superglue/record"'),
        ({"text": "a"}, {"kind": "prompt", "prompt": '\\" --force [T]'}, " --force [T]"),
        ({"text": "a"}, {"field": "a --force"}, '"a --force"'),
    ],
)
def test_a_flag_becomes_its_argument_but_users_text_stays(build, record, options, words):
    with pytest.raises((tokenmill.Error, ValueError), match=re.escape(words)):
        build(iter([record]), **options)
