"""Finds, lists, writes and removes files behind URLs, through fsspec."""

import datetime
import functools
import os
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import unquote

import fsspec

from tokenmill._core import Error, shown_location, without_credentials

# The URL, the size if it is known, the version, and the path below the folder that was listed.
Entry = tuple[str, int | None, str, str]
T = TypeVar("T")

_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs", "http": "http", "https": "http"}
# What each store calls the thing that changes with a file's content, the surest first.
_VERSIONS = ("ETag", "etag", "generation", "blob_id", "Last-Modified", "mtime", "created")
_PAUSES = (0.1, 0.5, 2, 8, 20)
_STALL_SECONDS = 60


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def locate(url: str) -> tuple[Any, str]:
    """The file system, and the path in it."""
    if re.search(r"::[\w+]+://", url):
        raise ValueError("chained URLs are not supported")
    scheme, rest = url.split("://", 1)
    scheme = scheme.lower()
    url = f"{scheme}://{rest}"
    user = rest[: len(url) - len(shown_location(url))].removesuffix("@")
    # Their clients would take it for a name, and repeat it in errors.
    if user and scheme in ("gs", "gcs", "hf"):
        raise ValueError(f"{scheme}:// takes no credentials in the URL")
    options: dict[str, Any] = {"use_listings_cache": False} if _EXTRAS.get(scheme) in ("s3", "gs") else {}
    if user and _EXTRAS.get(scheme) == "s3":
        options["key"], _, options["secret"] = map(unquote, user.partition(":"))
        url = shown_location(url)
    try:
        files, path = (_web(os.getpid()), url) if is_web(url) else fsspec.core.url_to_fs(url, **options)
        return files, path
    except ImportError as error:
        if scheme not in _EXTRAS:
            raise
        raise ImportError(f"{scheme}:// needs `pip install 'tokenmill[{_EXTRAS[scheme]}]'`") from error


@functools.cache
def _web(process: int) -> Any:
    """One for each process, since a forked one cannot use its parent's."""
    import aiohttp

    # The engine unpacks what is compressed, and sizes and offsets are those of the stored bytes.
    session = {
        "timeout": aiohttp.ClientTimeout(total=None, sock_connect=_STALL_SECONDS, sock_read=_STALL_SECONDS),
        "auto_decompress": False,
        "headers": {"Accept-Encoding": "identity"},
        "trust_env": True,
    }
    return fsspec.filesystem("http", client_kwargs=session, skip_instance_cache=True)


def attempt(url: str, action: Callable[[Any, str], T]) -> T:
    """Calls `action` with the file system and the path, again after faults that may pass."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return action(*locate(url))
        except Exception as error:
            cause = _cause_of(error)
            pause = next(pauses, None) if _may_pass(cause) else None
            text = f"{type(cause).__name__}: {cause}".replace(url, shown_location(url))
        # Outside the handler, so that no traceback shows the first error with its credentials.
        if pause is None:
            raise Error(without_credentials(f"{shown_location(url)}: {text}"))
        time.sleep(pause)


def _cause_of(error: BaseException) -> BaseException:
    """fsspec reports every fault of a web server, and some of the hub, as a missing file."""
    return error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error


def _status_of(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    status = getattr(error, "status", 0) or getattr(error, "code", 0) or getattr(response, "status_code", 0)
    return status if isinstance(status, int) and 400 <= status < 600 else None


def _may_pass(error: BaseException) -> bool:
    if status := _status_of(error):
        return status >= 500 or status in (408, 429)
    lasting = (FileNotFoundError, PermissionError, ValueError, TypeError, ImportError, NotImplementedError)
    return not isinstance(error, lasting) and not re.search(
        "Credential|NoSuch|Validation|Offline", type(error).__name__
    )


def _entry(url: str, info: dict[str, Any], name: str = "") -> Entry:
    version = next((info[key] for key in _VERSIONS if info.get(key)), "")
    if isinstance(version, float):  # A listing may give a time as a number, and a look-up as a date.
        version = datetime.datetime.fromtimestamp(version, datetime.timezone.utc)
    size = info.get("size")
    return url, size, f"{size}/{version}".replace('"', "") if version else "", name


def find(url: str) -> Entry | None:
    def look(files: Any, path: str) -> Entry | None:
        files.invalidate_cache(path)
        try:
            info = files.info(path)
        except FileNotFoundError as error:
            if is_web(url) and error.__cause__ and _status_of(error.__cause__) not in (404, 410):
                raise
            return None
        return _entry(url, info) if info["type"] == "file" else None

    return attempt(url, look)


def list_files(url: str) -> list[Entry]:
    if is_web(url):
        return []
    shown = shown_location(url)
    wildcard = re.search(r"[*?[]", shown)
    pattern = shown[shown.rfind("/", 0, wildcard.start()) :] if wildcard else ""
    folder = url.removesuffix(pattern).rstrip("/")

    def look(files: Any, path: str) -> list[Entry]:
        files.invalidate_cache()
        try:
            found = files.glob(path + pattern, detail=True) if pattern else files.find(path, detail=True)
        except FileNotFoundError:
            return []
        for inner in [
            name for name, info in found.items() if info["type"] == "directory" and "**" not in pattern
        ]:
            found.update(files.find(inner, detail=True))
        # A store may spell the folder in its own way, but not with another count of slashes.
        depth = path.rstrip("/").count("/") + 1
        names = {
            name: "/".join(name.split("/")[depth:]) for name, info in found.items() if info["type"] == "file"
        }
        # Consoles mark a folder with an empty object whose name ends in a slash.
        return [
            _entry(f"{folder}/{inner}", found[name], inner)
            for name, inner in names.items()
            if inner and not inner.endswith("/")
        ]

    return attempt(folder, look)


def put(file: os.PathLike[str], url: str) -> None:
    def write(files: Any, path: str) -> None:
        # On an object store this could create a bucket.
        if not url.lower().startswith(("s3", "gs:", "gcs:", "hf:")):
            files.makedirs(files._parent(path), exist_ok=True)
        files.put_file(os.fspath(file), path)

    attempt(url, write)


def remove(url: str) -> None:
    def delete(files: Any, path: str) -> None:
        try:
            files.rm_file(path)
        except FileNotFoundError:
            return  # An earlier attempt got through.

    attempt(url, delete)
