"""Loads media as a processor of transformers takes them."""

from __future__ import annotations

import copy
import io
import itertools
import math
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from tokenmill._chat.media import Media, library, open_container, read_audio, read_video

KINDS = ("image", "video", "audio")
_LIMITS = {"min_pixels": "shortest_edge", "max_pixels": "longest_edge"}
_FRAME_SETTINGS = ("fps", "num_frames", "min_frames", "max_frames")


def placeholder_of(processor: Any, kind: str) -> str:
    """Empty if the model takes no such medium."""
    parts = ["feature_extractor", "audio_processor"] if kind == "audio" else [f"{kind}_processor"]
    token = getattr(processor, f"{kind}_token", None)
    return str(token) if token and any(getattr(processor, part, None) for part in parts) else ""


def hears_videos(processor: Any) -> bool:
    return bool(getattr(processor, "load_audio_from_video", False))


def with_settings(processor: Any, settings: Mapping[str, Any]) -> Any:
    """A copy that follows a build's media settings."""
    processor = copy.copy(processor)
    for name, text in settings.items():
        if name.endswith("_token") or name == "shrink_to_pixels":
            continue
        if name == "audio_in_video" and hasattr(processor, "load_audio_from_video"):
            processor.load_audio_from_video = True
            continue
        is_video = name.startswith("video_") or name in _FRAME_SETTINGS
        key, owner = name.removeprefix("video_"), "video_processor" if is_video else "image_processor"
        value = float(text) if key == "fps" else int(float(text))
        part: Any = copy.copy(getattr(processor, owner, None))
        if key in _LIMITS and hasattr(part, "merge_size"):
            # Some processors pass limits of their own, whatever the part says.
            passed = "videos_kwargs" if is_video else "images_kwargs"
            arguments = dict(getattr(processor, passed, {}))
            size = {**dict(arguments.pop("size", part.size)), _LIMITS[key]: value}
            part.size = type(part.size)(**size)
            setattr(processor, passed, arguments)
            if getattr(part, key, None) is not None:
                setattr(part, key, value)
        elif hasattr(part, key):
            setattr(part, key, value)
        else:
            raise ValueError(f"{type(processor).__name__} has no setting {name!r}")
        if key in ("fps", "num_frames"):
            part.do_sample_frames = True
            setattr(part, "num_frames" if key == "fps" else "fps", None)
        setattr(processor, owner, part)
    return processor


class Loading:
    """Loads images and videos as transformers does."""

    resizes = False

    def __init__(self, processor: Any) -> None:
        self.processor = processor

    def image(self, item: Media) -> Any:
        return _load_image(item.file)

    def video(self, item: Media) -> tuple[Any, Any]:
        """The frames, and their metadata."""
        return _load_video(self.processor.video_processor, item.file)


def inputs_for(
    processor: Any, rows: Sequence[Sequence[Media]], loading: type[Loading] = Loading
) -> dict[str, Any]:
    """All arguments but the text. Files are opened here, so the processor fetches nothing."""
    load = loading(processor)
    inputs: dict[str, Any] = {"do_resize": False} if load.resizes else {}
    if any(images := [[load.image(item) for item in row if item.type == "image"] for row in rows]):
        inputs["images"] = images
    if videos := [load.video(item) for row in rows for item in row if item.type == "video"]:
        inputs["videos"], inputs["video_metadata"] = map(list, zip(*videos, strict=True))
        inputs["do_sample_frames"] = False
        # The Omni processors time a video's frames by this argument alone.
        if hasattr(processor, "load_audio_from_video") and (fps := processor.video_processor.fps):
            inputs["fps"] = fps
    heard = ("audio", "video") if videos and hears_videos(processor) else ("audio",)
    sounds = [[item for item in row if item.type in heard] for row in rows]
    if any(sounds):
        inputs["audio"] = _load_sounds(processor, [row for row in sounds if row])
    if "video" in heard:
        numbers = itertools.count()
        inputs["audio_from_video_indices"] = [
            next(numbers) if item.type == "video" else None for row in sounds for item in row
        ]
    return inputs


def opened(file: Any) -> BinaryIO:
    """Of a path, or of a BytesIO, which stays open."""
    return file.open("rb") if isinstance(file, Path) else io.BytesIO(file.getvalue())


def _load_image(file: Any) -> Any:
    from transformers.image_utils import load_image

    with library("PIL.Image").open(file) as image:
        return load_image(image)


def _load_video(video_processor: Any, file: Any) -> tuple[Any, Any]:
    """The frames that the processor would choose. PyAV reads them, as it has read the header."""
    import numpy as np
    from transformers.video_utils import VideoMetadata

    if isinstance(file, list):
        frames = np.stack([np.asarray(_load_image(frame)) for frame in file])
        return frames, VideoMetadata(len(file), frames_indices=[*range(len(file))])
    with opened(file) as stream:
        header = read_video(stream)
        duration = header.frames / header.rate
        metadata = VideoMetadata(header.frames, header.rate, header.width, header.height, duration)
        chosen = range(header.frames)
        # SmolVLM's processor turns sampling on by itself.
        if video_processor.do_sample_frames or type(video_processor).__name__ == "SmolVLMVideoProcessor":
            names = ("fps", "num_frames", "temporal_patch_size")
            asked = {name: getattr(video_processor, name, None) for name in names}
            chosen = video_processor.sample_frames(metadata=metadata, **asked)
        metadata.frames_indices = [*map(int, chosen)]
        stream.seek(0)
        return np.stack(decode_frames(stream, metadata.frames_indices)), metadata


def decode_frames(file: BinaryIO, numbers: list[int]) -> list[Any]:
    wanted, found = set(numbers), {}
    with open_container(file) as container:
        for number, frame in enumerate(container.decode(video=0)):
            if number in wanted:
                found[number] = frame.to_ndarray(format="rgb24")
            if len(found) == len(wanted):
                return [found[number] for number in numbers]
    raise ValueError("the video has fewer frames than its header says")


def _load_sounds(processor: Any, items: list[list[Media]]) -> list[Any]:
    extractor = getattr(processor, "feature_extractor", None) or processor.audio_processor
    rows = [[_load_sound(item.file, extractor.sampling_rate) for item in row] for row in items]
    if len(rows) > 1 and not getattr(processor, "audio_kwargs", {}).get("truncation", True):
        # Only the longest sound of a call loses its last, partial window. Each row was counted alone.
        hop = getattr(extractor, "hop_length", 1)
        rows = [[sound[: max(map(len, row)) // hop * hop] for sound in row] for row in rows]
    return [sound for row in rows for sound in row]


def _load_sound(file: Any, rate: int) -> Any:
    """With the length that the build has counted, from which decoders stray by a few samples."""
    import numpy as np

    if isinstance(file, list):
        raise ValueError("a list of frames has no sound")
    with opened(file) as stream:
        header = read_audio(stream)
    try:
        sound = _load_with_transformers(file, rate)
    except Exception:  # Without torchcodec, it reads only what libsndfile does, and its errors vary.
        sound = _decode_sound(file, rate)
    length = math.ceil(header.frames * (rate / header.rate))
    return np.pad(sound[:length], (0, max(length - len(sound), 0)))


def _load_with_transformers(file: Path | io.BytesIO, rate: int) -> Any:
    from transformers.audio_utils import load_audio

    if isinstance(file, Path):
        return load_audio(os.path.abspath(file), sampling_rate=rate)
    with tempfile.NamedTemporaryFile() as saved:
        Path(saved.name).write_bytes(file.getvalue())
        return load_audio(saved.name, sampling_rate=rate)


def _decode_sound(file: Path | io.BytesIO, rate: int) -> Any:
    import numpy as np

    resampler = library("av").AudioResampler("fltp", rate=rate)
    with opened(file) as stream, open_container(stream) as container:
        frames = itertools.chain(container.decode(audio=0), [None])
        return np.concatenate(
            [part.to_ndarray().mean(0) for frame in frames for part in resampler.resample(frame)]
        )
