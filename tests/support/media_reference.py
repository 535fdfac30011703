"""Encodes records with real media processors: media_reference.py JOBS.json ROWS.json [SWIFT_PACKAGES]

It runs in the environment of requirements/media.txt, in the media's folder. Given the site-packages of
requirements/swift.txt, it asks ms-swift instead. Each record's result is a row, or the text of an error.
"""

import copy
import importlib
import json
import os
import sys
from pathlib import Path

os.environ.update(HF_HUB_OFFLINE="1", USE_HF="1", LOG_LEVEL="ERROR", FORCE_QWENVL_VIDEO_READER="decord")

# These two belong together, so they are loaded before ms-swift's packages bring another torch.
import torch
import torchvision  # noqa: F401

torch.set_num_threads(1)

SWIFT_VARIABLES = {"min_frames": "FPS_MIN_FRAMES", "max_frames": "FPS_MAX_FRAMES"}
STRATEGIES = {"drop": "raise", "cut": "right", "cut-left": "left"}


def grids_of(row):
    return [
        grid
        for kind in ("image", "video")
        if f"{kind}_grid_thw" in row
        for grid in row[f"{kind}_grid_thw"].tolist()
    ]


def processor_arguments(processor, settings):
    """tokenmill's media settings, as transformers' users give them."""
    settings, arguments = dict(settings), {}
    for prefix, kind in [("", "image"), ("video_", "video")]:
        names = {prefix + "min_pixels": "shortest_edge", prefix + "max_pixels": "longest_edge"}
        if limits := {edge: settings.pop(name) for name, edge in names.items() if name in settings}:
            size = getattr(processor, f"{kind}s_kwargs", {}).get("size")
            size = size or dict(getattr(processor, f"{kind}_processor").size)
            arguments[f"{kind}s_kwargs"] = {"size": size | limits}
    for name, value in settings.items():
        is_for_video = name == "fps" or name.endswith("_frames")
        setattr(processor.video_processor if is_for_video else processor.image_processor, name, value)
        if name in ("fps", "num_frames"):
            processor.video_processor.do_sample_frames = True
            setattr(processor.video_processor, "num_frames" if name == "fps" else "fps", None)
    return arguments


def decode_with_decord():
    from transformers import video_processing_utils, video_utils

    # Its default decoder, torchcodec, needs the system's FFmpeg; decord is one of its others.
    video_processing_utils.is_torchcodec_usable = lambda **_: True
    video_processing_utils.load_video = lambda video, backend, **rest: video_utils.load_video(
        video, backend="decord", **rest
    )


def processor_encoder(job):
    from transformers import AutoProcessor

    decode_with_decord()
    processor = AutoProcessor.from_pretrained(job["folder"])
    arguments = processor_arguments(processor, job["options"].get("media_settings", {}))

    def encode(messages):
        parts = [part for message in messages for part in message["content"]]
        if processor.chat_template is None:
            texts = ["".join(part.get("text", "") for part in message["content"]) for message in messages]
            images = [part["image"] for part in parts if "image" in part]
            row = processor([images], "<image>" * len(images) + texts[0], texts[1], return_tensors="pt")
        else:
            # It refuses to sample a list of frames.
            has_list = any(isinstance(part.get("video"), list) for part in parts)
            row = processor.apply_chat_template(
                messages,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                processor_kwargs=arguments | ({"do_sample_frames": False} if has_list else {}),
            )
        return {"input_ids": row["input_ids"][0].tolist(), "grids": grids_of(row)}

    return encode


def swift_encoder(job):
    import swift
    from qwen_vl_utils import vision_process

    options = job["options"]
    settings = dict(options.get("media_settings", {}))
    shrink = settings.pop("shrink_to_pixels", None)
    # ms-swift copies its environment variables into that module once.
    vars(vision_process).pop("_patch", None)
    importlib.reload(vision_process)
    environment = dict(os.environ)
    os.environ.update(
        {SWIFT_VARIABLES.get(name, name.upper()): str(value) for name, value in settings.items()}
    )
    processor = swift.get_processor(job["folder"], model_type=job["template"])
    os.environ.clear()
    os.environ.update(environment)
    template = swift.get_template(
        processor,
        template_type=job["template"],
        max_length=options.get("max_length", 10**9),
        truncation_strategy=STRATEGIES[options.get("too_long", "drop")],
        is_binary_loss_scale=not options.get("loss_scale"),
        max_pixels=shrink,
    )
    # It takes these ids for granted, and keeps those of the last tokenizer in its class.
    template.placeholder_tokens = []
    template._init_placeholder_tokens()
    for kind in ("image", "video"):
        setattr(template, f"{kind}_token_id", getattr(processor, f"{kind}_token_id", None))
    template.set_mode("train")

    def encode(record):
        row = template.encode(record)
        columns = {name: row[name] for name in ("input_ids", "labels")}
        if options.get("loss_scale"):
            columns["loss_scale"] = list(map(float, row["loss_scale"]))
        return {**columns, "grids": grids_of(row)}

    return encode


def results_of(job):
    encode = swift_encoder(job) if job["template"] else processor_encoder(job)
    for record in job["records"]:
        try:
            yield encode(copy.deepcopy(record))
        except Exception as error:
            yield f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    sys.path[:0] = sys.argv[3:]
    all_jobs = json.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_text(json.dumps({name: [*results_of(job)] for name, job in all_jobs.items()}))
