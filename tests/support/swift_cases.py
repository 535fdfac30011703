"""Seeded jobs for named templates, and the means to put them to both ms-swift and tokenmill."""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, processors

import tokenmill
from chats import TOOLS, TRIPS, call, save_tokenizer
from tokenmill.chat import Encoder

EXPECTED = Path(__file__).with_name("swift_expected.json")
CURRENT = "4.5.2"
# With what each needs in place of the current version's packages.
EARLIER = {"3.10.0": [], "3.0.0": [], "2.6.1": ["peft==0.12.0"]}

BUILT_IN = [
    *("chatml", "qwen", "qwen2_5", "qwen3", "qwen3_thinking", "qwen3_nothinking", "llama", "llama3"),
    *("swift_default", "generation", "qwen2_vl", "qwen2_5_vl", "qwen2_audio", "llava1_5_hf"),
    *("minicpmv2_6", "mplug_owl3", "emu3_chat"),
]
MARKERS = [
    *("<|im_start|>", "<|im_end|>", "<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>"),
    *("<|eot_id|>", "<_user>", "<_bot>", "<unk>"),
]
WORDS = [
    *TRIPS,
    *(
        "the",
        " mill",
        " grinds",
        " wheat.",
        "<|endoftext|>",
        "<|eot_id|>",
        "</tool_call>",
        "<image>",
        "<bbox>",
    ),
    *("Action:", "Action Input:", "Action: f\nAction Input: {}", "Observation:", "Thought:", "Final Answer:"),
    *("Next:", "✿FUNCTION✿:", "✿RESULT✿:", "<think></think>", "</mm:think>", "<|channel>thought\n<channel|>"),
]
RULES = ["hermes", "react", "qwen", "alpha_umi", "ignore_empty_think", "ignore_think_prefix"]


def stand_in(folder, frame="<s> $A"):
    """The sample tokenizer, with the built-in templates' markers, and ids of its own around a text."""
    save_tokenizer(folder, None, MARKERS)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    ids = [(token, tokenizer.token_to_id(token)) for token in ("<s>", "</s>")]
    tokenizer.post_processor = processors.TemplateProcessing(single=frame, special_tokens=ids)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = json.loads((folder / "tokenizer_config.json").read_bytes())
    config["unk_token"] = "<unk>"
    config["extra_special_tokens"] = {"user_token": "<_user>", "bot_token": "<_bot>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def some_text(rng):
    return "".join(rng.choices(WORDS, k=rng.choice([0, 1, 2, 3, 5, 8])))


def plain_record(rng):
    roles = (["system"] if rng.random() < 0.4 else []) + ["user", "assistant"] * rng.randint(1, 3)
    # The earliest versions take a message that is just a tag for a medium, even where there is none.
    texts = [re.sub("^<(image|bbox)>$", r"\g<0>.", some_text(rng)) for _ in roles]
    return {"messages": [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]}


def any_record(rng, tools=True, weights=(0, 1)):
    """Roles come in any order, so that some records are faulty."""
    follows = {
        "system": {"user": 20, "assistant": 1, "tool": 0.3},
        "user": {"assistant": 12, "user": 1, "tool_call": 2, "calling": 2, "tool": 1},
        "assistant": {"user": 12, "assistant": 2, "tool_call": 2, "tool": 2},
        "tool_call": {"tool": 12, "tool_call": 4, "calling": 1, "assistant": 1, "user": 1},
        "tool": {"assistant": 12, "tool": 3, "tool_call": 2, "calling": 2, "user": 0.3},
    }
    messages = [{"role": "system", "content": some_text(rng)}] if rng.random() < 0.4 else []
    role, turns = "system", rng.randint(1, 8)
    while turns > 0 or (role != "assistant" and rng.random() < 0.9):
        choices = {key: odds for key, odds in follows[role].items() if tools or key in ("user", "assistant")}
        role, turns = rng.choices(list(choices), list(choices.values()))[0], turns - 1
        message = {"role": role, "content": some_text(rng)}
        arguments = {"city": some_text(rng), **rng.choice([{}, {"days": [1, 2.5, None, True]}])}
        arguments = rng.choice([arguments, json.dumps(arguments)])
        if role == "calling":
            calls = [call(arguments, number) for number in range(rng.randint(1, 2))]
            message.update(role="assistant", tool_calls=calls)
            role = "tool_call"
        elif role == "tool_call":
            message["content"] = json.dumps({"name": "f", rng.choice(["arguments", "parameters"]): arguments})
        elif role == "tool" and rng.random() < 0.2:
            message["content"] = {"degrees": 21.5, "sky": "晴"}
        if role in ("assistant", "tool_call"):
            message.update({"loss": rng.random() < 0.5} if rng.random() < 0.15 else {})
            message.update({"loss_scale": rng.choice(weights)} if rng.random() < 0.15 else {})
        messages.append(message)
    record = {"messages": messages}
    # A leading answer would get Llama 3's description of the tools, which docs/departures.md lists.
    if tools and rng.random() < 0.5 and messages[messages[0]["role"] == "system"]["role"] == "user":
        record["tools"] = rng.choice([TOOLS, json.dumps(TOOLS * 2), [TOOLS[0]["function"]]])
    if rng.random() < 0.15:
        record["chat_template_kwargs"] = {
            rng.choice(["enable_thinking", "preserve_thinking"]): rng.random() < 0.5
        }
    return record


def any_options(rng):
    options = {"train": rng.choice(["all", "all", "last", "everything"])}
    if rng.random() < 0.6:
        options.update(loss_scale=True, weigh=rng.sample(RULES, rng.randrange(3)))
    if rng.random() < 0.25:
        options.update(
            max_length=rng.choice([30, 90]), too_long=rng.choice(["drop", "cut", "cut-left", "split"])
        )
    elif rng.random() < 0.2:
        options = {"prompt": True}
    variables = {
        "enable_thinking": rng.random() < 0.5,
        "preserve_thinking": rng.random() < 0.5,
        "add_non_thinking_prefix": False,
        "disable_ignore_empty_think": True,
        "response_prefix": "Well,",
    }
    return {
        **options,
        "template_variables": {key: one for key, one in variables.items() if rng.random() < 0.15},
    }


def job_of(template, folder, options, records):
    return {"template": template, "folder": str(folder), "options": options, "records": records}


def random_jobs(template, folder, count, size, style=None):
    """`style` is the template's own for tools. The first job has no option."""
    rng = random.Random(f"{template} {Path(folder).name}")
    for number in range(count):
        options = any_options(rng) if number else {}
        tools = style in ("hermes", "llama3")
        if number and style != "none" and rng.random() < 0.3:
            options["template_variables"]["agent_template"] = rng.choice(["hermes", "llama3"])
            tools = True
        weights = (0, 0.25, 1, 3) if options.get("loss_scale") else (0, 1)
        yield job_of(template, folder, options, [any_record(rng, tools, weights) for _ in range(size)])


def built_in_jobs(folder, count, size, names=BUILT_IN):
    for name in names:
        has_hermes = name.startswith(("qwen", "minicpm"))
        style = "hermes" if has_hermes else {"llama3": "llama3", "generation": "none"}.get(name)
        yield from random_jobs(name, folder, count, size, style)


def earlier_jobs(version, folder, size):
    rng = random.Random(version)
    names = ["chatml", "qwen", "qwen2_5", "llama", "llama3", "swift_default", "generation"]
    choices = [{}, {"max_length": 40, "too_long": "cut-left"}]
    choices += [{"train": "last"}, {"train": "everything"}] if version != "2.6.1" else []
    for name in names + (["qwen3", "qwen3_thinking"] if version == "3.10.0" else []):
        for options in choices:
            records = [plain_record(rng) for _ in range(size)]
            if version == "3.10.0":
                records[::2] = [as_known_to_3_10(any_record(rng, "qwen" in name)) for _ in records[::2]]
            if name == "generation":
                records = [{"messages": plain_record(rng)["messages"][-2:]} for _ in records]
            yield job_of(name, folder, {"swift_version": version, **options}, records)


def as_known_to_3_10(record):
    return {**record, "messages": [message for message in record["messages"] if "tool_calls" not in message]}


def kept_jobs(version, folder):
    """Those whose results scripts/make_swift_digests.py keeps."""
    opened = stand_in(folder / "opened")
    framed = stand_in(folder / "framed", "<s> $A </s>")
    if version != CURRENT:
        return [*earlier_jobs(version, opened, 6)]
    return [
        *built_in_jobs(opened, 6, 8),
        *built_in_jobs(framed, 3, 8, ["chatml", "swift_default", "generation"]),
    ]


def ask_swift(python, jobs, version=CURRENT):
    """An earlier version is installed into a folder of its own, in front of the current one."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if version != CURRENT:
            install = ["install", "-q", "--no-deps", "--no-compile", "--target", folder / "packages"]
            pins = [f"ms-swift=={version}", *EARLIER[version]]
            subprocess.run([sys.executable, "-m", "pip", *install, *pins], check=True, capture_output=True)
        (folder / "jobs").write_text(json.dumps(jobs))
        caches = dict.fromkeys(["HF_HOME", "MODELSCOPE_CACHE"], str(folder / "cache"))
        done = subprocess.run(
            [python, Path(__file__).with_name("swift_reference.py"), folder / "jobs", folder / "rows"],
            env={**os.environ, **caches, "PYTHONPATH": str(folder / "packages")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        reply = json.loads((folder / "rows").read_bytes())
    assert reply["version"] == version
    return [[as_kept(job, rows) for rows in result] for job, result in zip(jobs, reply["rows"], strict=True)]


def as_kept(job, rows):
    """What tokenmill is to keep of ms-swift's result: no error, and no row with nothing to train."""
    if isinstance(rows, str):
        return []
    if job["options"].get("prompt"):
        return rows
    trained = [row for row in rows if all(set(row[key]) != {-100} for key in row if key.endswith("labels"))]
    return [row for row in trained if all(row.values())]


def ask_tokenmill(job, tokenizer=None, template=None):
    options = dict(job["options"])
    is_prompt = options.pop("prompt", False)
    encoder = Encoder(tokenizer or job["folder"], template or job["template"], **{"replica": True, **options})
    for record in job["records"]:
        try:
            rows = encoder.encode_rows(record, add_generation_prompt=is_prompt)
        except tokenmill.DataError:
            rows = []
        for row in rows:
            assert all(row.pop(key) == [] for key in list(row) if key.endswith("media"))
        yield [{"input_ids": row["input_ids"]} if is_prompt else dict(row) for row in rows]


def digest_of(rows):
    """Empty for a record that gives no row."""
    columns = [np.array([len(row[key]), *row[key]], "<f4").tobytes() for row in rows for key in sorted(row)]
    return f"{zlib.crc32(b''.join(columns)):08x}" if rows else ""
