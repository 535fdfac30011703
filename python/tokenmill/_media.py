"""Reads media headers for the engine, through the libraries that the models' processors load media with."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import importlib
import inspect
import io
import operator
import os
import runpy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from tokenmill._core import Error

_PACKAGES = {"PIL.Image": "pillow", "av": "av", "soundfile": "soundfile"}
_EXIF_ORIENTATION = 0x0112
# Twice what any built-in family listens to.
_COUNTED_SECONDS = 60


class Header(NamedTuple):
    """As tokenmill::MediaHeader."""

    height: int = 0
    width: int = 0
    is_turned: bool = False
    frames: int = 0
    rate: float = 0.0


@functools.cache
def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        remedy = f"Run `pip install {_PACKAGES[name]}`, or install tokenmill with the extra [media]."
        raise Error(f"reading these media needs the package {_PACKAGES[name]}\n  {remedy}") from error


def _read_image(file: BinaryIO) -> Header:
    pillow = _library("PIL.Image")
    try:
        image = pillow.open(file)
    except pillow.UnidentifiedImageError:
        raise ValueError("it is in no format that Pillow knows") from None
    # Asked without need, Pillow would decode a whole PNG in search of EXIF data. It turns a TIFF by itself.
    has_exif = image.format != "TIFF" and not image.info.keys().isdisjoint(["exif", "xmp"])
    return Header(
        image.height, image.width, has_exif and image.getexif().get(_EXIF_ORIENTATION) in (5, 6, 7, 8)
    )


def _open_container(file: BinaryIO) -> Any:
    # A playlist may name other places.
    return _library("av").open(file, options={"protocol_whitelist": "none"}, metadata_errors="ignore")


def _read_video(file: BinaryIO) -> Header:
    with _open_container(file) as container:
        if not container.streams.video:
            raise ValueError("it has no video stream")
        stream = container.streams.video[0]
        # Matroska and WebM do not say how many frames they have.
        frames = stream.frames or sum(packet.size != 0 for packet in container.demux(stream))
        rate = stream.average_rate or stream.guessed_rate or 0
        return Header(stream.height, stream.width, frames=frames, rate=float(rate))


def _read_audio(file: BinaryIO) -> Header:
    soundfile = _library("soundfile")
    try:
        sound = soundfile.SoundFile(file)
    except soundfile.SoundFileError:
        file.seek(0)
        return _decode_audio(file)
    with sound:
        frames, most = sound.frames, _COUNTED_SECONDS * sound.samplerate
        # An MP3 file's length is only an estimate.
        if sound.format == "MP3" and (counted := len(sound.read(min(frames, most), "int16"))) < most:
            frames = counted
        return Header(frames=frames, rate=sound.samplerate)


def _decode_audio(file: BinaryIO) -> Header:
    """For what libsndfile lacks, such as AAC. Its headers do not count samples."""
    with _open_container(file) as container:
        if not container.streams.audio:
            raise ValueError("it has no audio stream")
        frames = rate = 0
        for frame in container.decode(audio=0):
            frames, rate = frames + frame.samples, frame.sample_rate
            if frames >= _COUNTED_SECONDS * rate:
                break
        return Header(frames=frames, rate=rate)


def _cause(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.encode(errors="backslashreplace").decode()


def read_header(kind: str, path: bytes, content: bytes) -> Header | str:
    """A text says why the file cannot be read."""
    read = {"image": _read_image, "video": _read_video, "audio": _read_audio}[kind]
    try:
        with open(os.fsdecode(path), "rb") if path else io.BytesIO(content) as file:
            return read(file)
    except (Error, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        return _cause(error)


@dataclasses.dataclass(frozen=True)
class Media:
    """What a media hook is asked about."""

    type: str
    """One of "image", "video" and "audio"."""
    index: int
    """Its position among the record's media of that type, from 0."""
    file: Path | BinaryIO | list[Path | BinaryIO]
    """A path, the bytes that the record holds, or a list of those for a video's frames."""


Expansion = str | Sequence[int] | Mapping[str, Any]
MediaHook = Callable[[Media], Expansion]


def _find_function(name: str) -> Any:
    place, _, function = name.rpartition(":")
    if not place:
        raise ValueError(f"name a media hook as FILE.py:FUNCTION or MODULE:FUNCTION, not {name!r}")
    names = runpy.run_path(place) if place.endswith(".py") else vars(importlib.import_module(place))
    if function not in names:
        raise ValueError(f"{place!r} has no {function!r}")
    return names[function]


class Hook:
    """A user's media hook, as the engine calls it."""

    def __init__(self, given: str | MediaHook) -> None:
        self._function = _find_function(given) if isinstance(given, str) else given
        if not callable(self._function):
            raise TypeError(f"a media hook must be a function, not {type(self._function).__name__}")
        try:
            code = Path(inspect.getfile(self._function)).read_bytes()
        except (OSError, TypeError):
            code = os.urandom(16)
        # A broken build goes on only if this is the same.
        self.identity = (
            f"{getattr(self._function, '__qualname__', '')} {hashlib.sha256(code).hexdigest()[:16]}"
        )

    def __call__(
        self, kind: str, files: list[tuple[str, bytes, bytes]], index: int
    ) -> tuple[str, list[int], list[int]] | str:
        opened: list[Path | BinaryIO] = [
            Path(os.fsdecode(path)) if path else io.BytesIO(content) for _, path, content in files
        ]
        try:
            result = self._function(Media(kind, index, opened[0] if files[0][0] == kind else opened))
        except (OSError, ValueError) as error:
            return _cause(error)
        tokens, grid = (
            (result["tokens"], result.get("grid", ())) if isinstance(result, Mapping) else (result, ())
        )
        if not isinstance(tokens, str) and not hasattr(tokens, "__iter__"):
            raise Error(f"the media hook must give a text or ids, not {type(tokens).__name__}")
        ids = [] if isinstance(tokens, str) else list(map(operator.index, tokens))
        if not all(0 <= number < 2**32 for number in ids):
            raise Error(
                "the media hook gave an id that the tokenizer lacks; a dataset holds no negative ones"
            )
        return tokens if isinstance(tokens, str) else "", ids, list(map(operator.index, grid))
