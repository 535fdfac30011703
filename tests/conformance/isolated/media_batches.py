"""Runs tokenmill beside real processors: media_batches.py JOBS.json RESULTS.json

It runs in the environment of requirements/media.txt, in the media's folder. For each job it gives tokenmill's
ids, if they come through transformers, and how a collated batch differs from the processor's own.
"""

import json
import sys
import tempfile
from pathlib import Path

import torch
from transformers import AutoProcessor

import tokenmill
from media_reference import decode_with_decord, processor_arguments
from tokenmill.chat import Encoder, MediaCollator


def ids_of(job, **options):
    encoder = Encoder(job["folder"], replica=True, **job["options"], **options)
    for record in job["records"]:
        try:
            yield {"input_ids": encoder.encode(record)["input_ids"]}
        except tokenmill.DataError as error:
            yield str(error)


def own_batch(job):
    processor = AutoProcessor.from_pretrained(job["folder"])
    arguments = processor_arguments(processor, job["options"].get("media_settings", {}))
    arguments |= {"padding": True, "padding_side": "right"}
    if processor.chat_template is not None:
        options = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
        return processor.apply_chat_template(job["batch"], **options, processor_kwargs=arguments)
    images = [
        [part["image"] for part in question["content"] if "image" in part] for question, _ in job["batch"]
    ]
    questions = [
        "".join(part.get("text", "") for part in question["content"]) for question, _ in job["batch"]
    ]
    texts = ["<image>" * len(row) + question for row, question in zip(images, questions, strict=True)]
    answers = [answer["content"][0]["text"] for _, answer in job["batch"]]
    return processor(images, texts, answers, return_tensors="pt", **arguments)


def collated(job, records):
    with tempfile.TemporaryDirectory() as scratch:
        chats = tokenmill.build(records, job["folder"], Path(scratch, "data"), kind="chat", **job["options"])
        data = tokenmill.Sequences(chats, 100_000, "padded", shuffle=False, padding="longest")
        return MediaCollator(data, AutoProcessor.from_pretrained(job["folder"]))(list(data))


def differences(job):
    """The names of the tensors that are not the processor's."""
    if job["sounds"]:
        collated(job, job["sounds"])  # A short sound must keep its count beside another row's long one.
    ours = collated(job, [{"messages": messages} for messages in job["batch"]])
    theirs = {name: value for name, value in own_batch(job).items() if name != "video_metadata"}
    is_token = ours["attention_mask"].bool()

    def is_same(name):
        one, other = ours[name], theirs[name]
        if not torch.is_tensor(other):
            return one == other
        if one.shape == other.shape and one.shape[:2] == is_token.shape:
            return one[is_token].equal(other[is_token])
        # Two decoders may round a video's colors differently.
        return one.shape == other.shape and torch.allclose(one.float(), other.float(), atol=0.05)

    extra = ours.keys() - theirs.keys() - {"labels"}
    return sorted(extra | {name for name in theirs if name not in ours or not is_same(name)})


def results_of(job):
    results = {"asked": [*ids_of(job, media="processor")] if job["asks"] else None}
    try:
        return results | {"differences": differences(job)}
    except Exception as error:
        return results | {"differences": [f"{type(error).__name__}: {error}"]}


if __name__ == "__main__":
    decode_with_decord()
    jobs = json.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_text(json.dumps({name: results_of(job) for name, job in jobs.items()}))
