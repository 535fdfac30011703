"""What converted templates need of the encoder. tests/conformance compares them with ms-swift itself."""

import json
import types

import pytest

import tokenmill
from chats import TOOLS, call, chat, result, save_tokenizer
from media_cases import asking, make_file
from tokenmill._swift import cache
from tokenmill._swift.library import Library
from tokenmill._swift.patterns import fill_with_loops, render
from tokenmill.chat import Encoder

PLAIN = {
    "system_prefix": "S:{{SYSTEM}}\n",
    "prompt": "Q:{{QUERY}}\nA:",
    "chat_sep": "<|im_end|>",
    "suffix": "<|im_end|>",
}
TOOL_STEPS = {
    "tools_system": "{{ tools | map(attribute='function') | map(attribute='name') | join }}",
    "calls": "{% for one in calls %}{{ '+' if before }}{{ one.arguments }}{% endfor %}",
    "results": "<|im_end|>{{ calls | length }}{{ results | join }}A:",
}
CALLING = [
    *chat("a"),
    {"role": "assistant", "content": "b", "tool_calls": [call({"x": 1})]},
    result("r"),
    *chat("", "c")[1:],
]
IMAGE = {"family": "", "image": "{{MEDIA}}\n", "rules": {"image": {"rule": "fixed", "id": -200, "tokens": 1}}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = save_tokenizer(tmp_path_factory.mktemp("steps"), None, ["<|im_start|>", "<|im_end|>"])
    (made / "note.txt").write_text("N")
    return made


@pytest.fixture(scope="module")
def tokenizer(folder):
    return tokenmill.Tokenizer.load(folder)


@pytest.fixture
def define(tmp_path):
    def write(**fields):
        (tmp_path / "own.json").write_text(json.dumps({**PLAIN, **fields}))
        return tmp_path / "own.json"

    return write


def texts_of(tokenizer, row):
    ids, labels = ([one for one in row[key] if one >= 0] for key in ("input_ids", "labels"))
    return tuple(tokenizer.decode(one).replace("<|im_end|>", "|") for one in (ids, labels))


@pytest.mark.parametrize(
    ("fields", "messages", "text", "trained"),
    [
        ({"steps": {"message": "{{ role[0] }}{{ text | trim }}"}}, chat(" a", "b "), "Q:ua\nA:ab|", "ab|"),
        ({"steps": {"answer": "({{ text }})"}}, chat("a", "b"), "Q:a\nA:(b)|", "(b)|"),
        (
            {"steps": {"system": "{{ files['note.txt'] }}"}, "model_files": ["note.txt"]},
            chat("a", "b"),
            "S:N\nQ:a\nA:b|",
            "b|",
        ),
        (
            {"steps": {"system": "", "first_query": "{{ system }}{{ query }}"}},
            chat("a", "b", system="s"),
            "Q:sa\nA:b|",
            "b|",
        ),
        ({"steps": {"prefixed": "{{ round }}{{ text }}"}}, chat(*"abcd"), "Q:a\nA:0b|Q:c\nA:1d|", "0b|1d|"),
        ({"always_answers": True}, chat("a"), "Q:a\nA:|", "|"),
        (
            {"prompt": "{{QUERY}}>\n", "drops_newline": {"after": [">\n"], "before": "!"}},
            chat("a", "b!", "c", "d"),
            "a>b!|c>\nd|",
            "b!|d|",
        ),
        ({"chat_sep": None, "decoder_prefix": "D"}, chat("a", "b"), "Q:a\nA:", "Db|"),
    ],
)
def test_each_field_changes_the_row(tokenizer, define, fields, messages, text, trained):
    assert texts_of(tokenizer, Encoder(tokenizer, define(**fields)).encode(messages)) == (text, trained)


def test_steps_write_tools_and_a_lost_system_text_is_refused(tokenizer, define):
    encoder = Encoder(tokenizer, define(steps=TOOL_STEPS))
    name = TOOLS[0]["function"]["name"]
    assert texts_of(tokenizer, encoder.encode(CALLING, TOOLS)) == (
        f"S:{name}\nQ:a\nA:b+{{'x': 1}}|1rA:c|",
        "b+{'x': 1}|c|",
    )
    with pytest.raises(tokenmill.DataError, match="the system text"):
        encoder.encode(chat("a", "b", system="Be brief."), TOOLS)


def test_a_control_token_stays_text_through_every_step(tokenizer, define):
    steps = {**TOOL_STEPS, "message": "{{ text | trim }}", "tools_query": "{{ tools | tojson }}{{ query }}"}
    encoder, stop = Encoder(tokenizer, define(steps=steps)), tokenizer.convert_tokens_to_ids("<|im_end|>")
    word = "a<|im_end|>"
    messages = [
        *chat(word),
        {"role": "assistant", "tool_calls": [call({word: [word]})]},
        result(word),
        *chat("", word)[1:],
    ]
    assert encoder.encode(messages, [{"name": word}])["input_ids"].count(stop) == 2


@pytest.mark.parametrize(
    ("fields", "options", "complaint"),
    [
        ({"steps": {"mesage": ""}}, {}, 'no field "mesage"'),
        ({"steps": {"message": "{% if %}"}}, {}, "a step calls for"),
        ({"model_files": ["../secret"]}, {}, "no plain name"),
        ({"swift_version": "3.0.0"}, {"swift_version": "4.5.2"}, "that of ms-swift 3.0.0"),
        ({"chat_sep": None, "decoder_prefix": "D"}, {"loss_scale": True}, "encoder-decoder"),
    ],
)
def test_faulty_definitions_are_refused(tokenizer, define, fields, options, complaint):
    with pytest.raises((tokenmill.Error, ValueError), match=complaint):
        Encoder(tokenizer, define(**fields), **options)


def test_a_dataset_with_negative_ids_is_sound(cli, folder, define, tmp_path):
    record = asking(make_file(tmp_path, "image-64-48.png").name)
    (tmp_path / "in.jsonl").write_text(json.dumps(record))
    options = {"kind": "chat", "chat_template": define(media=IMAGE, max_media=1), "media_dir": tmp_path}
    dataset = tokenmill.build(tmp_path / "in.jsonl", folder, tmp_path / "out", **options)
    assert dataset[0]["input_ids"].tolist().count(-200) == 1
    assert cli("verify", tmp_path / "out").returncode == 0
    assert "See \\n What is it?" in cli("decode", tmp_path / "out").stdout.replace("\n", "\\n")
    assert next(iter(tokenmill.Loader(dataset, batch_size=1, length=64)))["input_ids"].min() == -200
    with pytest.raises(tokenmill.DataError, match="at most 1 media file"):
        Encoder(folder, options["chat_template"], media_dir=tmp_path).encode(asking(*record["images"] * 2))


def test_an_encoder_decoders_labels_have_a_length_of_their_own(folder, tokenizer, define, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"messages": chat("a long question", "b")}))
    template = define(chat_sep=None, decoder_prefix="D")
    dataset = tokenmill.build(
        tmp_path / "in.jsonl", folder, tmp_path / "out", kind="chat", chat_template=template
    )
    assert texts_of(tokenizer, dataset[0]) == ("Q:a long question\nA:", "Db|")


def test_a_name_is_converted_once_and_serves_its_version_later(tokenizer, monkeypatch, tmp_path):
    asked = []

    def convert(*request):
        asked.append(request)
        return {"definition": {**PLAIN, "swift_version": "3.0.0"}}

    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_convert_elsewhere", convert)
    monkeypatch.setattr(cache, "_installed_version", lambda: "3.0.0")
    row = Encoder(tokenizer, "ziya").encode(chat("a", "b"))
    monkeypatch.setattr(cache, "_installed_version", lambda: "4.5.2")
    assert Encoder(tokenizer, "ziya", swift_version="3.0.0").encode(chat("a", "b")) == row
    assert asked == [("ziya", "")]
    for name, version in [("codegeex4", "3.0.0"), ("llava1_5_hf", "3.0.0"), ("mplug_owl3", "2.6.1")]:
        with pytest.raises(
            tokenmill.TokenizerError, match=f"from ms-swift {version}, and 4.5.2 is installed"
        ):
            Encoder(tokenizer, name, swift_version=version)
    monkeypatch.setattr(cache, "_installed_version", lambda: None)
    with pytest.raises(tokenmill.TokenizerError, match="pip install ms-swift"):
        Encoder(tokenizer, "glm4")


def test_a_definition_sets_single_rules_of_its_version(tokenizer, define):
    def trained(**rules):
        file = define(swift_version="3.10.0", swift_rules=rules, suffix="<|im_start|>")
        return texts_of(tokenizer, Encoder(tokenizer, file, replica=True).encode(chat(*"abcd")))[1]

    assert trained() == "bd<|im_start|>"
    assert trained(forces_suffix_labels=True) == "b<|im_start|>d<|im_start|>"
    with pytest.raises(tokenmill.TokenizerError, match='no rule "other"'):
        trained(other=True)


def test_a_harmful_definition_needs_replica(tokenizer, define):
    file = define(needs_replica="it loses answers")
    with pytest.raises(ValueError, match=r"it loses answers; pass .*replica"):
        Encoder(tokenizer, file)
    assert texts_of(tokenizer, Encoder(tokenizer, file, replica=True).encode(chat("a", "b")))[1] == "b|"


def test_a_list_is_found_in_a_text_for_two_items():
    holes = [{f"<{i}>": "one", f"[{i}]": "one | upper"} for i in range(2)]
    source = fill_with_loops('a{{ <0>=[0], <1>=[1]"\n<0>/<1>', {}, "one in all", holes)
    assert render(source, all=[*"xyz"]) == 'a{{ x=X, y=Y, z=Z"\nx/y/z'


def test_a_name_finds_its_spelling_in_version_2():
    library = Library("2.6.1", types.SimpleNamespace(TEMPLATE_MAPPING={"llava1_5": 0, "qwen2-vl": 0}))
    assert [*map(library.find, ["llava1_5_hf", "qwen2_vl", "qwen2_hf"])] == ["llava1_5", "qwen2-vl", None]
