"""Media rows against the running processors and ms-swift, with real tokenizers and real and random files."""

import json
import os
import shutil
from pathlib import Path

import pytest
from transformers import AutoTokenizer

import tokenmill
from media_cases import MODELS, add_processor, as_reference, ask_references, jobs, make_files, summary
from tokenmill.chat import Encoder

RANDOM = jobs(count=30, seed=1)
DEMOS = {
    "mllm_demo": ["qwen2_vl", "qwen2_5_vl", "llava1_5_hf"],
    "mllm_video_demo": ["qwen2_5_vl"],
    "mllm_audio_demo": ["qwen2_audio"],
}


@pytest.fixture(scope="module")
def folders(tokenizer_folder, tmp_path_factory):
    found = {}
    for model, (_, tokens, _) in MODELS.items():
        tokenizer = AutoTokenizer.from_pretrained(
            tokenizer_folder("llama2" if "llava" in model else "qwen2.5")
        )
        tokenizer.add_tokens(tokens, special_tokens=True)
        tokenizer.chat_template = None
        folder = found[model] = tmp_path_factory.mktemp(model)
        tokenizer.save_pretrained(folder)
        # transformers 4, which ms-swift runs on, cannot read this key as version 5 writes it.
        config = json.loads((folder / "tokenizer_config.json").read_bytes())
        config["additional_special_tokens"] = config.pop("extra_special_tokens", [])
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
        add_processor(folder, model)
    return found


@pytest.fixture(scope="module")
def media(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    shutil.copytree(data / "chat/llama-factory/mllm_demo_data", folder / "mllm_demo_data")
    make_files(folder, RANDOM)
    return folder


@pytest.fixture(scope="module")
def all_jobs(data):
    found = dict(RANDOM)
    for demo, models in DEMOS.items():
        records = json.loads((data / f"chat/llama-factory/{demo}.json").read_bytes())
        # Every frame of a real video would take the processor minutes.
        limits = {
            "min_pixels": 3136,
            "max_pixels": 10**6,
            "video_min_pixels": 3136,
            "video_max_pixels": 10**6,
        }
        sampling = {"media_settings": limits | {"fps": 1, "min_frames": 4, "max_frames": 768}}
        for model in models:
            found[f"own {model} {demo}"] = (model, None, sampling if "video" in demo else {}, records)
            found[f"named {model} {demo}"] = (model, model, {}, records)
    return found


@pytest.fixture(scope="module")
def expected(all_jobs, folders, media, repository, swift_python):
    media_python = Path(os.environ.get("MEDIA_PYTHON", repository / ".venv-media/bin/python"))
    return ask_references(all_jobs, folders, media, media_python, swift_python)


def test_rows_equal_the_references(all_jobs, folders, media, expected):
    tokenizers = {model: tokenmill.Tokenizer.load(folder) for model, folder in folders.items()}
    differing, encoded = [], 0
    for name, (model, template, options, records) in all_jobs.items():
        encoder = Encoder(tokenizers[model], template, media_dir=media, replica=True, **options)
        for record, theirs in zip(records, expected[name], strict=True):
            ours = as_reference(encoder, record, template)
            encoded += not isinstance(theirs, str)
            if summary(ours) != summary(theirs):
                differing.append(
                    (name, record, *(row if isinstance(row, str) else summary(row) for row in (ours, theirs)))
                )
    total = sum(map(len, expected.values()))
    print(f"{total} records, of which the references encode {encoded}")
    assert differing == [] and encoded > 0.9 * total


def test_a_snapshot_equals_one_from_ms_swift(cli, folders, media, all_jobs, expected, tmp_path):
    name = "named qwen2_5_vl mllm_demo"
    ids = expected[name][0]["input_ids"]
    sent = AutoTokenizer.from_pretrained(folders["qwen2_5_vl"]).decode(ids)
    old, new = tmp_path / "old_input_ids.txt", tmp_path / "new_input_ids.txt"
    old.write_text(json.dumps({"input_ids": ids, "sent": sent}))
    flags = ["-t", folders["qwen2_5_vl"], "--chat-template", "qwen2_5_vl", "--media-dir", media, "-o", new]
    cli("snapshot", "-", *flags, input=json.dumps(all_jobs[name][3]))
    assert new.read_bytes() == old.read_bytes()
    cli("diff", old, new)
