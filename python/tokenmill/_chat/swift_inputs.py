"""Loads the media of a named template's rows as ms-swift does."""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Sequence
from typing import Any

from tokenmill._chat.media import Media, library, read_video
from tokenmill._chat.processor_inputs import Loading, decode_frames, opened

_LISTED_FPS = 2


@dataclasses.dataclass(frozen=True)
class StoredMedia(Media):
    grid: Sequence[int] = ()


class SwiftLoading(Loading):
    """ms-swift ignores EXIF orientation."""

    def image(self, item: Media) -> Any:
        return _load_as_stored(item.file)


class GridLoading(Loading):
    """For Qwen, ms-swift picks the frames and the size itself. A row's grid tells what it has picked."""

    resizes = True

    def image(self, item: Media) -> Any:
        image = _load_as_stored(item.file)
        return image.resize(_size_of(item, self.processor.image_processor, image.size))

    def video(self, item: Media) -> tuple[Any, Any]:
        import numpy as np
        import torch
        from transformers.video_utils import VideoMetadata

        assert isinstance(item, StoredMedia)
        part = self.processor.video_processor
        count = item.grid[0] * part.temporal_patch_size
        if isinstance(item.file, list):
            size = _size_of(item, part)
            frames = [np.asarray(_load_as_stored(frame).resize(size)) for frame in item.file]
            frames += frames[-1:] * (count - len(frames))
            return np.stack(frames), VideoMetadata(
                count, part.fps or _LISTED_FPS, frames_indices=[*range(count)]
            )
        with opened(item.file) as file:
            header = read_video(file)
            width, height = _size_of(item, part, (header.width, header.height))
            chosen = torch.linspace(0, header.frames - 1, count).round().long().tolist()
            file.seek(0)
            video = torch.from_numpy(np.stack(decode_frames(file, chosen))).permute(0, 3, 1, 2)
        transforms = importlib.import_module("torchvision.transforms.functional")
        video = transforms.resize(
            video, [height, width], transforms.InterpolationMode.BICUBIC, antialias=True
        )
        # The processor takes the first video's order of axes for that of all.
        return video.permute(0, 2, 3, 1).numpy(), VideoMetadata(
            header.frames, header.rate, frames_indices=chosen
        )


def _load_as_stored(file: Any) -> Any:
    with library("PIL.Image").open(file) as image:
        return image.convert("RGB")


def _size_of(item: Media, part: Any, found: tuple[int, int] | None = None) -> tuple[int, int]:
    """The grid's width and height. Each must be within a step of `found`, at one scale."""
    assert isinstance(item, StoredMedia)
    width, height = item.grid[2] * part.patch_size, item.grid[1] * part.patch_size
    if found:
        step = part.patch_size * part.merge_size
        # A side may have been rounded to whole pixels first, by shrink_to_pixels.
        scales = [
            ((side - 1.1 * step) / given, (side + 1.1 * step) / given)
            for side, given in zip((width, height), found, strict=True)
        ]
        if max(least for least, _ in scales) > min(most for _, most in scales):
            raise ValueError(f"it has {found[0]} x {found[1]} pixels, and the build saw another shape")
    return width, height
