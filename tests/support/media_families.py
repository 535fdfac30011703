"""A stand-in for a model of each media family, and records that sweep their sizes."""

import functools
import hashlib
import json
import random

from chats import chat, save_tokenizer
from media_cases import asking, dialogue, random_files

TURNS = ["<|im_start|>", "<|im_end|>"]


def template_for(image="", video="", audio="", start=""):
    """ChatML, with those texts for media. Nothing stands between them and the text around them."""
    written = json.dumps({"image": image, "video": video, "audio": audio})
    return (
        f"{start}{{% set written = {written} %}}"
        "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}"
        "{% for part in ([{'type': 'text', 'text': m.content}] if m.content is string else m.content) %}"
        "{{ part.text if part.type == 'text' else written[part.type] }}{% endfor %}{{ '<|im_end|>\\n' }}"
        "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
    )


def model(processor, template, named=None, tokens=(), image=None, video=None, audio=None, **settings):
    """`named` are tokens with a role in the tokenizer's config. A part is its class and its settings."""
    config = {"processor_class": processor + "Processor", **settings}
    for part, key, given in [
        ("image_processor", "image_processor_type", image),
        ("video_processor", "video_processor_type", video),
        ("feature_extractor", "feature_extractor_type", audio),
    ]:
        if given:
            config[part] = {key: given[0], **given[1]}
    named = {f"{role}_token": token for role, token in (named or {}).items()}
    return {"config": config, "template": template, "named": named, "tokens": [*tokens, *named.values()]}


def limits(least, most):
    return {"size": {"shortest_edge": least, "longest_edge": most}}


def square(side):
    return {"height": side, "width": side}


VISION = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
QWEN = {kind: f"<|vision_start|><|{kind}_pad|><|vision_end|>" for kind in ("image", "video")}
WHISPER = ("WhisperFeatureExtractor", {"feature_size": 8, "chunk_length": 70})
TILES = [
    "<fake_token_around_image>",
    "<global-img>",
    "<image>",
    "<end_of_utterance>",
    *(f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)),
]
LINES = ["[IMG]", "[IMG_BREAK]", "[IMG_END]"]
SLICES = {
    "image": "<|image_pad|>",
    "video": "<|video_pad|>",
    **{f"{name}_start": f"<{name}>" for name in ("image", "slice", "image_id")},
    **{f"{name}_end": f"</{name}>" for name in ("image", "slice", "image_id")},
}


def qwen3_vl(template=QWEN, **video):
    return model(
        "Qwen3VL",
        template_for(**template),
        tokens=VISION,
        image=("Qwen2VLImageProcessor", {"patch_size": 16, **limits(65536, 16777216)}),
        video=("Qwen3VLVideoProcessor", video),
    )


def omni(name, patch, markers, tokens):
    start, end, sound_start, sound_end = markers
    roles = ["vision_bos", "vision_eos", "audio_bos", "audio_eos", "image", "video", "audio"]
    return model(
        name,
        template_for(start + tokens[0] + end, start + tokens[1] + end, sound_start + tokens[2] + sound_end),
        dict(zip(roles, [*markers, *tokens], strict=True)),
        image=("Qwen2VLImageProcessor", {"patch_size": patch, **limits(3136, 12845056)}),
        video=("Qwen2VLVideoProcessor", {"patch_size": patch, **limits(3136, 12845056)}),
        audio=WHISPER,
    )


def idefics(name, longest, tile, tokens, video=None, **image):
    sizes = {"size": {"longest_edge": longest}, "max_image_size": {"longest_edge": tile}}
    return model(
        name,
        template_for("<image>", "<video>"),
        tokens=[*TILES, "<video>"],
        image=(name + "ImageProcessor", sizes | image),
        video=video,
        image_seq_len=tokens,
    )


def minicpm(**settings):
    return model(
        "MiniCPMV4_6",
        template_for("<|image_pad|>\n", "<|video_pad|>\n"),
        SLICES,
        image=("MiniCPMV4_6ImageProcessor", settings),
        video=("MiniCPMV4_6VideoProcessor", settings | {"max_num_frames": 6}),
    )


# A name is a family's, and after a hyphen says how its settings differ. Those that start with "other" have
# no rule, or settings that their rule does not follow.
MODELS = {
    "qwen3_vl": qwen3_vl(**limits(4096, 25165824)),
    "qwen3_vl-capped": qwen3_vl(
        {**QWEN, "video": "<|video_pad|>"},
        **limits(20000, 400000),
        cap_pixels_per_frame=True,
        max_video_tokens=40,
        fps=7,
    ),
    "qwen2_5_omni": omni(
        "Qwen2_5Omni",
        14,
        ["<|vision_bos|>", "<|vision_eos|>", "<|audio_bos|>", "<|audio_eos|>"],
        ["<|IMAGE|>", "<|VIDEO|>", "<|AUDIO|>"],
    ),
    "qwen3_omni": omni(
        "Qwen3OmniMoe",
        16,
        [*VISION[:2], "<|audio_start|>", "<|audio_end|>"],
        [*VISION[2:], "<|audio_pad|>"],
    ),
    "glm4v": model(
        "Glm4v",
        template_for(*(f"<|begin_of_{kind}|><|{kind}|><|end_of_{kind}|>" for kind in ("image", "video"))),
        tokens=[
            f"<|{where}{kind}|>" for kind in ("image", "video") for where in ("", "begin_of_", "end_of_")
        ],
        image=("Glm4vImageProcessor", limits(12544, 1000000)),
        video=("Glm4vVideoProcessor", {}),
    ),
    "gemma3": model(
        "Gemma3",
        template_for("<start_of_image>", start="{{ bos_token }}"),
        {"boi": "<start_of_image>", "eoi": "<end_of_image>", "image": "<image_soft_token>"},
        image=("Gemma3ImageProcessor", {"size": square(56), "do_pan_and_scan": True}),
        image_seq_length=4,
    ),
    "gemma4": model(
        "Gemma4",
        template_for("<|image|>", "<|video|>", "<|audio|>"),
        {
            "image": "<|image|>",
            "boi": "<|image>",
            "eoi": "<image|>",
            "audio": "<|audio|>",
            "boa": "<|audio>",
            "eoa": "<audio|>",
        },
        ["<|video|>"],
        image=("Gemma4ImageProcessor", {}),
        video=("Gemma4VideoProcessor", {"num_frames": 3}),
        audio=("Gemma4AudioFeatureExtractor", {}),
    ),
    "paligemma": model(
        "PaliGemma",
        None,
        tokens=["<image>"],
        image=("SiglipImageProcessor", {"size": square(28), "image_seq_length": 4}),
    ),
    "mllama": model(
        "Mllama",
        template_for("<|image|>"),
        tokens=["<|image|>"],
        image=("MllamaImageProcessor", {"size": square(28)}),
    ),
    "emu3": model(
        "Emu3",
        template_for("<image>"),
        {
            "image": "<image>",
            "boi": "<|image start|>",
            "eoi": "<|image end|>",
            "image_wrapper": "<|image token|>",
            "eof": "<|extra_201|>",
        },
        image=("Emu3ImageProcessor", {"min_pixels": 16384, "max_pixels": 65536}),
    ),
    "llava_next": model(
        "LlavaNext",
        template_for("<image>\n"),
        tokens=["<image>"],
        image=("LlavaNextImageProcessor", {"size": {"shortest_edge": 336}, "crop_size": square(336)}),
        patch_size=14,
        num_additional_image_tokens=1,
        vision_feature_select_strategy="default",
    ),
    "llava_onevision": model(
        "LlavaOnevision",
        template_for("<image>", "<video>"),
        tokens=["<image>", "<video>"],
        image=("LlavaOnevisionImageProcessor", {}),
        video=("LlavaOnevisionVideoProcessor", {"size": square(28)}),
        num_image_tokens=729,
        vision_feature_select_strategy="full",
    ),
    "internvl": model(
        "InternVL",
        template_for("<IMG_CONTEXT>\n", "<video>\n"),
        {"context_image": "<IMG_CONTEXT>", "start_image": "<img>", "end_image": "</img>", "video": "<video>"},
        image=("GotOcr2ImageProcessor", {"size": square(448)}),
        video=("InternVLVideoProcessor", {"size": square(448), "do_sample_frames": True, "num_frames": 3}),
        image_seq_length=256,
    ),
    "pixtral": model("Pixtral", template_for("[IMG]"), tokens=LINES, image=("PixtralImageProcessor", {})),
    "mistral3": model(
        "Pixtral",
        template_for("[IMG]"),
        tokens=LINES,
        image=("PixtralImageProcessor", {"size": {"longest_edge": 1540}, "patch_size": 14}),
        patch_size=14,
        spatial_merge_size=2,
    ),
    "idefics3": idefics("Idefics3", 1456, 364, 169),
    "idefics3-unresized": idefics("Idefics3", 1456, 400, 5, do_resize=False),
    "idefics3-whole": idefics("Idefics3", 300, 100, 5, do_image_splitting=False),
    "smolvlm": idefics("SmolVLM", 500, 128, 9, video=("SmolVLMVideoProcessor", {})),
    "minicpmv4_6": minicpm(),
    "minicpmv4_6-fine": minicpm(downsample_mode="4x", max_slice_nums=4, scale_resolution=112),
    "other-llama4": model(
        "Llama4",
        template_for("<|image|>", start="{{ bos_token }}"),
        tokens=[f"<|{name}|>" for name in ["image", "image_start", "image_end", "patch"]]
        + [f"<|tile_{axis}_separator|>" for axis in "xy"],
        image=("Llama4ImageProcessor", {"size": square(112), "max_patches": 4}),
    ),
    "other-uncropped": model(
        "Llava",
        template_for("<image>\n"),
        tokens=["<image>"],
        image=("CLIPImageProcessor", {"size": {"shortest_edge": 28}, "do_center_crop": False}),
        patch_size=14,
    ),
    "other-idefics2": model(
        "Idefics2",
        template_for("<image> "),
        tokens=TILES[:4],
        image=("Idefics2ImageProcessor", limits(28, 56)),
        image_seq_len=4,
    ),
}
# Its processor changes the template for a video.
TAKE_NO_VIDEO = ["smolvlm"]
# These stack a row's images or videos, and so take only one size.
TAKE_ONE_SIZE = ["other-uncropped"]


def add_processor(folder, name):
    """Beside a tokenizer that has the model's tokens."""
    given = MODELS[name]
    config = json.loads((folder / "tokenizer_config.json").read_bytes())
    config |= {"extra_special_tokens": given["named"], "chat_template": None}
    config["pad_token"] = config.get("pad_token") or config["eos_token"]
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "processor_config.json").write_text(json.dumps(given["config"]))
    if given["template"]:
        (folder / "chat_template.jinja").write_text(given["template"])
    return folder


def save_model(folder, name):
    """With the sample tokenizer."""
    return add_processor(save_tokenizer(folder, None, TURNS + MODELS[name]["tokens"]), name)


def image_sweep(count, seed):
    """Any size, or one at which a tile, a patch or a ratio is just full."""
    rng = random.Random(seed)

    def side():
        edge = rng.choice([14, 16, 112, 168, 182, 192, 224]) * rng.randint(1, 9) + rng.choice([-1, 0, 0, 1])
        return rng.choice([rng.randint(2, 80), rng.randint(80, 900), rng.randint(900, 2600), edge, edge])

    return [f"image-{side()}-{side()}.png" for _ in range(count)]


@functools.cache
def jobs(count=4, seed=0):
    """As media_cases.jobs."""
    small, wide = "image-98-70.png", "image-1100-500.png"
    clip, sound = "video-64-48-7-5.mp4", "audio-16100-16000.wav"
    found = {}
    for number, (name, given) in enumerate(MODELS.items()):
        images = ["image-640-480.png", "image-300-100-6.jpg", *image_sweep(count, seed * 100 + number)]
        other = small if name in TAKE_ONE_SIZE else wide
        records = [*map(asking, images), asking(small, other)]
        if given["template"]:
            touching = {"messages": chat("<image><image>\nBoth?", "Yes."), "images": [other, small]}
            records += [touching, dialogue(small, other, small), {"messages": chat("No picture.", "None.")}]
        if "video_processor" in given["config"] and name not in TAKE_NO_VIDEO:
            videos = [clip, "video-64-32-100-30000.mp4", *random_files("video", count // 4, seed)]
            records += [*map(asking, videos), dialogue(small, clip, clip)]
            if name != "glm4v" and not name.startswith("minicpm"):
                records.append(asking([small] * 3))
        if "feature_extractor" in given["config"]:
            sounds = [sound, "audio-520000-8000.flac", *random_files("audio", count, seed)]
            records += [*map(asking, sounds), dialogue(small, "audio-1281-16000.wav", sound)]
        found[name] = (name, None, {}, records)
    for name, settings in [
        ("qwen3_vl", {"max_pixels": 90000, "video_max_pixels": 30000, "fps": 3.5, "max_frames": 9}),
        ("qwen2_5_omni", {"video_min_pixels": 4000, "num_frames": 4}),
        ("gemma4", {"max_soft_tokens": 70, "fps": 1}),
        ("internvl", {"max_patches": 4, "num_frames": 2}),
        ("glm4v", {"video_max_pixels": 20000, "fps": 3}),
    ]:
        records = [asking(wide), asking(clip), asking("video-64-32-100-30000.mp4")]
        found[f"{name} with settings"] = (name, None, {"media_settings": settings}, records)
    return found


def needs_transformers(name, record):
    return name.startswith("other") or (name.startswith("glm4v") and "videos" in record)


def summary(row):
    """Of a row's ids. A text is an error."""
    if isinstance(row, str):
        return "fails"
    return f"{len(row['input_ids'])} {hashlib.sha256(json.dumps(row['input_ids']).encode()).hexdigest()[:12]}"


def encode(encoder, record):
    import tokenmill

    try:
        return encoder.encode(record)
    except tokenmill.DataError as error:
        return str(error)
