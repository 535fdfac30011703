"""In Python, errors name keyword arguments and not the command's flags."""

import inspect
import re

import pytest

import tokenmill
from building import TOKENIZER
from tokenmill._chat.options import ChatOptions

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
        ({"text": "a"}, {"field": "‹--force›"}, '--force›"'),
    ],
)
def test_a_flag_becomes_its_argument_but_users_text_stays(build, record, options, words):
    with pytest.raises((tokenmill.Error, ValueError), match=re.escape(words)):
        build(iter([record]), **options)


def optional_arguments(function):
    """But for switches, which take any value's truth."""
    parameters = inspect.signature(function).parameters.values()
    kinds = {one.name: one.annotation for one in parameters if one.default is not one.empty}
    if any("ChatOptions" in str(one.annotation) for one in parameters):
        kinds |= ChatOptions.__annotations__
    switches = ("bool", "bool | None", "bool | Literal['blocks']", bool, bool | None)
    return [name for name, kind in kinds.items() if kind not in switches]


CALLS = {
    tokenmill.build: lambda dataset: {"inputs": iter(["a"]), "tokenizer": dataset.tokenizer},
    tokenmill.Loader: lambda dataset: {"data": dataset},
    tokenmill.Tokenizer.load: lambda dataset: {"name": TOKENIZER},
    tokenmill.Dataset.decode: lambda dataset: {"self": dataset, "row": 0},
    tokenmill.Dataset.inspect: lambda dataset: {"self": dataset},
    tokenmill.diff: lambda dataset: {"a": dataset, "b": dataset},
    tokenmill.chat.Encoder: lambda dataset: {"tokenizer": dataset.tokenizer},
    tokenmill.prompts.pair: lambda dataset: {"clean": dataset, "other": dataset},
    tokenmill.calibration.get_loaders: lambda dataset: {"name": "ptb", "model": TOKENIZER, "format": "numpy"},
    tokenmill.calibration.get_samples: lambda dataset: {"inputs": dataset, "format": "numpy"},
}


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__qualname__)
def test_a_value_of_the_wrong_type_is_refused_by_its_arguments_name(build, function):
    dataset = build(iter(["some text"]))
    for name in optional_arguments(function):
        with pytest.raises((TypeError, ValueError)) as caught:
            function(**{**CALLS[function](dataset), name: object()})
        assert str(caught.value).removeprefix("a ").replace("media hook", "media_hook").startswith(name)


@pytest.mark.parametrize(
    "option",
    [
        {"bad_records": "drop"},
        {"too_long": "skip"},
        {"validation_seed": -1},
        {"memory": "much"},
        {"shard": "one/two"},
        {"shard": (2, 2)},
        {"max_length": 0},
        {"task_style": 2},
        {"threads": 1025},
    ],
    ids=str,
)
def test_a_wrong_value_is_refused_by_its_arguments_name(build, option):
    with pytest.raises(ValueError, match=f"^{min(option)}"):
        build(iter(["a"]), **option)


def test_a_switch_takes_any_values_truth(build):
    dataset = build(iter(["", "a", "b", "c"]), keep_empty=1)
    (batch,) = tokenmill.Loader(dataset, layout="padded", shuffle=0, drop_last=0)
    assert batch["input_ids"][:, 0].tolist() == [row["input_ids"][0] for row in dataset]
    assert len(dataset) == 4


def test_an_encoder_has_one_name_for_its_template():
    with pytest.raises(tokenmill.TokenizerError, match=" with template="):
        tokenmill.chat.Encoder(TOKENIZER)
    with pytest.raises(TypeError, match="chat_template"):
        tokenmill.chat.Encoder(TOKENIZER, chat_template="qwen")


@pytest.mark.parametrize(("cls", "way"), [(tokenmill.Dataset, "open"), (tokenmill.Tokenizer, "load")])
def test_a_private_constructor_names_the_public_way(cls, way):
    with pytest.raises(TypeError, match=rf"\.{way}\("):
        cls("some/path")


def test_a_tokenizer_may_be_named_wherever_one_is_taken(build):
    dataset = build(iter(["some text"]))
    assert dataset.decode(0, tokenizer=TOKENIZER) == "some text"
    assert dataset.inspect(tokenizer=TOKENIZER)["tokens"] == dataset.tokens


def test_the_libraries_name_flags_only_in_references_and_each_is_a_flag(cli, repository):
    known = set(re.findall(r"--[\w-]+", cli("completion", "bash").stdout))
    sources = [
        file for file in (repository / "src").rglob("*.[ch]*") if file.parent.name not in ("cli", "report")
    ]
    lines = [line for file in sources if file.name != "tables.cpp" for line in file.read_text().splitlines()]
    # A command in backticks is for the shell, whoever reads the message.
    texts = re.sub("`.*?`", "", "\n".join(line for line in lines if not line.lstrip().startswith("//")))
    # Exports print the flags of other trainers.
    bare = re.findall(r'"[^"\n]* --[a-z][^"\n]*"', texts)
    assert [text for text in bare if not re.search(r"--(dataset|input_bin|input_val_bin)\b", text)] == []
    assert set(re.findall(r"‹(--[\w-]+)", texts)) <= known
    assert (
        "‹"
        not in cli("build", repository / "README.md", "-t", TOKENIZER, "-o", "x", "--strict", status=2).stderr
    )
