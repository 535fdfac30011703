"""Compares every template of the ms-swift that `import swift` finds. swift_table.py runs it.

It runs beside ms-swift, with torchvision. Each template is converted, and then meets seeded records of each
kind under two stand-in tokenizers. ms-swift's whole `encode` gives the expected rows.
"""

import copy
import functools
import inspect
import json
import os
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import decord
import tokenizers
import torch
import transformers

import swift_reference
import tokenmill
from chats import chat
from media_cases import make_files
from swift_cases import WORDS, any_options, any_record, as_kept, plain_record
from swift_models import Model, Processor, find_model, lend_libraries
from swift_records import media_records, own_records, tool_record, with_loss
from tokenmill._swift.convert import convert
from tokenmill._swift.library import Refusal, load_library
from tokenmill._swift.probe import model_stub, with_stubs
from tokenmill.chat import Encoder

LIBRARY = load_library()
VERSION = LIBRARY.version
IS_LATER_3 = VERSION.startswith("3") and VERSION != "3.0.0"
LATER_3_OPTIONS = [{"max_length": 20, "too_long": cut} for cut in ("cut", "cut-left")] + [{"prompt": True}]
MARKER = re.compile(r"<[^<>\s{}'\"]{1,40}>|\[/?[A-Za-z_]{3,20}\]")
ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}


@functools.cache
def trained(kind):
    """One is like Qwen's. The other is like Llama 2's, with a BOS and a space before each encoded piece."""
    one = tokenizers.Tokenizer(tokenizers.models.BPE(byte_fallback=kind == "pieces"))
    if kind == "bytes":
        one.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        one.decoder = tokenizers.decoders.ByteLevel()
    else:
        one.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
        one.decoder = tokenizers.decoders.Metaspace(prepend_scheme="first", split=False)
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet() if kind == "bytes" else []
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=420, initial_alphabet=alphabet, show_progress=False)
    one.train_from_iterator([*WORDS, *["a", "\n\n", " User", "assistant\n", ": "] * 20], trainer)
    return one.to_str()


def make_tokenizer(kind, markers, model, fixed, size):
    fields = json.loads(trained(kind))
    pieces = sorted(fields["model"]["vocab"], key=fields["model"]["vocab"].get)
    pieces += [f"<0x{byte:02X}>" for byte in range(256)] if kind == "pieces" else []
    named = {"user_token": "<_user>", "bot_token": "<_bot>", **model.roles}
    special = sorted({*markers, *ROLES.values(), *named.values(), *model.ids, *model.tokens.split()})
    pieces = [one for one in dict.fromkeys(pieces + special) if one not in fixed]
    pieces += [f"#{i}" for i in range(len(pieces), max([size, *fixed.values()]))]
    for token, place in fixed.items():
        pieces.insert(place, token)
    fields["model"]["vocab"] = {one: i for i, one in enumerate(pieces)}
    inner = tokenizers.Tokenizer.from_str(json.dumps(fields))
    inner.add_special_tokens(special)
    if kind == "pieces":
        bos = [("<s>", inner.token_to_id("<s>"))]
        inner.post_processor = tokenizers.processors.TemplateProcessing(single="<s> $A", special_tokens=bos)
    roles = {**ROLES, **{key: named.pop(key) for key in ROLES if key in named}}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, extra_special_tokens=named, **roles)


class Pair:
    """One template on both sides, under one tokenizer."""

    def __init__(self, name, fields, model, kind, folder):
        sources = [inspect.getsource(one) for one in LIBRARY.own_classes(name)]
        frame = [fields.get(key) for key in ("prefix", "system_prefix", "prompt", "chat_sep", "suffix")]
        markers = MARKER.findall(str([sources, frame]).replace("\\n", " "))
        # A class that names a token's id is told the stand-in's. An id that its code spells is kept.
        cls = LIBRARY.template_class(name)
        tokens = {place: token for token, place in model.ids.items()}
        named = {
            key: tokens[one] for key in dir(cls) if type(one := getattr(cls, key)) is int and one in tokens
        }
        fixed = {token: place for token, place in model.ids.items() if token not in named.values()}
        size = max(map(int, re.findall(r"\[(\d+)\]", str(frame))), default=0) + 1
        tokenizer = make_tokenizer(kind, markers, model, fixed, size)
        self.ids = {key: tokenizer.convert_tokens_to_ids(token) for key, token in named.items()}
        self.name, self.folder = name, folder / f"{name}-{kind}"
        self.parts = model.build(tokenizer)
        (self.parts.get("inner") or tokenizer).save_pretrained(self.folder)
        if "config_file" in self.parts:
            (self.folder / "config.json").write_text(json.dumps(self.parts["config_file"]))
        (self.folder / "SYSTEM_PROMPT.txt").write_text("It is {today}, the day after {yesterday}.")
        (self.folder / "definition.json").write_text(json.dumps(fields))
        self.processor = Processor(tokenizer, self.folder, bool(model.media), **self.parts)
        self.tokenizer = tokenmill.Tokenizer.load(self.folder)

    def their_encoder(self, options):
        if VERSION.startswith("2"):
            return functools.partial(
                LIBRARY.encode, with_stubs(LIBRARY.make, self.name, self.processor, model_stub())
            )
        make = (
            swift_reference.current_encoder
            if VERSION.startswith("4")
            else swift_reference.encoder_of_version_3
        )
        with LIBRARY.own_placeholders(self.name) as placeholders:
            encode = with_stubs(make, self.name, self.processor, options)
        encode.__self__.placeholder_tokens = placeholders
        encode.__self__.model = self.parts.get("model") or model_stub()
        vars(encode.__self__).update(self.parts.get("own", {}), **self.ids)
        return encode

    def compare(self, options, records, tally):
        """Counts the equal rows by kind. Returns the first record that ms-swift takes and that differs."""
        own_options = {key: one for key, one in options.items() if key != "prompt"}
        own = Encoder(self.tokenizer, self.folder / "definition.json", replica=True, **own_options)
        theirs = self.their_encoder(options)
        for kind, record in records:
            # Some templates change what its frames are, for all.
            decord.bridge.set_bridge("native")
            try:
                rows = with_stubs(lambda: theirs(copy.deepcopy(record)))  # noqa: B023
            except Exception as error:
                tally.failures.setdefault(kind, f"{type(error).__name__}: {error}"[:200])
                continue
            # Version 2 hands some models their ids as a tensor, beside the pixels.
            if "_data" in rows and "input_ids" not in rows:
                rows["input_ids"] = torch.as_tensor(rows["_data"]["input_ids"]).flatten().tolist()
            columns = ["input_ids", *([] if options.get("prompt") else ["labels", "loss_scale"])]
            rows = [
                {key: row[key] for key in columns if row.get(key) is not None}
                for row in (rows if isinstance(rows, list) else [rows])
            ]
            if not (expected := as_kept({"options": options}, rows)):
                continue
            try:
                found = own.encode_rows(record, add_generation_prompt=options.get("prompt", False))
                found = [{key: row[key] for key in expected[0]} for row in found]
            except tokenmill.Error as error:
                found = str(error)
            if found != expected:
                tally.differences.setdefault(kind, [options, record, self.describe(found, expected)])
            tally.equal[kind] += found == expected

    def describe(self, found, expected):
        if isinstance(found, str) or len(found) != len(expected):
            return str(found)[:300]
        ours, theirs = next(both for both in zip(found, expected, strict=True) if both[0] != both[1])
        key = next(key for key in theirs if ours[key] != theirs[key])
        at = next(
            i
            for i, (one, other) in enumerate(zip([*ours[key], None], [*theirs[key], ()], strict=False))
            if one != other
        )
        near = slice(max(at - 3, 0), at + 6)
        spelled = [
            [
                self.processor.tokenizer.convert_ids_to_tokens(i) if i >= 0 else i
                for i in row["input_ids"][near]
            ]
            for row in (ours, theirs)
        ]
        return (
            f"{key}[{at}]: ours {spelled[0]} of {len(ours[key])}, theirs {spelled[1]} of {len(theirs[key])}"
        )


class Tally:
    def __init__(self):
        self.equal, self.differences, self.failures = Counter(), {}, {}


def kind_of(record):
    roles = [message["role"] for message in record["messages"]]
    if "tools" in record or "tool" in roles or "tool_call" in roles or "tool_calls" in str(record):
        return "tools"
    return "turns" if roles.count("assistant") > 1 else "system" if roles[0] == "system" else "text"


def text_jobs(name, fields, rng):
    """The first has no option. Records that docs/departures.md lists are left out."""
    is_current, has_tools = (
        VERSION.startswith("4"),
        "agent_template" in fields or "tools_system" in fields.get("steps", {}),
    )
    for number in range(4 + len(LATER_3_OPTIONS) * IS_LATER_3):
        options = {}
        if number >= 4:
            options = dict(LATER_3_OPTIONS[number - 4])
        elif number and is_current:
            options = any_options(rng)
        elif number and not VERSION.startswith("2"):
            options = {"train": ["all", "last", "everything"][number % 3]}
        if "decoder_prefix" in fields:
            options = {}
        records = [plain_record(rng) for _ in range(4)] + [tool_record(rng, VERSION) for _ in range(3)]
        records += [any_record(rng, has_tools) for _ in range(6)] if is_current else []
        if IS_LATER_3:
            records += [with_loss(rng, plain_record(rng)) for _ in range(2)]
            if options.get("prompt"):
                if "raise_exception" in fields.get("steps", {}).get("response_prefix", ""):
                    continue
                records = [{**one, "messages": one["messages"][:-1]} for one in records]
        if number == 0:
            records += [{"messages": chat("Who?", "He.")}, *own_records(rng)]
        if "{{SYSTEM}}" in str(fields["prompt"]):
            # Without a system text, ms-swift 3.10 writes the slot's name into the row.
            if number or IS_LATER_3:
                records = [one for one in records if one["messages"][0]["role"] == "system"]
            options.update({"template_variables": {"default_system": "Be brief."}} if is_current else {})
        if "first_query" in fields.get("steps", {}):
            records = [
                one
                for one in records
                if next(m["role"] for m in one["messages"] if m["role"] != "system") == "user"
            ]
        if "media" in fields and "max_length" in options:
            records = [json.loads(json.dumps(one).replace("<image>", "")) for one in records]
        if "decoder_prefix" in fields:
            records = [one for one in records if "'loss" not in str(one)]
        if "always_answers" in fields:
            records = [one for one in records if one["messages"][-1]["role"] == "assistant"] + [
                {"messages": chat("Who?")}
            ]
        yield options, [(kind_of(record), record) for record in records]


def survey(name, folder):
    try:
        fields = convert(LIBRARY, name)
    except Refusal as refusal:
        return {"left": str(refusal)}
    model = find_model(VERSION, name, LIBRARY.own_classes(name)) if "media" in fields else None
    tally, rng = Tally(), random.Random(name)
    for kind in ("bytes", "pieces"):
        pair = Pair(name, fields, model or Model(""), kind, folder)
        for options, records in text_jobs(name, fields, rng):
            pair.compare(options, records, tally)
        # Most classes split what a processor gives at the id of a lone newline, which "pieces" lacks.
        if model and (
            kind == "bytes" or name.startswith(("llava", "cog", "yi_", "xcomposer", "internvl_phi3"))
        ):
            records = [*media_records(rng, model, fields, kind == "bytes")]
            make_files(folder, [record for _, record in records])
            pair.compare({}, records, tally)
            if model.sibling:
                Pair(name, fields, model.sibling, kind, folder / "sibling").compare({}, records, tally)
    media = model.media.split() if model else ["media"] * ("media" in fields)
    unchecked = {
        kind: tally.failures.get(kind, "it was not compared") for kind in media if not tally.equal[kind]
    }
    return {
        "remarks": [one.replace("It takes", "it takes") for one in fields["about"].split(". ")[1:]],
        "equal": dict(+tally.equal),
        "faults": {**unchecked, **tally.differences} if +tally.equal else {"all": tally.failures},
        "counted_by": model.how if model else "",
    }


def main(result, *names):
    lend_libraries()
    result, results = Path(result).absolute(), {}
    with tempfile.TemporaryDirectory() as place:
        os.chdir(place)
        for name in filter(LIBRARY.find, names or LIBRARY.names()):
            results[name] = survey(name, Path(place))
    result.write_text(json.dumps(results))
