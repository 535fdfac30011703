"""Finds, lists, writes and removes files behind URLs, through fsspec."""

import datetime
import functools
import os
import re
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import quote

import fsspec

from tokenmill._core import Error, without_credentials
from tokenmill._io import hub_files, retry, urls

# The URL, the size if it is known, the version, and the path below the folder that was listed.
Entry = tuple[str, int | None, str, str]
T = TypeVar("T")

_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs", "http": "http", "https": "http"}
# What each store calls the thing that changes with a file's content, the surest first.
_VERSIONS = ("ETag", "etag", "generation", "blob_id", "Last-Modified", "mtime", "created")
_STALL_SECONDS = 60


def locate(url: str, survey: int | None = None) -> tuple[Any, str]:
    """The file system, and the path in it. With a survey, it is only for reading."""
    parsed = urls.parse(url)
    extra = _EXTRAS.get(parsed.scheme)
    if parsed.login and parsed.scheme in ("gs", "gcs", "hf"):
        raise ValueError(f"{parsed.scheme}:// takes no credentials in the URL")
    if survey is not None and hub_files.serves(parsed.address):
        return hub_files.HubFiles(survey), parsed.address.removeprefix("hf://")
    options: dict[str, Any] = {"use_listings_cache": False} if extra in ("s3", "gs") else {}
    address = parsed.address
    if parsed.login and extra == "s3":
        options.update(key=parsed.user, secret=parsed.password)
    elif parsed.login and parsed.is_web:
        # Escaped, so that it is known again in the client's errors.
        login = f"{quote(parsed.user, safe='')}:{quote(parsed.password, safe='')}"
        address = address.replace("://", f"://{login}@", 1)
    elif parsed.login:
        address = address.replace("://", f"://{parsed.login}", 1)
    try:
        if parsed.is_web:
            return _web(os.getpid()), address
        files, path = fsspec.core.url_to_fs(address, **options)
        return files, path
    except ImportError as error:
        if extra is None:
            raise
        raise ImportError(f"{parsed.scheme}:// needs `pip install 'tokenmill[{extra}]'`") from error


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


def attempt(url: str, action: Callable[[Any, str], T], survey: int | None = None) -> T:
    """Calls `action` with the file system and the path, again after faults that may pass."""
    try:
        return retry.retrying(lambda: action(*locate(url, survey)))
    except Exception as error:
        text = describe(retry.cause_of(error), url)
    # Outside the handler, so that no traceback shows the first error with its credentials.
    raise Error(f"{urls.shown(url)}: {text}")


def describe(error: BaseException, url: str) -> str:
    try:
        parsed = urls.parse(url)
    except ValueError as refusal:
        return str(refusal)
    if type(error) is Error:
        return str(error)
    status = retry.status_of(error)
    if parsed.is_masked or (parsed.is_web and status):
        return f"HTTP status {status}" if status else type(error).__name__
    text = str(error).replace(url, parsed.shown).replace(parsed.address, parsed.shown)
    if parsed.is_web:
        # A query may come back in another spelling, without its scheme, or as that of a redirect.
        text = re.sub(r"\?\S+", "", text)
    elif parsed.password:
        given = parsed.login.partition(":")[2].removesuffix("@")
        for secret in (given, parsed.password, quote(parsed.password, safe="")):
            text = text.replace(secret, "...").replace(repr(secret)[1:-1], "...")
    return f"{type(error).__name__}: {without_credentials(text)}"


def version_of(info: dict[str, Any]) -> str:
    version = next((info[key] for key in _VERSIONS if info.get(key)), "")
    if isinstance(version, float):  # A listing may give a time as a number, and a look-up as a date.
        version = datetime.datetime.fromtimestamp(version, datetime.timezone.utc)
    elif isinstance(version, datetime.datetime):
        version = version.astimezone(datetime.timezone.utc)
    return f"{info.get('size')}/{version}".replace('"', "") if version else ""


def _entry(url: str, info: dict[str, Any], name: str = "") -> Entry:
    return url, info.get("size"), version_of(info), name


def find(url: str, survey: int = 0) -> Entry | None:
    def look(files: Any, path: str) -> Entry | None:
        files.invalidate_cache(path)
        try:
            info = files.info(path)
        except FileNotFoundError as error:
            if (
                urls.parse(url).is_web
                and error.__cause__
                and retry.status_of(error.__cause__) not in (404, 410)
            ):
                raise
            return None
        # Some servers answer HEAD with the length of that reply's own body.
        if info.get("size") == 0 and urls.parse(url).is_web:
            info = {**info, "size": None}
        return _entry(url, info) if info["type"] == "file" else None

    return attempt(url, look, survey)


def has_changed(url: str, version: str) -> bool:
    # The hub's files are read from the commit that they were found in.
    if not version or hub_files.serves(urls.parse(url).address):
        return False
    now = find(url)
    return now is None or now[2] != version


def list_files(url: str, survey: int = 0, *, may_be_glob: bool = True) -> list[Entry]:
    shown = urls.shown(url)
    if shown.startswith(("http://", "https://")):
        return []
    wildcard = re.search(r"[*?[]", shown) if may_be_glob else None
    pattern = shown[shown.rfind("/", 0, wildcard.start()) :] if wildcard else ""
    folder = url.rsplit("/", pattern.count("/"))[0].rstrip("/")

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
            _entry(urls.join(folder, inner), found[name], inner)
            for name, inner in names.items()
            if inner and not inner.endswith("/")
        ]

    return attempt(folder, look, survey)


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
