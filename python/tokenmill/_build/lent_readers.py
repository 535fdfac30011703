"""Zip archives and YAML, which the engine reads through Python's libraries."""

import itertools
import json
import lzma
import zipfile
import zlib
from pathlib import Path, PurePosixPath

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)


class Unreadable(Exception):
    """The engine reports it as a bad record. Its arguments are whether the file is damaged, and the cause."""


class ZipMember:
    """The one file of an archive, as pandas reads a .csv.zip."""

    def __init__(self, location: Path | str) -> None:
        """A string is a URL."""
        if isinstance(location, str):
            from tokenmill._io.remote_file import open_remote

        try:
            archive = zipfile.ZipFile(open_remote(location) if isinstance(location, str) else location)
            members = [member for member in archive.infolist() if _is_data(member)]
            if len(members) != 1:
                raise Unreadable(False, f"the zip archive holds {len(members)} files, and only one is read")
            self.name = members[0].filename
            self._stream = archive.open(members[0])
        except _DAMAGE as error:
            raise Unreadable(True, f"the zip archive is cut off or damaged: {error}") from None
        except RuntimeError as error:  # A password, or a method that Python lacks.
            raise Unreadable(False, f"the zip archive cannot be read: {error}") from None

    def read(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except _DAMAGE as error:
            raise Unreadable(True, f"the zip archive is damaged here or before: {error}") from None


def _is_data(member: zipfile.ZipInfo) -> bool:
    parts = PurePosixPath(member.filename).parts
    return not member.is_dir() and not any(part.startswith(".") or part == "__MACOSX" for part in parts)


def configs_as_json(front_matter: bytes) -> str:
    """The `configs` of a dataset card, or false."""
    import yaml

    try:
        pieces = json.JSONEncoder(default=str).iterencode(yaml.safe_load(front_matter)["configs"])
        # YAML's aliases let a small text stand for an endless one, which is left cut and so invalid.
        text = "".join(itertools.islice(pieces, len(front_matter)))
        json.loads(text)
    except (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return "false"
    return text
