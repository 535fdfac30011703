"""Which of tokenmill's media families each of ms-swift's template classes follows.

A class is looked up by its own name alone, since one that derives from it may count otherwise.
"""

from typing import Any, NamedTuple

Rule = dict[str, Any]


class Media(NamedTuple):
    family: str
    # For each medium that is taken, what differs from the family.
    rules: dict[str, Rule]
    # Where the family's run holds more of the text than ms-swift's does.
    tags: dict[str, str] = {}  # noqa: RUF012
    # ms-swift garbles a row with more.
    limit: dict[str, int] = {}  # noqa: RUF012
    comes_first: bool = False
    # Why a medium that ms-swift takes is missing.
    lacks: str = ""


def _of(family: str, media: str = "image", **more: Any) -> Media:
    return Media(family, {medium: {} for medium in media.split()}, **more)


def _own(rule: Rule, media: str = "image", **more: Any) -> Media:
    return Media("", dict.fromkeys(media.split(), rule), **more)


def _fixed(token: str, count: int, wording: str | None = None, **more: Any) -> Rule:
    return {"rule": "fixed", "token": token, "tokens": count, "wording": wording, **more}


def _ocr(size: int, most: int, has_line_ends: bool = True) -> Media:
    tiles = {"size": size, "min_patches": 2, "max_patches": most, "tokens": 1, "has_line_ends": has_line_ends}
    return _own({"rule": "views", "token": "<image>", **tiles})


def _valley(frames: int) -> Rule:
    start, *rest = [151665, -200, 151666] * frames
    return {**_NEGATIVE, "head_ids": [start], "tail_ids": rest[1:], "sampling": "count", "num_frames": 1}


# The converter reads the count from the tag.
def _repeated(token: str) -> Rule:
    return {"rule": "fixed", "token": token}


_ONE, _ONE_TYPE = {"max_media": 1}, {"max_media_types": 1}
_TAG_ONLY = {"rule": "none"}
_NEGATIVE = {"rule": "fixed", "id": -200, "tokens": 1}
_GLM_MARKERS = "<|begin_of_image|>{{RUN}}<|end_of_image|>"
_DEEPSEEK = _fixed("<image_placeholder>", 576, requires={"processor.num_image_tokens": 576})
_CHATGLM = _own(_fixed("<|begin_of_image|>", 1, "{{RUN}}<|endoftext|><|end_of_image|>"), limit=_ONE)
_GLM = Media("glm4v", {"image": {"wording": _GLM_MARKERS}})
_INTERNVL2 = _of("internvl2", "image video", tags={"video": "Frame1: {{MEDIA}}\n"})
_GEMMA3N = {
    medium: _fixed(
        f"<{medium}_soft_token>",
        count,
        f"{start}<start_of_{medium}>{{{{RUN}}}}<end_of_{medium}>\n\n",
        placeholder=f"<start_of_{medium}>",
        requires={f"processor.{medium}_seq_length": count},
    )
    for medium, count, start in (("image", 256, ""), ("audio", 188, "\n\n"))
}
_QWEN2, _QWEN3 = _of("qwen2_vl", "image video"), _of("qwen3_vl", "image video")
_MINICPM = _of("minicpmv2_6", "image video")
# Versions 1 and 2 differ only in the model's config.json.
_FIRST_MINICPM = {
    "tokens": "model.query_num",
    "slices_if": "model.slice_mode",
    "requires": {"model.max_slice_nums": 9, "model.scale_resolution": 448},
}

# The models' own code puts these counts of padding after the first token.
_COG_PADDING = {
    "cogagent_chat": ("<unk>", 258),
    "cogagent_vqa": ("<unk>", 258),
    "cogvlm": ("<unk>", 1227),
    "cogvlm2": ("<|reserved_special_token_0|>", 2306),
}

_CURRENT = {
    "ChatGLM4VTemplate": _CHATGLM,
    "DeepseekJanus": _own({**_DEEPSEEK, "wording": "<begin_of_image>{{RUN}}<end_of_image>"}),
    "DeepseekOCR": _ocr(640, 9),
    "DeepseekOCR2": _ocr(768, 6, has_line_ends=False),
    "DeepseekVLTemplate": _own(_DEEPSEEK),
    "DocOwl2Template": _own(_NEGATIVE),
    "DotsOCRTemplate": Media("qwen2_vl", {"image": {"token": "<|imgpad|>"}}),
    "FlorenceTemplate": _own(_TAG_ONLY, comes_first=True),
    "GLM4VTemplate": _GLM,
    "GLM4_5VTemplate": _of("glm4v", "image video"),
    "GLMEdgeVTemplate": _own(_repeated("<|begin_of_image|>")),
    "GLMOCRTemplate": _GLM,
    "GMETemplate": _QWEN2,
    "GOT_OCR2HfTemplate": _own(_repeated("<imgpad>")),
    "GOT_OCR2Template": _own(_repeated("<imgpad>")),
    "Gemma3VisionTemplate": _of("gemma3"),
    "Gemma3nTemplate": Media("", _GEMMA3N),
    "Gemma4Template": _of("gemma4", "image video audio"),
    "HunYuanVLTemplate": _own({"rule": "codes", "token": "<｜hy_place▁holder▁no▁102｜>", "extra_tokens": 2}),
    "Idefics3Template": _of("idefics3", limit=_ONE),
    "InternLMXComposer2Template": _own(_TAG_ONLY),
    "InternLMXComposer2_4khdTemplate": _own(_TAG_ONLY),
    "InternLMXComposer2_5Template": _own(_TAG_ONLY, "image video"),
    "Internvl2Template": _INTERNVL2,
    "Internvl3_5GPTTemplate": _INTERNVL2,
    "InternvlTemplate": _of("internvl2", limit=_ONE),
    "InternvlhfTemplate": _of("internvl", "image video"),
    "LLava1_6YiHfTemplate": _of("llava_next"),
    "LLavaLlama3HfTemplate": _own(_TAG_ONLY),
    "LLavaOneVision1_5Template": _QWEN2,
    "LLavaTemplate": _own(_NEGATIVE),
    "Llama3_1OmniTemplate": _own(_NEGATIVE, "audio"),
    "Llama3_2VisionTemplate": _of("mllama"),
    "Llama4Template": _of("processor"),
    "Llava1_6HfTemplate": _of("llava_next"),
    "LlavaHfTemplate": _of("llava1_5"),
    "LlavaLlama3_1HfTemplate": Media("processor", {"image": {"placeholder": "<image>"}}),
    "LlavaOneVisionHfTemplate": _of("llava_onevision"),
    "LlavaVideoHfTemplate": _own(_TAG_ONLY, "image video"),
    "MiMoV2Template": _of("qwen2_vl", lacks="its sounds' ids need the weights of the model's audio codec"),
    "MiniCPMO4_5Template": Media(
        "minicpmv2_6",
        {
            "image": {},
            "video": {},
            "audio": {"rule": "strides", "token": "<unk>"},
        },
        {"audio": "<|audio_start|>{{MEDIA}}<|audio_end|>"},
    ),
    "MiniCPMVTemplate": Media("minicpmv2_5", {"image": _FIRST_MINICPM}, limit=_ONE),
    "MiniCPMV2_5Template": _of("minicpmv2_5", limit=_ONE),
    "MiniCPMV2_6Template": _MINICPM,
    "MiniCPMV4_5Template": _MINICPM,
    "MiniCPMV4_6Template": _of("minicpmv4_6", "image video", limit=_ONE_TYPE),
    "MinimaxM3VLTemplate": _of(
        "processor", "image video", tags=dict.fromkeys(["image", "video"], "{{MEDIA}}")
    ),
    "Mistral2503Template": _of("mistral3"),
    "Mistral2506Template": _of("mistral3"),
    "Mistral2512Template": _of("mistral3"),
    "Mistral2512ThinkingTemplate": _of("mistral3"),
    "MuseGlimmerTemplate": _of(
        "processor", "image video", tags=dict.fromkeys(["image", "video"], "{{MEDIA}}")
    ),
    "PaddleOCR1_5Template": Media("processor", {"image": {"placeholder": "<|IMAGE_PLACEHOLDER|>"}}),
    "PaddleOCRTemplate": Media("processor", {"image": {"placeholder": "<|IMAGE_PLACEHOLDER|>"}}),
    "PaliGemmaTemplate": _of("paligemma"),
    "PixtralTemplate": _of("pixtral"),
    "Qwen2AudioTemplate": _of("qwen2_audio", "audio"),
    "Qwen2VLTemplate": _QWEN2,
    "Qwen2_5OmniTemplate": _of("qwen2_5_omni", "image video audio"),
    "Qwen2_5VLTemplate": _of("qwen2_5_vl", "image video"),
    "Qwen3ASRTemplate": Media("qwen3_omni", {"audio": {"trims": False}}),
    "Qwen3OmniTemplate": _of("qwen3_omni", "image video audio"),
    "Qwen3VLEmbTemplate": _QWEN3,
    "Qwen3VLTemplate": _QWEN3,
    "Qwen3_5Template": _QWEN3,
    "Qwen3_8Template": _QWEN3,
    "StepAudio2MiniTemplate": _own(
        {
            "rule": "spans",
            "token": "<audio_patch>",
            "wording": {
                "cell": "<audio_start>{{RUN}}<audio_end>",
                "tail": "<audio_start>{{OVERVIEW}}<audio_end>",
            },
        },
        "audio",
    ),
    "UnlimitedOCR": _ocr(640, 32),
    "ValleyTemplate": Media(
        "", {"image": _valley(1), "video": _valley(8)}, dict.fromkeys(["image", "video"], "{{MEDIA}}")
    ),
    "YiVLTemplate": _own(_NEGATIVE),
    "mPlugOwl2Template": _own(_NEGATIVE),
    "mPlugOwl3Template": _of("mplug_owl3", "image video"),
    "mPlugOwl3_241101Template": _of("mplug_owl3_241101", "image video"),
}

# Version 3.0.0 leaves the LLaVAs' images to the model, and expands only every second frame for mPLUG-Owl3.
_FIRST_OF_3 = {
    **_CURRENT,
    **dict.fromkeys(
        ["LlavaHfTemplate", "Llava1_6HfTemplate", "LLava1_6YiHfTemplate", "LlavaLlama3_1HfTemplate"],
        _own(_TAG_ONLY),
    ),
    "GLM4VTemplate": _CHATGLM,
    "Qwen2VLTemplate": Media(
        "qwen2_vl",
        {
            "image": {"rule": "refitted"},
            "video": {"rule": "refitted", "sampling": "pairs", "min_pixels": 3136},
        },
    ),
    "mPlugOwl3Template": _of("mplug_owl3"),
    "mPlugOwl3_241101Template": _of("mplug_owl3_241101"),
}

# Their media need the model's own code, which a row of text does not reach.
TEXT_ONLY = (
    "ERNIE_VLTemplate",
    "KimiK25Template",
    "KimiVLTemplate",
    "MiDashengLMTemplate",
    "Molmo2Template",
)

BY_VERSION = {"4.5.2": _CURRENT, "3.0.0": _FIRST_OF_3}


def find_media(version: str, template: str, class_name: str) -> Media | None:
    if template in _COG_PADDING:
        return _own(_fixed(*_COG_PADDING[template]), limit=_ONE, comes_first=True)
    return BY_VERSION[version].get(class_name)
