"""Each option of a build is one row of a table, and everything else agrees with that row."""

import inspect
import json

import pytest

import tokenmill
from building import TOKENIZER, write
from tokenmill import _core
from tokenmill._chat.options import ChatOptions

DEFAULTS = json.loads(_core.option_defaults())
TEMPLATE = "{% for m in messages %}<{{ m.role }}>{{ m.content }}{{ eos_token }}{% endfor %}"

# The options that a build starts from, and another value for each of some options.
CHANGES = [
    (
        {},
        {
            "kind": "protein",
            "field": ["text", "other"],
            "keep": "other",
            "input_format": "json",
            "encoding": "latin1",
            "separator": ",",
            "csv_header_line": 2,
            "skip_initial_space": False,
            "input_tokenizer": TOKENIZER,
            "eod": False,
            "keep_empty": True,
            "split_special_tokens": True,
            "max_length": 99,
            "dtype": "int32",
            "validation_share": 0.5,
            "bad_records": "skip",
            "max_bad_share": 1,
            "replace_invalid": True,
            "max_record_size": "1M",
            "shard": (0, 1),
        },
    ),
    ({"validation_share": 0.5}, {"validation_seed": 1, "validation_draw": "ms-swift"}),
    ({"bad_records": "skip"}, {"memory": "9G"}),
    (
        {"kind": "chat", "chat_template": TEMPLATE, "max_length": 99},
        {
            "chat_template": TEMPLATE + " ",
            "template_variables": {"a": 1},
            "train": "last",
            "row_per_answer": True,
            "pairs": True,
            "unpaired": True,
            "accept_loss": "tools",
            "replica": True,
            "loss_scale": True,
            "too_long": "cut",
            "end_of_turn": "a",
            "rename": {"absent": ""},
            "parse_arguments": True,
            "model_name": "a",
            "model_author": "a",
            "media": "qwen2_vl",
            "media_dir": "/",
        },
    ),
    (
        {"kind": "chat", "chat_template": "qwen2_vl", "loss_scale": True},
        {"weigh": "hermes", "swift_version": "3.10.0", "media_settings": {"fps": 1}, "media_hook": len},
    ),
    (
        {"kind": "prompt"},
        {
            "prompt": "{other}",
            "prompt_pair": "{other}",
            "task": "glue/sst2",
            "label_field": "label",
            "label_names": "a,b",
            "max_chars": 9,
        },
    ),
    ({"kind": "prompt", "prompt": "{text} [T] [P]"}, {"task_token_order": "KTPY", "prefix_space": False}),
    ({"kind": "prompt", "task": "superglue/wic"}, {"task_style": 1, "wic_question": "{word}?"}),
    ({"kind": "prompt", "task": "superglue/record"}, {"first_entity": True}),
    ({"kind": "protein"}, {"strict": True, "keep_case": True, "remove": "gaps"}),
]


def key_of(build, **options):
    """That of a shard with no record, which any options can make."""
    source = write(build.folder / "in.jsonl", "")
    shard = options.pop("shard", (1, 2))
    return build(source, shard=shard, force=True, **options).manifest["build"]["key"]


def test_each_option_is_known_to_change_the_rows_or_not():
    assert {name for _, changes in CHANGES for name in changes} | {"threads", "force", "append"} == set(
        DEFAULTS
    )


@pytest.mark.parametrize(("start", "changes"), CHANGES)
def test_an_option_that_may_change_the_rows_changes_the_key(build, start, changes):
    keys = {name: key_of(build, **{**start, name: value}) for name, value in changes.items()}
    assert [name for name, key in keys.items() if key == key_of(build, **start)] == []
    assert key_of(build, threads=3, **start) == key_of(build, **start)


def test_pythons_signature_has_each_option_with_its_default(build):
    parameters = inspect.signature(tokenmill.build).parameters
    named = {name: one.default for name, one in parameters.items() if one.kind == one.KEYWORD_ONLY}
    assert {*named, *ChatOptions.__annotations__} - {"progress"} == set(DEFAULTS)
    # None and an empty tuple stand for the table's default.
    stated = {name: value for name, value in named.items() if value not in (None, ()) and name in DEFAULTS}
    assert stated == {name: DEFAULTS[name] for name in stated}


def test_the_help_adds_the_flags_of_the_kind_that_is_named(cli):
    common, chat = cli("build", "-h").stdout, cli("build", "--as", "chat", "-h").stdout
    assert "--keep-empty" in common and "--keep-empty" in chat
    assert "--row-per-answer" in chat and "--row-per-answer" not in common and "--task" not in chat
