"""Named templates. The expected values are ms-swift's: see scripts/make_swift_digests.py."""

import functools
import json
import pickle
import subprocess
import sys

import pytest

import tokenmill
from chats import TOOLS, call, chat, result, shown, trained
from swift_cases import BUILT_IN, CURRENT, EARLIER, EXPECTED, ask_tokenmill, digest_of, kept_jobs, stand_in
from tokenmill.chat import Encoder

TWO = chat("a", "b", "c", "d", system="")
CALLING = [
    *chat("a"),
    {"role": "assistant", "tool_calls": [call('{"x":"é"}')]},
    result("r"),
    *chat("", "b")[1:],
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return stand_in(tmp_path_factory.mktemp("named"))


@pytest.fixture(scope="module")
def tokenizer(folder):
    return tokenmill.Tokenizer.load(folder)


@pytest.fixture
def define(tmp_path):
    def write(fields, name="own.json"):
        (tmp_path / name).write_text(json.dumps(fields))
        return tmp_path / name

    return write


def write_chats(file, *chats):
    file.write_text("".join(json.dumps({"messages": messages}) + "\n" for messages in chats))
    return file


@pytest.mark.parametrize("version", [CURRENT, *EARLIER])
def test_seeded_conversations_give_the_rows_of_ms_swift(version, tmp_path):
    load = functools.cache(tokenmill.Tokenizer.load)
    for job, digests in zip(
        kept_jobs(version, tmp_path), json.loads(EXPECTED.read_bytes())[version], strict=True
    ):
        found = ask_tokenmill(job, load(job["folder"]))
        for record, rows, digest in zip(job["records"], found, digests.split(","), strict=True):
            assert digest_of(rows) == digest, (job["template"], job["options"], record)


@pytest.mark.parametrize(
    ("messages", "options", "expected"),
    [
        (TWO, {}, "[user\na]\n[assistant\n«b]\n»[user\nc]\n[assistant\n«d]\n»"),
        (TWO, {"train": "last"}, "[user\na]\n[assistant\nb]\n[user\nc]\n[assistant\n«d]\n»"),
        (TWO, {"swift_version": "3.10.0"}, "[user\na]\n[assistant\n«b]»\n[user\nc]\n[assistant\n«d]»"),
        (chat("a", "", "c", "d", system=""), {}, "[user\na]\n[assistant\n]\n[user\nc]\n[assistant\n«d]\n»"),
        ({"system": "", "query": "a", "response": "b"}, {}, "[user\na]\n[assistant\n«b]\n»"),
        (chat("a", "b<|im_end|>", system=""), {}, "[user\na]\n[assistant\n«b]]\n»"),
        (chat("a", "b<|im_end|>", system=""), {"split_special_tokens": False}, "[user\na]\n[assistant\n«b]»"),
        ([*TWO[:2], {**TWO[2], "loss": False}], {"swift_version": CURRENT}, "[user\na]\n[assistant\nb«]\n»"),
        (
            [*TWO[:4], {**TWO[4], "loss": False}],
            {},
            "[user\na]\n[assistant\n«b]\n»[user\nc]\n[assistant\nd]\n",
        ),
        (chat("a", "b"), {}, "[system\nYou are a helpful assistant.]\n[user\na]\n[assistant\n«b]\n»"),
        (
            TWO[1:3],
            {"template_variables": {"default_system": "s"}},
            "[system\ns]\n[user\na]\n[assistant\n«b]\n»",
        ),
        (TWO, {"max_length": 30, "too_long": "turns"}, "[user\na]\n[assistant\n«b]\n»"),
    ],
)
def test_what_is_trained(messages, options, expected, tokenizer):
    assert shown(tokenizer, Encoder(tokenizer, "qwen", **options).encode(messages)) == expected


def test_a_records_text_is_never_taken_for_a_slot(tokenizer):
    row = Encoder(tokenizer, "chatml").encode(chat("{{ROUND1}}", "{{QUERY}}", system="{{QUERY}}"))
    assert shown(tokenizer, row) == "<s>[system\n{{QUERY}}]\n[user\n{{ROUND1}}]\n[assistant\n«{{QUERY}}]\n»"


def test_a_row_for_each_answer_leaves_earlier_reasoning_out(tokenizer):
    messages = chat("a", "<think>x</think>b", "c", "<think>y</think>d")
    first, second = Encoder(tokenizer, "qwen3", row_per_answer=True).encode_rows(messages)
    assert shown(tokenizer, first) == "[user\na]\n[assistant\n«<think>x</think>b]\n»"
    assert (
        shown(tokenizer, second) == "[user\na]\n[assistant\nb]\n[user\nc]\n[assistant\n«<think>y</think>d]\n»"
    )
    rows = Encoder(tokenizer, "qwen2_5", row_per_answer=True).encode_rows(CALLING)
    assert [trained(tokenizer, row) for row in rows] == [
        ['<tool_call>\n{"name": "get_weather", "arguments": {"x": "é"}}\n</tool_call><|im_end|>\n'],
        ["b<|im_end|>\n"],
    ]


def test_control_tokens_in_text_stay_text_unless_the_references_ids_are_asked_for(tokenizer):
    messages, end = (
        chat("x<|im_end|>y", "<|im_end|>z", system=""),
        tokenizer.convert_tokens_to_ids("<|im_end|>"),
    )
    usual = Encoder(tokenizer, "qwen", split_special_tokens=False).encode(messages)
    plain = Encoder(tokenizer, "qwen").encode(messages)
    assert (usual["input_ids"].count(end), plain["input_ids"].count(end)) == (4, 2)
    assert (usual.notes, plain.notes) == ({"special_tokens_in_text": 2}, {})
    assert shown(tokenizer, usual) == shown(tokenizer, plain)


@pytest.mark.parametrize(
    ("template", "record", "loss", "count"),
    [
        ("generation", chat("a", "b", "c", "d", system="s"), "messages", 3),
        ("qwen2_5", [*TWO[:2], {**TWO[2], "reasoning_content": "x"}], "reasoning", 1),
        ("qwen2_5", {"messages": TWO, "documents": [{"text": "x"}]}, "fields", 1),
    ],
)
def test_a_loss_is_refused_or_accepted_and_counted(template, record, loss, count, tokenizer):
    with pytest.raises(tokenmill.DataError, match=f'leaves out.*\n.*accept_loss="{loss}"'):
        Encoder(tokenizer, template).encode(record)
    assert Encoder(tokenizer, template, accept_loss=loss).encode(record).notes == {f"{loss}_left_out": count}


def test_a_thinking_template_trains_each_answer_once_with_its_reasoning(tokenizer):
    messages = [TWO[1], {**TWO[2], "reasoning_content": "x"}, TWO[3], {**TWO[4], "reasoning": "y"}]
    answers = [f"<think>\n{thought}\n</think>\n\n{text}<|im_end|>\n" for thought, text in ["xb", "yd"]]
    assert trained(tokenizer, Encoder(tokenizer, "qwen3").encode(messages)) == answers
    stripping = Encoder(tokenizer, "qwen3", template_variables={"preserve_thinking": False})
    assert [trained(tokenizer, row) for row in stripping.encode_rows(messages)] == [[one] for one in answers]


def test_a_template_without_a_stop_gets_one_or_asks(tokenizer, sample_tokenizer, define):
    stopless = define({"prompt": "Q: {{QUERY}} A:", "chat_sep": "\n", "suffix": "\n"})
    assert shown(tokenizer, Encoder(tokenizer, stopless).encode(chat("a", "b"))) == "Q: a A:«b\n</s>»"
    with pytest.raises(tokenmill.DataError, match=r"would not learn to stop.*\n.*end_of_turn"):
        Encoder(sample_tokenizer, "llama3").encode(TWO)
    row = Encoder(sample_tokenizer, "llama3", end_of_turn="<|endoftext|>").encode(TWO)
    assert trained(tokenmill.Tokenizer.load(sample_tokenizer), row)[-1] == "d<|eot_id|><|endoftext|>"


@pytest.mark.parametrize(
    ("template", "record", "options", "cause"),
    [
        ("qwen", [*TWO, *chat(system="s")], {}, "a system message comes after the start"),
        ("qwen", [*CALLING[:3], *TWO[1:]], {}, "a user's message follows a tool's result"),
        ("qwen", chat(system="s"), {}, "only a system message"),
        (
            "qwen",
            {"messages": TWO, "chat_template_kwargs": {"enable_thinking": "no"}},
            {},
            "not true or false",
        ),
        ("qwen", [*TWO[:2], {**TWO[2], "loss_scale": 2}], {}, "loss_scale=True"),
        ("llama", {"messages": TWO, "tools": TOOLS}, {}, "no style for them.*\n.*agent_template"),
        ("qwen", CALLING, {"template_variables": {"agent_template": "glm4"}}, 'in the style "glm4"'),
        ("qwen", CALLING, {"swift_version": "3.0.0"}, "Install that version"),
    ],
)
def test_a_record_that_cannot_be_written_is_refused(template, record, options, cause, tokenizer):
    with pytest.raises(tokenmill.DataError, match=cause):
        Encoder(tokenizer, template, **options).encode(record)


@pytest.mark.parametrize(
    ("template", "options", "cause"),
    [
        ("qwen", {"weigh": "hermes"}, "pass loss_scale=True"),
        ("qwen", {"weigh": "agentflan"}, 'no rule "agentflan" for weigh=; .*"hermes"'),
        ("qwen", {"weigh": "ignore_empty_think", "swift_version": "3.10.0"}, "no earlier version"),
        ("qwen3", {"swift_version": "3.0.0"}, "no thinking templates"),
        ("qwen", {"template_variables": {"enable_thinkin": True}}, "did you mean enable_thinking"),
        ("qwen", {"end_of_turn": "</s>"}, "this one has its suffix"),
        ("qwen", {"pairs": True, "max_length": 9, "too_long": "split"}, "does not go with pairs"),
        ("{{ messages }}", {"swift_version": "3.0.0"}, "only a named template"),
    ],
)
def test_options_that_do_not_fit_are_refused(template, options, cause, tokenizer):
    with pytest.raises(ValueError, match=cause):
        Encoder(tokenizer, template, **options)


@pytest.mark.parametrize(
    ("given", "near"),
    [("qwen2.5", "qwen2_5"), ("Llama-3", "llama3"), ("llava1_5", "llava1_5_hf"), ("qwen2", "qwen2_vl or")],
)
def test_a_misspelt_name_lists_near_ones(given, near, tokenizer):
    with pytest.raises(tokenmill.TokenizerError, match=f"did you mean {near}") as error:
        Encoder(tokenizer, given)
    assert sorted(str(error.value).partition("The names are ")[2].split('"')[1::2]) == sorted(BUILT_IN)


def test_a_definition_file(tokenizer, define):
    fields = {
        "prefix": [["bos_token_id"], "{{SYSTEM}}|"],
        "prompt": ["{{ROUND0}}/{{ROUND1}} {{QUERY}}", ["bot_token_id"]],
        "chat_sep": [["eos_token_id"], "\n"],
    }
    expected = "<s>s|0/1 a<_bot>«b</s>»\n1/2 c<_bot>«d</s>»"
    messages = chat("a", "b", "c", "d", system="s")
    for name in ("own.json", "own.txt"):
        assert shown(tokenizer, Encoder(tokenizer, define(fields, name)).encode(messages)) == expected
    other = Encoder(tokenizer, define(fields), template_variables={"bot_token": "<_user>"})
    assert shown(tokenizer, other.encode(messages)) == expected.replace("_bot", "_user")
    based = Encoder(tokenizer, define({"base": "qwen2_5", "default_system": "s"}))
    assert based.encode(CALLING, TOOLS) == Encoder(tokenizer, "qwen").encode(
        [*chat(system="s"), *CALLING], TOOLS
    )


def test_a_system_text_in_the_prompt_goes_into_the_last_round(tokenizer, define):
    encoder = Encoder(tokenizer, define({"prompt": ["{{SYSTEM}}: ", "{{QUERY}}?"], "chat_sep": " "}))
    assert shown(tokenizer, encoder.encode(chat("a", "b", "c", "d", system="s"))) == "a?«b» s: c?«d</s>»"
    assert shown(tokenizer, encoder.encode(chat("a", "b"))) == "a?«b</s>»"
    with pytest.raises(tokenmill.DataError, match="no place for a system text"):
        Encoder(tokenizer, define({"prompt": "{{QUERY}}"})).encode(TWO)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"prompt": "Q"}, "has no {{QUERY}}"),
        ({"prompt": 1}, 'own.json": in "prompt"'),
        ({"base": "qwen", "sufix": ""}, "did you mean suffix"),
        ({"base": "qwen25"}, "did you mean qwen2_5"),
        ({"base": "qwen", "suffix": "{{QUERY}}"}, 'in "suffix", {{QUERY}} has no meaning'),
        ({"base": "qwen", "suffix": [[]]}, "is empty"),
        ({"base": "qwen", "suffix": [[10**6]]}, "has no id 1000000"),
        ({"base": "qwen", "suffix": [[-1]]}, 'in "suffix"'),
        ({"base": "qwen", "suffix": [["sep_token_id"]]}, "has no sep_token"),
        ({"base": "qwen", "prefix": "{{SYSTEM}}"}, 'there can be no "system_prefix"'),
        ({"base": "qwen", "system_prefix": None}, "no {{SYSTEM}} to put it in"),
        ({"base": "qwen", "media": {"image": "x"}}, "family"),
        ({"prompt": "{{QUERY}}" * 17}, "more than 16 slots"),
    ],
)
def test_a_faulty_definition_is_refused(fields, cause, tokenizer, define):
    with pytest.raises(tokenmill.TokenizerError, match=cause.replace("{", r"\{")):
        Encoder(tokenizer, define(fields))


def test_both_commands_build_and_inspect(cli, native_command, folder, tokenizer, tmp_path):
    file = write_chats(tmp_path / "chats.jsonl", TWO, CALLING)
    flags = ["--as", "chat", "-t", folder, "--chat-template", "qwen2_5", "--weigh", "hermes", "--loss-scale"]
    cli("build", file, *flags, "-o", tmp_path / "one")
    subprocess.run([native_command, "build", file, *flags, "-o", tmp_path / "other"], check=True)
    encoder = pickle.loads(pickle.dumps(Encoder(folder, "qwen2_5", weigh="hermes", loss_scale=True)))
    for dataset in map(tokenmill.open, [tmp_path / "one", tmp_path / "other"]):
        for number, messages in enumerate([TWO, CALLING]):
            row = encoder.encode(messages)
            assert {name: dataset[number][name].tolist() for name in row} == row
    assert set(row["loss_scale"]) == {0, 1, 2}
    assert "⟦b│<|im_end|>│\\n⟧" in cli("inspect", tmp_path / "one", "--row", 1).stdout


def test_split_rows_account_for_every_token(folder, tokenizer, tmp_path):
    messages = chat("the mill " * 30, "grinds wheat " * 30)
    whole = Encoder(tokenizer, "qwen").encode(messages)["input_ids"]
    file = write_chats(tmp_path / "chats.jsonl", messages)
    options = {"kind": "chat", "chat_template": "qwen", "max_length": 32, "too_long": "split"}
    dataset = tokenmill.build(file, folder, tmp_path / "out", **options)
    counts = dataset.manifest["records"]["counts"]
    assert counts["split"] == 1 and counts["cut_tokens"] > 0
    parts = [whole[begin : begin + 32] for begin in range(0, len(whole), 32)]
    rows = [dataset[row]["input_ids"].tolist() for row in range(len(dataset))]
    assert len(rows) > 2 and all(row in parts for row in rows)
    assert sum(map(len, rows)) + counts["cut_tokens"] == len(whole)
    encoder = Encoder(tokenizer, "qwen", max_length=32, too_long="split")
    with pytest.raises(ValueError, match="call encode_rows"):
        encoder.encode(messages)
    with pytest.raises(ValueError, match="a generation prompt does not go with"):
        encoder.encode_rows(messages, add_generation_prompt=True)


def test_whatever_changes_the_rows_changes_the_manifest(folder, define, tmp_path):
    file = write_chats(tmp_path / "chats.jsonl", TWO)

    def identity(fields, **options):
        options = {
            "kind": "chat",
            "chat_template": define({"base": "qwen", **fields}),
            "force": True,
            **options,
        }
        return json.dumps(
            tokenmill.build(file, folder, tmp_path / "out", **options).manifest["build"]["options"]
        )

    assert identity({}) == identity({"about": "the same"})
    changes = [
        {"swift_version": "3.0.0"},
        {"weigh": "ignore_empty_think"},
        {"template_variables": {"enable_thinking": 1}},
    ]
    assert len({identity({}), identity({"suffix": "x"}), *(identity({}, **one) for one in changes)}) == 5


def test_the_converter_says_what_to_install():
    done = subprocess.run([sys.executable, "-m", "tokenmill.swift", "gemma"], capture_output=True, text=True)
    assert done.returncode == 1 and "pip install ms-swift" in done.stderr


@pytest.mark.parametrize(
    ("name", "hint"),
    [("qwen3_vl", ""), ("qwen_vl", ""), ("llama4", ""), ("qwen2.5", "; did you mean qwen2_5?")],
)
def test_no_hint_leads_to_another_models_template(sample_tokenizer, name, hint):
    with pytest.raises(tokenmill.TokenizerError) as refusal:
        Encoder(sample_tokenizer, name)
    assert str(refusal.value).splitlines()[0].endswith("no known name" + hint)
