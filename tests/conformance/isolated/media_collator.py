"""Gives MediaCollator odd batches: media_collator.py FAULTS.json

It runs in the environment of requirements/media.txt, in an empty folder. Each check's result is its
traceback, or empty.
"""

import base64
import functools
import json
import os
import sys
import traceback
from pathlib import Path

os.environ["FORCE_QWENVL_VIDEO_READER"] = "decord"

import av
import numpy
import torch
from PIL import Image
from qwen_vl_utils import fetch_image, fetch_video
from transformers import AutoProcessor

import media_cases
import media_families
import tokenmill
from chats import chat
from media_cases import asking, make_files
from tokenmill.chat import MediaCollator

TEXT = {"messages": chat("No picture.", "None.")}
SQUARE = "image-112-112.png"


@functools.cache
def model(name):
    Path(name).mkdir()
    return (media_cases if name == "qwen2_5_vl" else media_families).save_model(Path(name), name)


def processor(name="qwen2_5_vl"):
    found = AutoProcessor.from_pretrained(model(name))
    found.tokenizer.pad_token = found.tokenizer.eos_token
    return found


def build(records, name="qwen2_5_vl", **options):
    make_files(".", records)
    return tokenmill.build(records, model(name), kind="chat", **options)


def collate(chats, given=None, **options):
    data = tokenmill.Sequences(chats, 100_000, "padded", shuffle=False, padding="longest", **options)
    return MediaCollator(data, given or processor())(list(data))


def refusal(*arguments, **options):
    try:
        collate(*arguments, **options)
    except (tokenmill.DataError, ValueError) as error:
        return str(error)
    raise AssertionError("the batch was served")


def noise(width, height):
    return Image.fromarray(numpy.random.default_rng(width).integers(0, 256, (height, width, 3), "u1"))


def check_a_grid_of_the_ids_shape_stays_a_grid():
    batch = collate(build([asking("image-168-56.png")] * 3, media_settings={"max_pixels": 3136}))
    assert batch["image_grid_thw"].tolist() == [[1, 2, 6]] * 3


def check_another_shape_with_as_many_tokens_is_refused():
    for options, cause in [({}, "the grid for"), ({"chat_template": "qwen2_5_vl"}, "cannot load")]:
        noise(112, 112).save("image-changed.png")
        chats = build([asking("image-changed.png")], **options)
        noise(224, 56).save("image-changed.png")
        assert refusal(chats).startswith(f"{cause} 'image-changed.png'")


def check_a_damaged_file_is_named():
    noise(112, 112).save("image-cut.png")
    os.truncate("image-cut.png", 5000)
    assert "cannot load 'image-cut.png'" in refusal(build([asking(SQUARE), asking(SQUARE, "image-cut.png")]))


def check_a_tokenizer_needs_no_pad_token():
    chats, bare = build([asking(SQUARE), TEXT]), processor()
    bare.tokenizer.pad_token = None
    ours, expected = collate(chats, bare), collate(chats)
    assert all(ours[name].equal(expected[name]) for name in expected) and bare.tokenizer.pad_token is None


def check_mllama_takes_a_text_row_anywhere():
    mllama, rows = processor("mllama"), [asking(SQUARE), TEXT, asking("image-98-40.png")]
    middle = collate(build(rows, "mllama"), mllama)
    images = [[Image.open(SQUARE)], [], [Image.open("image-98-40.png")]]
    theirs = mllama(images, ["<|image|>", ".", "<|image|>"], padding=True, return_tensors="pt")
    assert all(middle[name].equal(theirs[name]) for name in ("pixel_values", "aspect_ratio_ids"))
    assert middle["cross_attention_mask"].flatten(1).any(1).tolist() == [True, False, True]
    for order in ([1, 0, 2], [0, 2, 1], [1, 0, 2, 1]):
        batch = collate(build([rows[row] for row in order], "mllama"), mllama)
        assert all(batch[name].equal(middle[name][order]) for name in middle), order


def check_each_side_of_a_pair_is_served_as_it_would_be_alone():
    wide = "image-168-56.png"
    make_files(".", [SQUARE, wide])
    uris = {
        name: "data:image/png;base64," + base64.b64encode(Path(name).read_bytes()).decode()
        for name in (SQUARE, wide)
    }
    rejected = [asking(name) for name in (SQUARE, wide)]
    for record in rejected:
        record["messages"][-1]["content"] = "No."
    alone = {"chosen_": collate(build([asking(SQUARE)] * 2)), "rejected_": collate(build(rejected))}
    expected = {side + name: value for side, batch in alone.items() for name, value in batch.items()}
    for spell, keep in [(str, []), (uris.get, ["images", "rejected_images?"])]:
        pair = asking(SQUARE) | {"images": [spell(SQUARE)], "rejected_response": "No."}
        batch = collate(build([pair, pair | {"rejected_images": [spell(wide)]}], pairs=True, keep=keep))
        assert batch.keys() == expected.keys() and "rejected_pixel_values" in batch
        assert all(batch[name].equal(value) for name, value in expected.items())


def check_a_mix_of_paths_and_bytes():
    make_files(".", SQUARE)
    uri = "data:image/png;base64," + base64.b64encode(Path(SQUARE).read_bytes()).decode()
    embedded = build([asking(SQUARE) | {"images": [uri]}], keep=["images?"])
    assert 'keep=["images?"]' in refusal({embedded: 1, build([asking(SQUARE)]): 1}, columns=["media"])
    batch = collate({embedded: 1, build([asking(SQUARE)], keep=["images?"]): 1})
    assert batch["image_grid_thw"].tolist() == [[1, 8, 8]] * 2


def write_fade(name, frames=100, rate=10):
    with av.open(name, "w") as container:
        stream = container.add_stream("mpeg4", rate)
        stream.width, stream.height = 64, 32
        for number in range(frames):
            pixels = numpy.full((32, 64, 3), 20 + number * 50 % 210, "u1")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def check_a_named_template_s_pixels_are_those_of_qwen_vl_utils():
    exif = Image.Exif()
    exif[0x0112] = 6
    noise(300, 61).save("image-turned.jpg", exif=exif)
    noise(20, 33).save("image-tiny.png")
    write_fade("video-fade.mp4")
    images, listed = ["image-turned.jpg", "image-tiny.png"], ["image-112-56.png"] * 3
    records = [asking(*images), asking("video-fade.mp4"), TEXT, asking(listed)]
    qwen = processor()
    batch = collate(build(records, chat_template="qwen2_5_vl"), qwen)
    videos, rates = zip(
        *(fetch_video({"video": file}, return_video_sample_fps=True) for file in ("video-fade.mp4", listed)),
        strict=True,
    )
    options = {"do_resize": False, "return_tensors": "pt"}
    theirs = {
        **qwen.image_processor([fetch_image({"image": name}) for name in images], **options),
        **qwen.video_processor([video.byte() for video in videos], do_sample_frames=False, **options),
    }
    for name in ("pixel_values", "image_grid_thw", "video_grid_thw"):
        assert batch[name].equal(theirs[name]), name
    # Two decoders may round a video's colors differently.
    assert torch.allclose(batch["pixel_values_videos"], theirs["pixel_values_videos"], atol=0.05)
    assert [*map(float, batch["second_per_grid_ts"])] == [2 / rate for rate in rates]


def check_the_later_qwen_models_take_a_named_template_s_grids():
    records = [asking("image-20-33.png", "video-64-32-100-30.mp4"), asking(["image-112-56.png"] * 3)]
    for name, image, video in [
        ("qwen3_vl", "<|vision_start|><|image_pad|><|vision_end|>", "<|video_pad|>"),
        ("qwen2_5_omni", "<|vision_bos|><|IMAGE|><|vision_eos|>", "<|vision_bos|><|VIDEO|><|vision_eos|>"),
        ("qwen3_omni", *(f"<|vision_start|><|{kind}_pad|><|vision_end|>" for kind in ("image", "video"))),
    ]:
        template = Path(f"{name}.json")
        template.write_text(
            json.dumps({"base": "qwen", "media": {"family": name, "image": image, "video": video}})
        )
        chats = build(records, name, chat_template=str(template))
        grids = [row["media"][-1]["grid"] for row in chats]
        assert collate(chats, processor(name))["video_grid_thw"].tolist() == grids, name


def check_a_named_template_s_text_rows_pass_alone():
    chats = build([TEXT, asking(SQUARE)], chat_template="qwen2_5_vl")
    assert "pixel_values" not in collate(chats.select([0]))


def check_a_named_template_s_shrunk_images_pass():
    sizes = numpy.random.default_rng(1).integers(20, 900, (12, 2))
    records = [asking(f"image-{width}-{height}.png") for width, height in sizes]
    chats = build(records, chat_template="qwen2_5_vl", media_settings={"shrink_to_pixels": 20_000})
    assert collate(chats)["image_grid_thw"].tolist() == [row["media"][0]["grid"] for row in chats]


def check_a_named_template_is_named_as_the_cause():
    records = [asking("video-64-32-100-30.mp4")]
    assert "A named template" in refusal({build(records): 1, build(records, chat_template="qwen2_5_vl"): 1})


def fault_of(check):
    try:
        check()
    except Exception:
        return traceback.format_exc()
    return ""


if __name__ == "__main__":
    checks = {name: check for name, check in globals().items() if name.startswith("check_")}
    Path(sys.argv[1]).write_text(json.dumps({name: fault_of(check) for name, check in checks.items()}))
