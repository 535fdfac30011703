"""What each of ms-swift's template classes needs of a model, without its weights. Runs beside ms-swift.

A builder takes a tokenizer and returns the parts of a processor. `how` says what counts the media's tokens.
"""

import importlib
import math
import re
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import decord
import soundfile
import torch
import torchvision
import transformers
from transformers.video_utils import load_video

from tokenmill._swift.probe import Stub

SWIFT, PROCESSOR, STAND_IN = "ms-swift", "transformers", "stand-in"


class Model(NamedTuple):
    media: str
    how: str = SWIFT
    build: Callable = lambda tokenizer: {}
    # Tokens beyond those that the template's source spells: by role, at a fixed id, and others.
    roles: dict = {}  # noqa: RUF012
    ids: dict = {}  # noqa: RUF012
    tokens: str = ""
    # ms-swift garbles a row with more: "one" medium, or "one_type" of media.
    limit: str = ""
    # Its processor takes only videos with sides that are multiples of this.
    video_step: int = 16
    # Another model with the same template, which counts otherwise.
    sibling: "Model | None" = None


def real(processor, *, image=None, video=None, sound=None, sizes=None, config=None, **settings):
    """transformers' processor. `sizes` are the settings of its parts."""

    def build(tokenizer):
        names = {"image_processor": image, "video_processor": video, "feature_extractor": sound}
        parts = {
            key: getattr(transformers, name)(**(sizes or {}).get(key[:5], {}))
            for key, name in names.items()
            if name
        }
        built = getattr(transformers, processor)(tokenizer=tokenizer, **parts, **settings)
        return {"inner": built, "config": config(tokenizer) if config else None}

    return build


def with_parts(**parts):
    return lambda tokenizer: {key: one(tokenizer) if callable(one) else one for key, one in parts.items()}


def id_of(token):
    return lambda tokenizer: tokenizer.convert_tokens_to_ids(token)


def own_ids(tokenizer):
    names = (f"{medium}_token_id" for medium in ("image", "video", "audio"))
    ids = SimpleNamespace(**{name: getattr(tokenizer, name, None) for name in names})
    return SimpleNamespace(**vars(ids), thinker_config=ids)


class Pixels(dict):
    __getattr__ = dict.get

    def to(self, _):
        return self


class MiniCpmImages:
    """The maker's wording, around the grid of transformers' MiniCPM-V 4.6."""

    def __init__(self, is_2_5):
        self.is_2_5 = is_2_5

    def __call__(self, images, **_):
        sizes = [image.size for image in (images if self.is_2_5 else images[0])]
        return Pixels(image_sizes=[sizes], pixel_values=[], tgt_sizes=[], temporal_ids=[])

    def get_slice_image_placeholder(
        self, size, image_idx=0, max_slice_nums=None, use_image_id=False, run=None
    ):
        run = "<unk>" * (run or (96 if self.is_2_5 else 64))
        columns, rows = minicpm_grid(size, max_slice_nums or 9)
        cell = f"<image>{run}</image>" if self.is_2_5 else f"<slice>{run}</slice>"
        slices = "\n".join([cell * columns] * rows)
        start = f"<image_id>{image_idx}</image_id>" if use_image_id else ""
        return f"{start}<image>{run}</image>" + (
            f"<slice>{slices}</slice>" if slices and self.is_2_5 else slices
        )


def minicpm_grid(size, most):
    wanted = min(math.ceil(size[0] * size[1] / 448**2), most)
    totals = [total for total in (wanted - 1, wanted, wanted + 1) if 1 < total <= most and wanted > 1]
    grids = [
        (columns, total // columns)
        for total in totals
        for columns in range(1, total + 1)
        if total % columns == 0
    ]
    return min(
        grids, key=lambda grid: abs(math.log(size[0] / size[1]) - math.log(grid[0] / grid[1])), default=(0, 0)
    )


class DotsImages:
    """The model's processor is Qwen2-VL's of transformers 4, which took videos too."""

    merge_size = 2

    def __call__(self, videos, **options):
        return transformers.Qwen2VLImageProcessor()(**options)


class OwlImages:
    """mPLUG-Owl3's choice of a grid, and its two wordings."""

    def __init__(self, is_later):
        self.is_later = is_later

    def __call__(self, images, cut_enable, **_):
        shapes = [one for image in images for one in (self.grid_for(*image.size), (1, 1))]
        return {"cut_shape": shapes if cut_enable else None, "pixel_values": None}

    @staticmethod
    def grid_for(width, height):
        def overlap(grid, width, height):
            shared = min(grid[1] * 384, width) * min(grid[0] * 384, height)
            return shared / (grid[0] * grid[1] * 384**2 + width * height - shared + 1e-5)

        def score(grid):
            return 100 * overlap(grid, grid[1] * 384, int(height / width * grid[1] * 384)) + overlap(
                grid, width, height
            )

        return max([(2, 2), (1, 3), (1, 4), (3, 1), (4, 1), (2, 3), (3, 2)], key=score)

    def cut_prompt_template(self, img_token, h, w):
        if self.is_later:
            return (
                f"<|start_cut|>{h}*{w}\n"
                + "\n".join([" ".join([img_token] * w)] * h)
                + f"\n{img_token}<|end_cut|>"
            )
        rows = (" ".join(f"subimg({i},{j}){img_token}" for j in range(w)) for i in range(h))
        return (
            f"Cut to {h} rows {w} columns with a global view\n"
            + "\n".join(rows)
            + f"\nglobal_view{img_token}"
        )


def read_sound(path, **_):
    """In place of torchaudio."""
    return torch.from_numpy(soundfile.read(path, dtype="float32")[0])


def lend_libraries():
    """What ms-swift calls to make pixels and spectra, and is not installed."""
    torchvision.io.read_video = read_video
    videos = importlib.import_module("transformers.video_processing_utils")
    videos.is_torchcodec_available = lambda: True
    videos.load_video = lambda video, backend, **options: load_video(video, backend="pyav", **options)
    # transformers 4 insists on each model's own class of tokenizer.
    transformers.ProcessorMixin.check_argument_for_proper_class = lambda *_: None
    for module in [
        one for name, one in sys.modules.items() if name.endswith(("internlm", "dynamic_module_utils"))
    ]:
        if module.__name__.startswith(("swift.", "transformers.dynamic")):
            module.get_class_from_dynamic_module = lambda *_, **__: Stub()
    sys.modules["whisper"] = Stub(__spec__=None, log_mel_spectrogram=lambda *_, **__: torch.zeros(1, 1))


def cog(side, padding):
    def conversation(tokenizer, images, **_):
        return {"token_type_ids": torch.ones((side**2 + 2) * len(images), dtype=int), "images": []}

    model = SimpleNamespace(build_conversation_input_ids=conversation, dtype=None)
    return Model("image", STAND_IN, with_parts(model=model), {"pad_token": padding}, limit="one")


def minicpm(media="image video", is_2_5=False, **more):
    parts = {
        "image_processor": lambda _: MiniCpmImages(is_2_5),
        "config": SimpleNamespace(slice_mode=True, audio_pool_step=5, torch_dtype=None),
        "im_start_id": id_of("<image>"),
        "im_end_id": id_of("</image>"),
        "audio_processor": lambda _: transformers.WhisperFeatureExtractor(),
    }
    return Model(media, STAND_IN, with_parts(**parts), tokens="<image_id> </image_id>", **more)


def first_minicpm(**config):
    """Version 2 has `slice_mode`, and the wording of 2.5. For version 1, ms-swift counts by itself."""

    def placeholder(image, tokenizer):
        return [image], MiniCpmImages(True).get_slice_image_placeholder(image.size, run=64)

    parts = with_parts(
        model=SimpleNamespace(get_slice_image_placeholder=placeholder, transform=Stub()),
        config=SimpleNamespace(query_num=64, **config),
        config_file={"model_type": "minicpmv", "vision_encoder": "siglip", "query_num": 64, **config},
        im_start_id=id_of("<image>"),
        im_end_id=id_of("</image>"),
    )
    return Model("image", STAND_IN, parts, limit="one")


def deepseek_ocr(size, most, **more):
    """The model's own choice of tiles is GOT-OCR's, which transformers has."""

    def tiles(image):
        from transformers.models.got_ocr2.image_processing_got_ocr2 import get_optimal_tiled_canvas

        grid = get_optimal_tiled_canvas(image.size[::-1], (size, size), 2, most)
        return [image] * math.prod(grid), grid

    def transform(**_):
        return Stub(mean=(0.5,) * 3, return_value=torch.zeros(1))

    return Model(
        "image",
        STAND_IN,
        with_parts(own={"_dynamic_preprocess": tiles, "_BasicImageTransform": transform}),
        **more,
    )


def read_video(file, **_):
    """In place of what torchvision once had."""
    reader = decord.VideoReader(file)
    frames = torch.from_numpy(reader[:].asnumpy()).permute(0, 3, 1, 2)
    return frames, None, {"video_fps": reader.get_avg_fps()}


def qwen(version, ids=(151655, 151656), media="image video", **more):
    sizes = dict.fromkeys(["image", "video"], {"patch_size": 16} if version == "3" else {})
    video = "Qwen3VLVideoProcessor" if version == "3" else "Qwen2VLVideoProcessor"
    build = real(f"Qwen{version}VLProcessor", image="Qwen2VLImageProcessor", video=video, sizes=sizes)
    pads = dict(zip(["<|image_pad|>", "<|video_pad|>"], ids, strict=True))
    return Model(media, PROCESSOR, build, **{"ids": pads, **more})


def omni(name, patch, tokens):
    roles = ("image", "video", "audio", "vision_bos", "vision_eos", "audio_bos", "audio_eos")
    sizes = {
        "image": {"patch_size": patch},
        "video": {"patch_size": patch},
        "featu": {"feature_size": 128, "chunk_length": 300},
    }
    parts = {
        "image": "Qwen2VLImageProcessor",
        "video": "Qwen2VLVideoProcessor",
        "sound": "WhisperFeatureExtractor",
    }
    named = {f"{role}_token": f"<|{token}|>" for role, token in zip(roles, tokens.split(), strict=True)}
    return Model("image video audio", PROCESSOR, real(name, **parts, sizes=sizes, config=own_ids), named)


def llava(name, **more):
    sizes = {"image": {"size": {"shortest_edge": 336}, "crop_size": {"height": 336, "width": 336}}}
    settings = {
        "patch_size": 14,
        "vision_feature_select_strategy": "default",
        "num_additional_image_tokens": 1,
    }
    image = "CLIPImageProcessor" if name == "Llava" else f"{name}ImageProcessor"
    return Model("image", PROCESSOR, real(f"{name}Processor", image=image, sizes=sizes, **settings), **more)


def pixtral(edge, patch, merge):
    sizes = {"image": {"size": {"longest_edge": edge}, "patch_size": patch}}
    build = real(
        "PixtralProcessor",
        image="PixtralImageProcessor",
        sizes=sizes,
        patch_size=patch,
        spatial_merge_size=merge,
    )
    return Model("image", PROCESSOR, build, ids={"[IMG]": 10}, tokens="[IMG_BREAK] [IMG_END]")


def glm(media, start):
    ids = {"<|begin_of_image|>": start, "<|end_of_image|>": start + 1} if start else {}
    return Model(
        media,
        PROCESSOR,
        real("Glm4vProcessor", image="Glm4vImageProcessor", video="Glm4vVideoProcessor"),
        ids=ids,
    )


def with_plain_sizes(model):
    """transformers once took an image's sides as tensors too."""

    def build(tokenizer):
        parts = model.build(tokenizer)
        count = parts["inner"]._get_number_of_features
        return {**parts, "_get_number_of_features": lambda *sides: count(*map(int, sides))}

    return model._replace(build=build)


def with_nested_sizes(model):
    """Pixtral's image processor once gave a list for each text."""

    def build(tokenizer):
        parts = model.build(tokenizer)
        process = parts["inner"].image_processor
        return {
            **parts,
            "image_processor": lambda *given, **more: {k: [v] for k, v in process(*given, **more).items()},
        }

    return model._replace(build=build)


def with_bare_videos(model):
    """transformers 4.57 and 5.27 drop the markers around Qwen3-VL's whole video, and 5.16 does not."""

    def build(tokenizer):
        parts = model.build(tokenizer)
        inner = parts["inner"]

        def process(text, **options):
            return inner(text=[re.sub(r"<.vision_(start|end).>", "", one) for one in text], **options)

        return {**parts, "process": process}

    return model._replace(build=build)


def named(**tokens):
    return {f"{role}_token": token for role, token in tokens.items()}


GEMMA3 = named(boi="<start_of_image>", eoi="<end_of_image>", image="<image_soft_token>")
SOUND = with_parts(feature_extractor=lambda _: transformers.WhisperFeatureExtractor(feature_size=128))
DEEPSEEK = Model(
    "image",
    STAND_IN,
    with_parts(
        image_id=id_of("<image_placeholder>"),
        image_start_id=id_of("<begin_of_image>"),
        image_end_id=id_of("<end_of_image>"),
        num_image_tokens=lambda _: transformers.DeepseekVLProcessor.__init__.__defaults__[-1],
    ),
    tokens="<begin_of_image> <end_of_image>",
)

# By a template's name, or else by the nearest of its classes. None means that nothing here can stand in.
MODELS = {
    **dict.fromkeys(["cogagent_chat", "cogagent_vqa"], cog(16, "<unk>")),
    "cogvlm": cog(35, "<unk>"),
    "cogvlm2": cog(48, "<|reserved_special_token_0|>"),
    **dict.fromkeys(
        [
            "GLMEdgeVTemplate",
            "GOT_OCR2Template",
            "GOT_OCR2HfTemplate",
            "InternLMXComposer2Template",
            "LLavaLlama3HfTemplate",
            "LLavaTemplate",
            "YiVLTemplate",
            "mPlugOwl2Template",
            "DocOwl2Template",
        ],
        Model("image"),
    ),
    **dict.fromkeys(
        ["InternLMXComposer2_5Template", "LlavaVideoHfTemplate", "Internvl2Template"], Model("image video")
    ),
    **dict.fromkeys(["ChatGLM4VTemplate", "InternvlTemplate"], Model("image", limit="one")),
    "Llama3_1OmniTemplate": Model("audio"),
    "StepAudio2MiniTemplate": Model("audio", SWIFT, with_parts(own={"load_audio": read_sound})),
    "ValleyTemplate": Model(
        "image video", SWIFT, with_parts(own={"process_images": Stub()}), ids={"<a>": 151666}
    ),
    "Qwen2AudioTemplate": Model("audio", SWIFT, SOUND),
    "Qwen3ASRTemplate": Model("audio", PROCESSOR, SOUND),
    "DeepseekVLTemplate": DEEPSEEK,
    "DeepseekVL2Template": None,
    "DeepseekOCR": deepseek_ocr(640, 9),
    "DeepseekOCR2": deepseek_ocr(768, 6),
    "UnlimitedOCR": deepseek_ocr(640, 32),
    "Qwen2VLTemplate": qwen("2"),
    "Qwen2_5VLTemplate": qwen("2_5_"),
    "Qwen3VLTemplate": with_bare_videos(qwen("3")),
    "Qwen3_5Template": with_bare_videos(qwen("3", (248056, 248057))),
    "LLavaOneVision1_5Template": qwen("2_5_"),
    "MiMoV2Template": qwen("2_5_", media="image"),
    "DotsOCRTemplate": Model(
        "image", PROCESSOR, with_parts(image_processor=lambda _: DotsImages()), ids={"<|imgpad|>": 151665}
    ),
    "Qwen2_5OmniTemplate": omni(
        "Qwen2_5OmniProcessor", 14, "IMAGE VIDEO AUDIO vision_bos vision_eos audio_bos audio_eos"
    ),
    "Qwen3OmniTemplate": omni(
        "Qwen3OmniMoeProcessor",
        16,
        "image_pad video_pad audio_pad vision_start vision_end audio_start audio_end",
    ),
    "PaddleOCRTemplate": Model(
        "image",
        PROCESSOR,
        real("PaddleOCRVLProcessor", image="PaddleOCRVLImageProcessor"),
        named(image="<|IMAGE_PLACEHOLDER|>"),
        {"<|IMAGE_PLACEHOLDER|>": 100295},
    ),
    "PaliGemmaTemplate": Model(
        "image",
        PROCESSOR,
        real("PaliGemmaProcessor", image="SiglipImageProcessor", sizes={"image": {"image_seq_length": 256}}),
    ),
    "Gemma3VisionTemplate": Model(
        "image",
        PROCESSOR,
        real("Gemma3Processor", image="Gemma3ImageProcessor"),
        GEMMA3,
        {"<start_of_image>": 255999},
    ),
    "Gemma3nTemplate": Model(
        "image audio",
        PROCESSOR,
        real("Gemma3nProcessor", image="SiglipImageProcessor", sound="Gemma3nAudioFeatureExtractor"),
        {**GEMMA3, **named(boa="<start_of_audio>", eoa="<end_of_audio>", audio="<audio_soft_token>")},
        {"<start_of_image>": 255999, "<start_of_audio>": 256000},
    ),
    "Gemma4Template": Model(
        "image video audio",
        PROCESSOR,
        real(
            "Gemma4Processor",
            image="Gemma4ImageProcessor",
            video="Gemma4VideoProcessor",
            sound="Gemma4AudioFeatureExtractor",
            config=own_ids,
        ),
        named(
            image="<|image|>",
            video="<|video|>",
            audio="<|audio|>",
            boi="<|image>",
            eoi="<image|>",
            boa="<|audio>",
            eoa="<audio|>",
        ),
    ),
    "GLM4VTemplate": glm("image", 151339),
    "GLM4_5VTemplate": glm("image video", None),
    "GLMOCRTemplate": glm("image", 59256),
    "HunYuanVLTemplate": Model(
        "image",
        PROCESSOR,
        lambda tokenizer: {
            **real("HunYuanVLProcessor", image="HunYuanVLImageProcessor")(tokenizer),
            "pad_id": 0,
        },
        named(image="<｜hy_place▁holder▁no▁102｜>", image_start="<start>", image_end="<end>"),
        {"<｜hy_place▁holder▁no▁102｜>": 120120},
    ),
    "Idefics3Template": Model(
        "image",
        PROCESSOR,
        real("Idefics3Processor", image="Idefics3ImageProcessor"),
        ids={"<image>": 128257},
        tokens="<fake_token_around_image>",
        limit="one",
    ),
    "InternvlhfTemplate": Model(
        "image video",
        PROCESSOR,
        real(
            "InternVLProcessor",
            image="GotOcr2ImageProcessor",
            video="InternVLVideoProcessor",
            sizes={"image": {"size": {"height": 448, "width": 448}}},
        ),
        named(start_image="<img>", end_image="</img>", context_image="<IMG_CONTEXT>", video="<video>"),
    ),
    "Llama3_2VisionTemplate": Model(
        "image", PROCESSOR, real("MllamaProcessor", image="MllamaImageProcessor")
    ),
    "Llama4Template": Model(
        "image",
        PROCESSOR,
        real("Llama4Processor", image="Llama4ImageProcessor"),
        tokens="<|image_start|> <|image_end|> <|tile_x_separator|> <|tile_y_separator|>",
    ),
    "LlavaHfTemplate": llava("Llava"),
    "Llava1_6HfTemplate": llava("LlavaNext"),
    "LlavaLlama3_1HfTemplate": llava("LlavaNext"),
    "LlavaOneVisionHfTemplate": Model(
        "image",
        PROCESSOR,
        real(
            "LlavaOnevisionProcessor",
            image="LlavaOnevisionImageProcessor",
            video="LlavaOnevisionVideoProcessor",
            num_image_tokens=729,
            vision_feature_select_strategy="full",
        ),
        ids={"<image>": 151646},
    ),
    "PixtralTemplate": pixtral(1024, 16, 1),
    "Mistral2503Template": pixtral(1540, 14, 2),
    "MiniCPMVTemplate": first_minicpm(slice_mode=True)._replace(sibling=first_minicpm()),
    "MiniCPMV2_5Template": minicpm("image", True, limit="one"),
    "MiniCPMV2_6Template": minicpm(),
    "MiniCPMO4_5Template": minicpm("image video audio"),
    "MiniCPMV4_6Template": Model(
        "image video",
        PROCESSOR,
        real("MiniCPMV4_6Processor", image="MiniCPMV4_6ImageProcessor", video="MiniCPMV4_6VideoProcessor"),
        {
            **named(image="<|image_pad|>", video="<|video_pad|>"),
            **{f"{one}_start_token": f"<{one}>" for one in ("image", "slice", "image_id")},
            **{f"{one}_end_token": f"</{one}>" for one in ("image", "slice", "image_id")},
        },
        limit="one_type",
    ),
    "MinimaxM3VLTemplate": Model(
        "image video",
        PROCESSOR,
        real(
            "MiniMaxM3VLProcessor",
            image="MiniMaxM3VLImageProcessor",
            video="MiniMaxM3VLVideoProcessor",
            config=own_ids,
        ),
        named(
            image="]<]image[>[",
            video="]<]video[>[",
            vision_start="]<]start of image[>[",
            vision_end="]<]end of image[>[",
        ),
        video_step=56,
    ),
    "MuseGlimmerTemplate": Model(
        "image video",
        PROCESSOR,
        real(
            "MuseGlimmerProcessor",
            image="MuseGlimmerImageProcessor",
            video="MuseGlimmerVideoProcessor",
            sizes={"video": {"return_metadata": True}},
        ),
        ids={"<|patch|>": 200092, "<|video|>": 200091},
        tokens="<|image_start|> <|image_end|> <|vid_frame_separator|> <|vid_start|> <|vid_end|>",
    ),
    "FlorenceTemplate": Model(
        "image",
        PROCESSOR,
        real("Florence2Processor", image="CLIPImageProcessor", sizes={"image": {"image_seq_length": 577}}),
        named(image="<image>"),
    ),
    "mPlugOwl3Template": Model(
        "image video", STAND_IN, with_parts(image_processor=lambda _: OwlImages(False))
    ),
    "mPlugOwl3_241101Template": Model(
        "image video",
        STAND_IN,
        with_parts(image_processor=lambda _: OwlImages(True)),
        tokens="<|start_cut|> <|end_cut|>",
    ),
}

# What differs in version 3.0.0. Its mPLUG-Owl3 leaves -100 among the ids for every second frame of a video.
FIRST_OF_3 = {
    "LlavaOneVisionHfTemplate": with_plain_sizes(MODELS["LlavaOneVisionHfTemplate"]),
    "PixtralTemplate": with_nested_sizes(MODELS["PixtralTemplate"]),
    "GLM4VTemplate": MODELS["ChatGLM4VTemplate"],
    **{
        name: MODELS[name]._replace(media="image")
        for name in ("mPlugOwl3Template", "mPlugOwl3_241101Template")
    },
}


def find_model(version, name, classes):
    models = {**MODELS, **(FIRST_OF_3 if version == "3.0.0" else {})}
    return next((models[key] for key in (name, *(one.__name__ for one in classes)) if key in models), None)


class Processor:
    """As in ms-swift, what it lacks comes from the tokenizer. Without `inner`, all else is a stub."""

    def __init__(self, tokenizer, folder, has_media, inner=None, config=None, **parts):
        config = config or Stub(torch_dtype=torch.float32)
        self.model_info = SimpleNamespace(
            config=config,
            task_type="causal_lm",
            max_model_len=None,
            torch_dtype=torch.float32,
            model_dir=str(folder),
        )
        self.model_meta = SimpleNamespace(is_multimodal=has_media, is_reward=False)
        vars(self).update(parts, tokenizer=tokenizer, inner=inner, mock=Stub())
        self.mock.return_value.pixel_values = [0]
        self.mock._process_image.return_value = (Stub(),) * 3

    def __call__(self, *arguments, **options):
        return vars(self).get("process", self.inner or self.mock)(*arguments, **options)

    def __getattr__(self, name):
        if name == "apply_chat_template":
            return self.mock
        for holder in (self.inner, self.tokenizer):
            if holder is not None and hasattr(holder, name):
                return getattr(holder, name)
        if self.inner is not None or name.startswith("__") or name.endswith(("_token", "_token_id")):
            raise AttributeError(name)
        return getattr(self.mock, name)
