"""Ids against transformers' apply_chat_template, and which of them are trained."""

# Whitespace matters in a template, so its lines stay whole.
# ruff: noqa: E501

import functools
import pickle
import random

import pytest
from transformers import AutoTokenizer

import tokenmill
from chats import (
    BRACKETS,
    CHATML,
    HEADERS,
    TEMPLATES,
    THINKING,
    TOOLS,
    call,
    chat,
    random_chat,
    result,
    save_tokenizer,
    shown,
    trained,
    tripping_text,
)
from tokenmill.chat import Encoder

TWO = chat("a", "b", "c", "d")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tokenizer(tmp_path_factory.mktemp("chatml"), CHATML)


@pytest.fixture(scope="module")
def tokenizer(folder):
    return tokenmill.Tokenizer.load(folder)


@pytest.fixture(scope="module")
def show(tokenizer):
    def run(messages, template=None, tools=None, **options):
        return shown(tokenizer, Encoder(tokenizer, template, **options).encode(messages, tools))

    return run


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (CHATML, "[user\na]\n[assistant\n«b]»\n[user\nc]\n[assistant\n«d]»\n"),
        (BRACKETS, "[INST] a [/INST]« b</s>»[INST] c [/INST]« d</s>»"),
        (THINKING, "[user\na]\n[assistant\n«b]»\n[user\nc]\n[assistant\n«<think></think>d]»\n"),
        (
            "{% for m in messages %}{{ m.role }}:\n{{ m.content }}</s>{% endfor %}",
            "user:\na</s>assistant:\n«b</s>»user:\nc</s>assistant:\n«d</s>»",
        ),
        (
            "{% for m in messages %}<|head|>{{ m.content }}<|eot|>{% endfor %}<|head|>",
            "<|head|>a<|eot|><|head|>«b<|eot|>»<|head|>c<|eot|><|head|>«d<|eot|>»<|head|>",
        ),
        (
            "{% for m in messages %}{{ '<|head|>' if m.role == 'user' else '<|body|>' }}{{ m.content }}{% endfor %}</s>",
            "<|head|>a<|body|>«b»<|head|>c<|body|>«d</s>»",
        ),
    ],
)
def test_answers_and_their_stops_are_trained_and_headers_are_not(show, template, expected):
    assert show(TWO, template) == expected


@pytest.mark.parametrize("name", TEMPLATES)
def test_ids_are_transformers_and_no_content_moves_a_span(folder, tokenizer, name):
    reference = functools.partial(
        AutoTokenizer.from_pretrained(folder).apply_chat_template, return_dict=False
    )
    encoder = Encoder(tokenizer, TEMPLATES[name], split_special_tokens=False, accept_loss="all")
    stop = {"headers": "<|eot|>", "brackets": "</s>"}.get(name, "<|im_end|>")
    rng = random.Random(name)
    for _ in range(200):
        messages = random_chat(rng, lambda _: tripping_text(rng), name == "thinking")
        # With a weight, an empty answer is trained too.
        weighted = [{**one, "weight": 1} if one["role"] == "assistant" else one for one in messages]
        row = encoder.encode(weighted, TOOLS)
        assert row["input_ids"] == reference(messages, TOOLS, chat_template=TEMPLATES[name])
        answers = [message for message in messages if message["role"] == "assistant"]
        for answer, text in zip(answers, trained(tokenizer, row), strict=True):
            assert text.endswith(stop)
            if name != "thinking":
                assert text.removesuffix(stop).strip() == answer["content"].strip()
        prompt = encoder.encode(messages[:-1], add_generation_prompt=True)["input_ids"]
        assert prompt == reference(messages[:-1], chat_template=TEMPLATES[name], add_generation_prompt=True)


def test_there_is_one_bos_and_rendered_text_is_flagged(tmp_path):
    from tokenizers import Tokenizer, processors

    file = str(save_tokenizer(tmp_path / "model", HEADERS) / "tokenizer.json")
    adding = Tokenizer.from_file(file)
    bos = adding.token_to_id("<s>")
    adding.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", bos)])
    adding.save(file)
    ids = Encoder(tmp_path / "model").encode(TWO)["input_ids"]
    assert ids[:2] == [bos, adding.token_to_id("<|head|>")]
    texts = [adding.decode(ids, skip_special_tokens=False), "plain"]
    dataset = tokenmill.build(iter(texts), tmp_path / "model", tmp_path / "out")
    assert dataset.manifest["records"]["counts"]["double_bos"] == 1


def test_an_answer_at_the_very_start_does_not_overrun(show):
    template = "{% for m in messages %}{{ ' U: ' if m.role == 'user' }}{{ m.content }}{% endfor %}"
    assert (
        show([{"role": "assistant", "content": "B"}, {"role": "user", "content": "go"}], template)
        == "«B» U: go"
    )


def test_tool_calls_are_trained_and_results_are_not(tokenizer):
    asking = {"role": "assistant", "content": None, "tool_calls": [call({"city": "x"}), call({}, 2)]}
    messages = [*chat("q"), asking, result("r"), result("", 2), {"role": "assistant", "content": "r"}]
    assert trained(tokenizer, Encoder(tokenizer, THINKING).encode(messages, TOOLS)) == [
        '<think></think><call>get_weather{"city": "x"}</call><call>get_weather{}</call><|im_end|>',
        "<think></think>r<|im_end|>",
    ]


@pytest.mark.parametrize(
    ("template", "messages", "cause"),
    [
        (
            CHATML,
            [*chat("q"), {"role": "assistant", "content": "", "tool_calls": [call({})]}],
            "leaves out a tool call",
        ),
        (CHATML.replace("in messages", "in messages[:2]"), TWO, "message 4.*leaves out its text"),
        (CHATML.replace("in messages", "in messages[::-1]"), TWO, "mixes it|does not"),
        (CHATML.replace("+ m.role +", "+ ('x' if m.content == 'd' else m.role) +"), TWO, "does not start it"),
        (
            CHATML.replace("'<|im_end|>\\n'", "('' if m.content == 'b' else '<|im_end|>\\n')"),
            TWO,
            "does not end it",
        ),
        ("{{ messages | length }}", TWO, "leaves out its text"),
        (BRACKETS, TWO[1:], "roles must alternate"),
    ],
)
def test_what_is_unsure_is_refused(tokenizer, template, messages, cause):
    with pytest.raises(tokenmill.DataError, match=cause):
        Encoder(tokenizer, template).encode(messages)


def test_all_turns_the_last_or_everything(show):
    assert (
        show([*TWO, *chat("e")], train="last")
        == "[user\na]\n[assistant\nb]\n[user\nc]\n[assistant\n«d]»\n[user\ne]\n"
    )
    assert show(TWO[:2], train="everything") == "«[user\na]\n[assistant\nb]\n»"
    assert show(TWO, "{{ messages | length }}", train="everything", accept_loss="messages") == "«4»"


def test_a_prefill_of_the_generation_prompt_is_not_trained(show):
    expected = "[user\na]\n[assistant\n<think></think>«b]»\n"
    assert show(TWO[:2], THINKING, template_variables={"enable_thinking": False}) == expected
    assert (
        show({"messages": TWO[:2], "chat_template_kwargs": {"enable_thinking": False}}, THINKING) == expected
    )


def test_weights(tokenizer, show):
    messages = [TWO[0], {**TWO[1], "weight": 0}, TWO[2], {**TWO[3], "loss_scale": 2.5}]
    with pytest.raises(tokenmill.DataError, match="loss_scale=True"):
        show(messages)
    row = Encoder(tokenizer, loss_scale=True).encode(messages)
    assert trained(tokenizer, row) == ["d<|im_end|>"]
    assert row["loss_scale"] == [0 if label == -100 else 2.5 for label in row["labels"]]
    assert show([TWO[0], {**TWO[1], "loss": True}, *TWO[2:]], train="last") == show(TWO)


def test_a_limit_one_short(tokenizer):
    encoder = functools.partial(Encoder, tokenizer, HEADERS)
    whole = encoder().encode(TWO)
    limit = len(whole["input_ids"]) - 1
    assert encoder(max_length=limit + 1).encode(TWO) == whole
    with pytest.raises(tokenmill.DataError, match="too_long"):
        encoder(max_length=limit).encode(TWO)
    cut, left, turns = (
        encoder(max_length=limit, too_long=how).encode(TWO) for how in ("cut", "cut-left", "turns")
    )
    assert cut == {name: values[:-1] for name, values in whole.items()}
    assert cut.notes == {"cut": 1, "cut_tokens": 1, "without_stop_token": 1}
    assert left == {name: values[1:] for name, values in whole.items()}
    assert turns == encoder().encode(TWO[:2])
    assert "without_stop_token" not in {**left.notes, **turns.notes}


def test_whole_turns_are_as_many_as_fit(tokenizer):
    messages = chat(*"abcdefghijklmn")
    rows = [Encoder(tokenizer, THINKING).encode(messages[:count]) for count in range(2, 15, 2)]
    for row in rows:
        assert (
            Encoder(tokenizer, THINKING, max_length=len(row["labels"]) + 1, too_long="turns").encode(messages)
            == row
        )


def test_a_normalizer_that_changes_lengths_moves_no_span(tmp_path):
    from tokenizers import Tokenizer, normalizers

    file = str(save_tokenizer(tmp_path, CHATML) / "tokenizer.json")
    changed = Tokenizer.from_file(file)
    changed.normalizer = normalizers.NFKC()
    changed.save(file)
    tokenizer = tokenmill.Tokenizer.load(tmp_path)
    row = Encoder(tokenizer).encode(chat("e\u0301" * 9, "ﬁ", "ﬁ" * 9, "e\u0301"))
    assert trained(tokenizer, row) == ["fi<|im_end|>", "é<|im_end|>"]


def test_where_templates_come_from(tokenizer, sample_tokenizer, tmp_path, show):
    (tmp_path / "t.jinja").write_text(BRACKETS)
    assert show(TWO, tmp_path / "t.jinja") == show(TWO, BRACKETS)
    named = [{"name": "default", "template": BRACKETS}, {"name": "tool_use", "template": THINKING}]
    encoder = Encoder(save_tokenizer(tmp_path / "named", named))
    assert shown(tokenizer, encoder.encode(TWO)) == show(TWO, BRACKETS)
    assert shown(tokenizer, encoder.encode(TWO, TOOLS)) == show(TWO, THINKING, TOOLS)
    with pytest.raises(tokenmill.TokenizerError, match="has no chat template"):
        Encoder(sample_tokenizer)
    with pytest.raises(tokenmill.TokenizerError, match="is no file"):
        Encoder(tokenizer, "absent.jinja")


def test_an_encoder_can_be_sent_to_a_worker(folder):
    encoder = Encoder(folder, train="last")
    assert pickle.loads(pickle.dumps(encoder)).encode(TWO) == encoder.encode(TWO)
