"""Models, media files and records for the tests of images, audio and video."""

import functools
import hashlib
import itertools
import json
import random
import re
import subprocess
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import numpy
import soundfile
from PIL import Image

from chats import chat, save_tokenizer

TAG = re.compile("<(image|video|audio)>")

PARTS_CHATML = """\
{%- for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}
  {%- for part in ([{'type': 'text', 'text': m.content}] if m.content is string else m.content) %}
    {%- if part.type == 'text' %}{{ part.text }}
    {%- elif part.type == 'audio' %}<|audio_bos|><|AUDIO|><|audio_eos|>
    {%- else %}<|vision_start|><|{{ part.type }}_pad|><|vision_end|>{% endif %}
  {%- endfor %}{{ '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""

# Like LLaVA's, it takes only parts, moves the images to the front, and writes neither BOS nor a stop.
IMAGES_FIRST = """\
{%- for m in messages %}{{ m.role | upper }}{{ ': ' }}
  {%- for part in m.content if part.type == 'image' %}{{ '<image>\\n' }}{% endfor %}
  {%- for part in m.content if part.type == 'text' %}{{ part.text + ' ' }}{% endfor %}
{%- endfor %}
{%- if add_generation_prompt %}ASSISTANT:{% endif %}"""

QWEN = ["<|im_start|>", "<|im_end|>"]
VISION = [*QWEN, "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
AUDIO = [*QWEN, "<|audio_bos|>", "<|audio_eos|>", "<|AUDIO|>"]

QWEN_IMAGES = {"image_processor_type": "Qwen2VLImageProcessor"}
CLIP = {"image_processor_type": "CLIPImageProcessor", "processor_class": "LlavaProcessor"}

# For each model: its template, its tokens, and the files beside its tokenizer.
MODELS = {
    "qwen2_vl": (
        PARTS_CHATML,
        VISION,
        {
            "config": {"model_type": "qwen2_vl"},
            "preprocessor_config": {**QWEN_IMAGES, "processor_class": "Qwen2VLProcessor"},
        },
    ),
    "qwen2_5_vl": (
        PARTS_CHATML,
        VISION,
        {
            "config": {"model_type": "qwen2_5_vl"},
            "preprocessor_config": {
                **QWEN_IMAGES,
                "processor_class": "Qwen2_5_VLProcessor",
                "min_pixels": 3136,
                "max_pixels": 12845056,
            },
        },
    ),
    # As transformers 5 saves a processor.
    "qwen2_5_vl-nested": (
        PARTS_CHATML,
        VISION,
        {
            "config": {"model_type": "qwen2_5_vl"},
            "processor_config": {
                "processor_class": "Qwen2_5_VLProcessor",
                "image_processor": {**QWEN_IMAGES, "size": {"shortest_edge": 9000, "longest_edge": 90000}},
                "video_processor": {
                    "video_processor_type": "Qwen2VLVideoProcessor",
                    "size": {"shortest_edge": 3000, "longest_edge": 60000},
                    "do_sample_frames": True,
                    "fps": 3,
                    "cap_pixels_per_frame": True,
                    "max_video_tokens": 100,
                },
            },
        },
    ),
    "llava1_5_hf": (
        IMAGES_FIRST,
        ["<image>"],
        {
            "config": {"model_type": "llava"},
            "preprocessor_config": {**CLIP, "size": {"shortest_edge": 336}, "crop_size": 336},
            "processor_config": {
                "patch_size": 14,
                "num_additional_image_tokens": 1,
                "vision_feature_select_strategy": "default",
            },
        },
    ),
    "llava1_5_hf-small": (
        IMAGES_FIRST,
        ["<image>"],
        {
            "config": {"model_type": "llava"},
            "preprocessor_config": {**CLIP, "crop_size": {"height": 224, "width": 200}},
            "processor_config": {
                "patch_size": 32,
                "num_additional_image_tokens": 1,
                "vision_feature_select_strategy": "full",
            },
        },
    ),
    "qwen2_audio": (
        PARTS_CHATML,
        AUDIO,
        {
            "config": {"model_type": "qwen2_audio"},
            "preprocessor_config": {
                "feature_extractor_type": "WhisperFeatureExtractor",
                "processor_class": "Qwen2AudioProcessor",
                "feature_size": 128,
            },
        },
    ),
}


def add_processor(folder, model, template=None):
    """Writes a model's other files beside a tokenizer."""
    own_template, _, files = MODELS[model]
    for name, config in {**files, "chat_template": {"chat_template": template or own_template}}.items():
        (folder / f"{name}.json").write_text(json.dumps(config))
    return folder


def save_model(folder, model):
    """With the sample tokenizer. LLaVA's adds BOS, as Llama's does."""
    from tokenizers import Tokenizer, processors

    save_tokenizer(folder, None, MODELS[model][1])
    if model.startswith("llava"):
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        bos = [("<s>", tokenizer.token_to_id("<s>"))]
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=bos)
        tokenizer.save(str(folder / "tokenizer.json"))
    return add_processor(folder, model)


def write_image(path, width, height, orientation=None):
    exif = Image.Exif()
    if orientation:
        exif[0x0112] = orientation
    Image.new("L", (width, height), 90).save(path, **({"exif": exif} if orientation else {}))


def write_video(path, width, height, frames, rate, samples=0):
    """`rate` is in frames per 1,001 seconds or, below 1,000, per second. `samples` are of a sound track."""
    codec = "libvpx" if path.suffix == ".webm" else "mpeg4"
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, Fraction(rate, 1001 if rate >= 1000 else 1))
        stream.width, stream.height = width, height
        if samples:
            track = container.add_stream("pcm_s16le", 16000, layout="mono")
            sound = av.AudioFrame.from_ndarray(numpy.arange(samples).astype("i2")[None], "s16", "mono")
            sound.sample_rate = 16000
            container.mux([*track.encode(sound), *track.encode()])
        frame = av.VideoFrame.from_ndarray(numpy.zeros((height * 3 // 2, width), "u1"), "yuv420p")
        for frame.pts in range(frames):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_sound(path, samples, rate, channels=1):
    soundfile.write(path, numpy.sin(numpy.arange(samples) / 9)[:, None].repeat(channels, 1) / 4, rate)


WRITERS = {"image": write_image, "video": write_video, "audio": write_sound}


def make_file(folder, name):
    """A name says what its file holds: "image-640-480.png" calls write_image with those numbers."""
    path = Path(folder, name)
    if not path.exists():
        kind, *numbers = path.stem.split("-")
        WRITERS[kind](path, *map(int, numbers))
    return path


def make_files(folder, records):
    for name in re.findall(r"(?:image|video|audio)-[\d-]+\.\w+", json.dumps(records)):
        make_file(folder, name)


def asking(*files):
    """A record with a tag for each file, or list of frames."""
    kinds = ["video" if isinstance(file, list) else file.partition("-")[0] for file in files]
    record = {"messages": chat("".join(f"See <{kind}>" for kind in kinds) + " What is it?", "A grey thing.")}
    for kind, file in zip(kinds, files, strict=True):
        record.setdefault(kind + "s", []).append(file)
    return record


def with_parts(record):
    """The messages as transformers takes them: each tag is a part with its file."""
    files = {kind: iter(record.get(kind + "s", [])) for kind in WRITERS}

    def parts(text):
        for is_tag, piece in zip(itertools.cycle([False, True]), TAG.split(text)):
            if piece:
                yield (
                    {"type": piece, piece: next(files[piece])} if is_tag else {"type": "text", "text": piece}
                )

    return [{**message, "content": [*parts(message["content"])]} for message in record["messages"]]


def random_files(kind, count, seed):
    rng = random.Random(seed)

    def side(most):
        return rng.choice([rng.randint(1, 60), 14 * rng.randint(1, 20), rng.randint(60, most)])

    for _ in range(count):
        if kind == "image":
            yield f"image-{side(1400)}-{side(1400)}.{rng.choice(['png', 'jpg', 'webp', 'gif'])}"
        elif kind == "video":
            # decord fails on some narrower ones.
            size = f"{max(64, 16 * rng.randint(2, 24))}-{16 * rng.randint(2, 24)}"
            rate = rng.choice([1, 3, 10, 25, 30000])
            yield f"video-{size}-{rng.randint(2, 20)}-{rate}.{rng.choice(['mp4', 'avi', 'mkv', 'webm'])}"
        else:
            rate = rng.choice([8000, 16000, 22050, 44100, 48000])
            samples = max(1, round(rate * rng.randrange(1, 200) / 100) + rng.randint(-2, 2))
            yield f"audio-{samples}-{rate}-{rng.randint(1, 2)}.{rng.choice(['wav', 'flac', 'ogg', 'mp3'])}"


# Ties in rounding, both limits, a side that would vanish, the aspect limit, and EXIF orientations.
IMAGES = [
    *(f"image-{size}.png" for size in ["640-480", "98-70", "42-14", "1-1", "10-2000", "3-601", "1920-1080"]),
    *(f"image-300-100-6.{ending}" for ending in ["jpg", "png"]),
    "image-300-100-3.jpg",
]
VIDEOS = [
    "video-64-48-1-5.mp4",
    "video-64-48-3-25.mp4",
    "video-64-32-100-30000.mp4",
    "video-1280-720-4-2.mp4",
    ["image-300-100.png"],
    ["image-640-480.png"] * 3,
    ["image-640-480.png", "image-98-70.png"],
]
SOUNDS = [f"audio-{size}.wav" for size in ["16000-16000", "100-16000", "321-16000", "248000-8000"]]


def dialogue(first, second, third):
    """Media in several turns: beside another, alone in a message, and at a message's end."""
    record = asking(first, second, third)
    one, two, three = (f"<{kind}>" for kind in TAG.findall(record["messages"][0]["content"]))
    turns = chat(f"{one}Compare, 你好", "They differ.", two, "Still grey.", f"And this?\n{three}", "No.")
    return {**record, "messages": [{"role": "system", "content": "Be brief."}, *turns]}


def untagged(record, keep):
    """With only its last tags."""
    question, answer = record["messages"]
    spare = len(TAG.findall(question["content"])) - keep
    return {**record, "messages": [{**question, "content": TAG.sub("", question["content"], spare)}, answer]}


@functools.cache
def jobs(count=6, seed=0):
    """By name: a model, a named template or None, options and records. `count` files are random."""
    images, videos, sounds = ([*random_files(kind, count, seed)] for kind in WRITERS)
    small, clip = "image-98-70.png", "video-64-48-3-25.mp4"
    text = {"messages": chat("No picture here.", "None.")}
    talks = {
        "qwen2_vl": dialogue(small, clip, "image-42-14.png"),
        "llava1_5_hf": dialogue(small, small, "image-1-1.png"),
        "qwen2_audio": dialogue(SOUNDS[0], SOUNDS[2], SOUNDS[0]),
    }
    vision = [*map(asking, [*IMAGES, *images, *VIDEOS, *videos]), talks["qwen2_vl"], text]
    files = [asking(file) for file in [*IMAGES[:3], *images, *VIDEOS[1:4], *videos]]
    records = {
        "qwen2_vl": vision,
        "qwen2_5_vl": [*files, asking("image-4000-3500.png"), talks["qwen2_vl"]],
        "llava1_5_hf": [asking(small), asking(small, IMAGES[5]), talks["llava1_5_hf"], text],
        "qwen2_audio": [*map(asking, [*SOUNDS, *sounds]), talks["qwen2_audio"], text],
    }
    limits = {"min_pixels": 5000, "max_pixels": 50000, "video_min_pixels": 4000, "video_max_pixels": 30000}
    sampling = {"fps": 7.5, "min_frames": 3, "max_frames": 11}
    found = {}
    for model, chosen in records.items():
        found[f"own {model}"] = (model, None, {}, chosen)
        found[f"named {model}"] = (model, model, {}, chosen)
    found["own nested"] = ("qwen2_5_vl-nested", None, {}, files)
    found["own small llava"] = ("llava1_5_hf-small", None, {}, [asking(small)])
    found["named small llava"] = ("llava1_5_hf-small", "llava1_5_hf", {}, [asking(small)])
    found["own settings"] = ("qwen2_vl", None, {"media_settings": limits | sampling}, files)
    found["named settings"] = ("qwen2_vl", "qwen2_vl", {"media_settings": limits | sampling}, vision)
    found["named shrinking"] = (
        "qwen2_vl",
        "qwen2_vl",
        {"media_settings": {"shrink_to_pixels": 40000}},
        files[:9],
    )
    loose = [untagged(asking(small, clip, "image-42-14.png"), keep) for keep in range(3)]
    loose.append({"messages": chat("<image> or <image>?", "An <image>."), "images": [small]})
    loose.append({"messages": chat("Draw.", "Here: <image>, done."), "images": [small]})
    loose.append({"messages": with_parts(talks["qwen2_vl"])[1:]})
    found["named layouts"] = ("qwen2_vl", "qwen2_vl", {"loss_scale": True}, loose)
    for (model, length), how in itertools.product(
        [("qwen2_vl", 380), ("llava1_5_hf", 1790), ("qwen2_audio", 80)], ["cut", "cut-left"]
    ):
        found[f"named {model} {how}"] = (
            model,
            model,
            {"max_length": length, "too_long": how},
            [talks[model]],
        )
    return found


def summary(row):
    """What is compared of a reference's row, or of tokenmill's through `as_reference`."""
    if isinstance(row, str):
        return "fails"
    values = json.dumps([row["input_ids"], row.get("labels"), row.get("loss_scale")])
    return f"{len(row['input_ids'])} {row['grids']} {hashlib.sha256(values.encode()).hexdigest()[:12]}"


def as_reference(encoder, record, template):
    """Processors give no labels, and only Qwen's give grids."""
    import tokenmill

    try:
        row = encoder.encode(record)
    except tokenmill.DataError as error:
        return str(error)
    media = sorted(row["media"], key=lambda item: item["type"])
    has_grids = all(item["grid"] and item["tokens"] * 4 == numpy.prod(item["grid"]) for item in media)
    kept = row if template else {"input_ids": row["input_ids"]}
    return {**kept, "grids": [item["grid"] for item in media] if has_grids else []}


def ask_references(all_jobs, folders, media, media_python, swift_python):
    """The rows of transformers' processors and of ms-swift, by job. `folders` has each model's."""
    find_packages = [swift_python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
    rows = {}
    for is_named in {bool(job[1]) for job in all_jobs.values()}:
        asked = {
            name: {
                "folder": str(folders[model]),
                "template": template,
                "options": options,
                "records": records if template else [*map(with_parts, records)],
            }
            for name, (model, template, options, records) in all_jobs.items()
            if bool(template) == is_named
        }
        packages = [subprocess.check_output(find_packages, text=True).strip()] if is_named else []
        with tempfile.TemporaryDirectory() as scratch:
            files = [Path(scratch, "jobs.json"), Path(scratch, "rows.json")]
            files[0].write_text(json.dumps(asked))
            script = Path(__file__).with_name("media_reference.py")
            subprocess.run([media_python, script, *files, *packages], cwd=media, check=True)
            rows |= json.loads(files[1].read_bytes())
    return rows
