"""Reads media headers for the engine, through the libraries that the models' processors load media with."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import importlib
import inspect
import io
import operator
import os
import reprlib
import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from tokenmill._core import Error

_PACKAGES = {"PIL.Image": "pillow", "av": "av", "soundfile": "soundfile"}
_EXIF_ORIENTATION = 0x0112
# Pillow reads the headers of JPEG and PNG from front to back, so a file's start will do.
_SEQUENTIAL_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG")
_BLOCK_SAMPLES = 1 << 18
# What libsndfile says of an Ogg file without an end, and of a FLAC file that was written to a pipe.
_UNKNOWN_LENGTHS = (0, 2**63 - 1)


class Header(NamedTuple):
    """As tokenmill::MediaHeader."""

    height: int = 0
    width: int = 0
    is_turned: bool = False
    frames: int = 0
    rate: float = 0.0


@functools.cache
def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        remedy = f"Run `pip install {_PACKAGES[name]}`, or install tokenmill with the extra [media]."
        raise Error(f"reading these media needs the package {_PACKAGES[name]}\n  {remedy}") from error


def _read_image(file: BinaryIO) -> Header:
    pillow = library("PIL.Image")
    try:
        image = pillow.open(file)
    except pillow.UnidentifiedImageError:
        raise ValueError("it is in no format that Pillow knows") from None
    return Header(image.height, image.width, _is_turned(image))


def _is_turned(image: Any) -> bool:
    # Pillow turns a TIFF by itself.
    if image.format == "TIFF" or image.info.keys().isdisjoint(["exif", "xmp"]):
        return False
    try:
        # A PNG's own method would decode the whole image, in search of more EXIF data.
        return library("PIL.Image").Image.getexif(image).get(_EXIF_ORIENTATION) in (5, 6, 7, 8)
    except Exception:  # Damaged EXIF data leave the pixels readable.
        return False


def _read_image_start(start: bytes) -> Header | None:
    """None unless the whole header is there."""
    if start.startswith(_SEQUENTIAL_SIGNATURES):
        with contextlib.suppress(Exception):
            file = io.BytesIO(start)
            header = _read_image(file)
            return header if file.tell() < len(start) else None
    return None


def open_container(file: BinaryIO) -> Any:
    # A playlist may name other places.
    return library("av").open(file, options={"protocol_whitelist": "none"}, metadata_errors="ignore")


def read_video(file: BinaryIO) -> Header:
    with open_container(file) as container:
        if not container.streams.video:
            raise ValueError("it has no video stream")
        stream = container.streams.video[0]
        # Matroska and WebM do not say how many frames they have.
        frames = stream.frames or sum(packet.size != 0 for packet in container.demux(stream))
        rate = stream.average_rate or stream.guessed_rate or 0
        return Header(stream.height, stream.width, frames=frames, rate=float(rate))


def read_audio(file: BinaryIO) -> Header:
    soundfile = library("soundfile")
    with contextlib.suppress(soundfile.SoundFileError), soundfile.SoundFile(file) as sound:
        frames = sound.frames
        # An MP3 file's length is only an estimate.
        if sound.format == "MP3":
            frames = sum(iter(lambda: len(sound.read(_BLOCK_SAMPLES, "int16")), 0))
        if frames not in _UNKNOWN_LENGTHS:
            return Header(frames=frames, rate=sound.samplerate)
    file.seek(0)
    return _decode_audio(file)


def _decode_audio(file: BinaryIO) -> Header:
    """For what libsndfile lacks, such as AAC, and for headers that do not count samples."""
    with open_container(file) as container:
        if not container.streams.audio:
            raise ValueError("it has no audio stream")
        frames = rate = 0
        for frame in container.decode(audio=0):
            frames, rate = frames + frame.samples, frame.sample_rate
        return Header(frames=frames, rate=rate)


def cause_of(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.encode(errors="backslashreplace").decode()


def read_header(kind: str, path: bytes, content: bytes) -> Header | str:
    """With a path, `content` may hold an image's start. A text says why the file cannot be read."""
    if path and (header := _read_image_start(content)):
        return header
    read = {"image": _read_image, "video": read_video, "audio": read_audio}[kind]
    try:
        with open(os.fsdecode(path), "rb") if path else io.BytesIO(content) as file:
            if not file.read(1):
                return "it is empty"
            file.seek(0)
            return read(file)
    except (Error, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        return cause_of(error)


@dataclasses.dataclass(frozen=True)
class Media:
    """The image, video or sound for which a `media_hook` is to give the tokens.

    `type` is "image", "video" or "audio". `index` is its position among the record's media of that type, from
    0. `file` is a path, a binary file with the bytes that the record holds, or a list of those for a video's
    frames.
    """

    type: str
    index: int
    file: Path | BinaryIO | list[Path | BinaryIO]


def media_of(kind: str, files: list[tuple[str, bytes, bytes]], index: int) -> Media:
    """From the engine's type, path and bytes of each file."""
    opened: list[Path | BinaryIO] = [
        Path(os.fsdecode(path)) if path else io.BytesIO(content) for _, path, content in files
    ]
    return Media(kind, index, opened[0] if files[0][0] == kind else opened)


Expansion = str | Sequence[int] | Mapping[str, Any]
MediaHook = Callable[[Media], Expansion]


def _find_function(name: str) -> tuple[Any, str | None]:
    """With the file that it was found in."""
    place, _, function = name.rpartition(":")
    if not place:
        raise ValueError(f"name a media hook as FILE.py:FUNCTION or MODULE:FUNCTION, not {name!r}")
    is_file = place.endswith(".py")
    if is_file and not os.path.isfile(place):
        raise FileNotFoundError(f"the media hook's file {place!r} does not exist")
    # As `python FILE.py` and `python -m MODULE` would find its imports.
    if (folder := str(Path(place).resolve().parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    names = runpy.run_path(place) if is_file else vars(importlib.import_module(place))
    if function not in names:
        raise ValueError(f"{place!r} has no {function!r}")
    return names[function], names.get("__file__")


def _digest_of(source: str | None) -> str:
    """Without a file, it is like no other."""
    if source is None or not os.path.isfile(source):
        return os.urandom(8).hex()
    return hashlib.sha256(Path(source).read_bytes()).hexdigest()[:16]


def _numbers_in(items: Any, what: str) -> list[int]:
    if not isinstance(items, bytes):
        with contextlib.suppress(TypeError):
            return list(map(operator.index, items))
    raise Error(f"the media hook must give {what}, not {reprlib.repr(items)}")


class Hook:
    """A user's media hook, as the engine calls it."""

    def __init__(self, given: str | MediaHook) -> None:
        if isinstance(given, str):
            self._function, source = _find_function(given)
            name = given.rpartition(":")[2]
        else:
            self._function, name = given, getattr(given, "__qualname__", "")
            # What a closure or an object holds is in no file.
            is_plain = inspect.isfunction(given) and not given.__closure__
            source = inspect.getfile(given) if is_plain else None
        if not callable(self._function):
            raise TypeError(f"a media hook must be a function, not {type(self._function).__name__}")
        # A broken build goes on only if this is the same.
        self.identity = f"{name} {_digest_of(source)}"

    def __call__(
        self, kind: str, files: list[tuple[str, bytes, bytes]], index: int
    ) -> tuple[str, list[int], list[int]] | str:
        try:
            result = self._function(media_of(kind, files, index))
        except (OSError, ValueError) as error:
            return cause_of(error)
        fields = result if isinstance(result, Mapping) else {"tokens": result}
        if "tokens" not in fields or fields.keys() - {"tokens", "grid"}:
            raise Error(f'the media hook must give "tokens" and perhaps "grid", not the keys {[*fields]}')
        tokens, grid = fields["tokens"], _numbers_in(fields.get("grid", ()), "a flat list as its grid")
        ids = [] if isinstance(tokens, str) else _numbers_in(tokens, "a text or a flat list of ids")
        if not all(0 <= number < 2**32 for number in ids):
            raise Error(
                "the media hook gave an id that the tokenizer lacks; a dataset holds no negative ones"
            )
        return tokens if isinstance(tokens, str) else "", ids, grid
