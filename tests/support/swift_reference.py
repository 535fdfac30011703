"""Encodes with the real ms-swift, in its own environment: swift_reference.py JOBS.json ROWS.json

A job is a template, a tokenizer's folder, tokenmill's options, and records or a file of them. Its result has,
for each record, a list of rows or the text of an error. The version is whichever `import swift` finds.
"""

import copy
import functools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", USE_HF="1", LOG_LEVEL="ERROR")

import swift

VERSION = swift.__version__
BASES = {"all": "default", "last": "last_round", "everything": "all"}
STRATEGIES = {"drop": "raise", "cut": "right", "cut-left": "left", "split": "split"}
RENAMED = {"swift_default": "default", "generation": "dummy"}
COLUMNS = ("input_ids", "labels", "loss_scale")


class NoMedia(dict):
    """Stands in for the media processors, which some templates call for a row of text too."""

    sampling_rate = 16_000

    def __call__(self, *_, **__):
        return self

    to = __call__

    def __missing__(self, _):
        return None


@functools.cache
def processor_of(folder):
    if VERSION == "4.5.2":
        # ms-swift wants a model's config beside the tokenizer, which that would change for transformers 5.
        with tempfile.TemporaryDirectory() as model:
            shutil.copytree(folder, model, dirs_exist_ok=True)
            Path(model, "config.json").write_text('{"model_type": "qwen2"}')
            processor = swift.get_processor(model, model_type="qwen2")
    else:
        # These versions' loaders need the transformers of their time; their templates do not.
        from transformers import AutoTokenizer

        processor = AutoTokenizer.from_pretrained(folder)
        processor.model_info = SimpleNamespace(config=None, task_type="causal_lm", max_model_len=None)
        processor.model_meta = SimpleNamespace(is_multimodal=False, is_reward=False)
    processor.feature_extractor = processor.image_processor = processor.tokenize_image = NoMedia()
    return processor


def current_encoder(name, processor, options):
    from swift.arguments.base_args.template_args import TemplateArguments
    from swift.template import TEMPLATE_MAPPING

    variables = dict(options.get("template_variables", {}))
    # The command line, which people train with, may add a rule to those that they name.
    arguments = SimpleNamespace(
        loss_scale="+".join([BASES[options.get("train", "all")], *options.get("weigh", [])]),
        template_meta=TEMPLATE_MAPPING[RENAMED.get(name, name)],
        disable_ignore_empty_think=variables.pop("disable_ignore_empty_think", False),
    )
    TemplateArguments._set_loss_scale(arguments)
    template = swift.get_template(
        processor,
        template_type=RENAMED.get(name, name),
        use_chat_template=name != "generation",
        max_length=options.get("max_length", 10**9),
        truncation_strategy=STRATEGIES[options.get("too_long", "drop")],
        loss_scale=arguments.loss_scale,
        is_binary_loss_scale=not options.get("loss_scale"),
        **variables,
    )
    if template._agent_template:
        # As after its first row with a call: until then it writes results in ChatML, whatever the template.
        template.agent_template.template_meta = template.template_meta
    if name == "emu3_chat":
        # Only that model's own tokenizer takes a list here.
        template.image_placeholder = template.image_placeholder[0]
    template.set_mode(
        "transformers" if options.get("prompt") else "rlhf" if options.get("pairs") else "train"
    )
    return template.encode


def encoder_of_version_3(name, processor, options):
    from swift.llm.template import get_template

    template = get_template(
        RENAMED.get(name, name),
        processor,
        use_chat_template=name != "generation",
        max_length=options.get("max_length"),
        truncation_strategy=STRATEGIES[options.get("too_long", "drop")],
        loss_scale=BASES[options.get("train", "all")],
    )
    template.set_mode("pt" if options.get("prompt") else "train")
    return template.encode


def encoder_of_version_2(name, processor, options):
    from swift.llm.utils.template import get_template

    name = {"generation": "default-generation"}.get(name) or RENAMED.get(name, name)
    template = get_template(name, processor, None, options.get("max_length"), "truncation_left")

    def encode(record):
        texts = [message["content"] for message in record["messages"]]
        system = texts.pop(0) if record["messages"][0]["role"] == "system" else None
        *history, (query, response) = map(list, zip(texts[::2], texts[1::2], strict=True))
        return template.encode({"system": system, "history": history, "query": query, "response": response})[
            0
        ]

    return encode


def results_of(job):
    make = {"4": current_encoder, "3": encoder_of_version_3, "2": encoder_of_version_2}[VERSION[0]]
    encode = make(job["template"], processor_of(job["folder"]), job["options"])
    records = job["records"]
    if isinstance(records, str):
        records = swift.load_dataset([records], strict=True, load_from_cache_file=False)[0]
    for record in records:
        try:
            rows = encode(copy.deepcopy(record))
        except Exception as error:
            yield f"{type(error).__name__}: {error}"
        else:
            yield [
                {name: row[name] for name in row if name.endswith(COLUMNS) and row[name] is not None}
                for row in (rows if isinstance(rows, list) else [rows])
            ]


if __name__ == "__main__":
    jobs = json.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_text(
        json.dumps({"version": VERSION, "rows": [[*results_of(job)] for job in jobs]})
    )
