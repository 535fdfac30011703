"""Asks each kind of server for a range of a file's stored bytes, and keeps what it says about them."""

import contextlib
import functools
import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from fsspec.asyn import sync

from tokenmill._core import Error
from tokenmill._io import hub_files, retry
from tokenmill._io.urls import Url

# Takes the file system, the path, and the range's start and end.
Ask = Callable[[Any, str, int, int], "Reply"]
# As an encoding: the server has unpacked the file, so its stored size does not hold.
UNPACKED = "unpacked"
_STALL_SECONDS = 60


@dataclass
class Reply:
    # Gives up to so many bytes, and none at the end.
    read: Callable[[int], bytes]
    # The place in the file of the next byte, and of the reply's end.
    offset: int
    end: int | None
    # Of the whole file.
    size: int | None = None
    version: str = ""
    encoding: str = ""
    # If the size is unknown: whether its end is surely that of the file.
    ends_with_file: bool = True
    close: Callable[[], object] = lambda: None


def asker_for(url: Url, is_exact: bool = False) -> Ask:
    if is_exact and url.is_web:
        return functools.partial(_web, is_exact=True)
    if hub_files.serves(url.address):
        return _Hub().ask
    askers: dict[str, Ask] = {"http": _web, "https": _web, "s3": _s3, "s3a": _s3, "gs": _gcs, "gcs": _gcs}
    return askers.get(url.scheme, _any)


def _reply(headers: Mapping[str, str], read: Callable[[int], bytes], is_partial: bool = False) -> Reply:
    said = {name.lower(): value for name, value in headers.items()}
    encoding = said.get("content-encoding", "").lower().replace("identity", "")
    # The engine knows gzip and zstd by their first bytes.
    if unknown := re.search(r"\b(br|deflate|compress)\b", encoding):
        raise Error(
            f"its Content-Encoding, {unknown[1]}, cannot be read\n  Store it plain, or as gzip or zstd."
        )
    length = int(said["content-length"]) if "content-length" in said else None
    reply = Reply(read, 0, length, length, said.get("etag") or said.get("last-modified", ""), encoding)
    if span := re.fullmatch(r"bytes[ =](\d+)-(\d+)/(?:(\d+)|\*)", said.get("content-range", "")):
        reply.offset, reply.end, reply.size = (
            int(span[1]),
            int(span[2]) + 1,
            int(span[3]) if span[3] else None,
        )
        if length not in (None, reply.end - reply.offset):
            raise ConnectionError("the length of the server's reply is not that of its range")
    elif is_partial:
        raise ConnectionError("the server sent a part of the file, and did not say which")
    reply.ends_with_file = not span and "chunked" in said.get("transfer-encoding", "")
    return reply


def _web(files: Any, path: str, start: int, end: int, is_exact: bool = False) -> Reply:
    """By default to the file's end, since a web server need not know ranges."""

    async def get() -> Any:
        headers = {"Range": f"bytes={start}-{end - 1 if is_exact else ''}"} if start or is_exact else {}
        return await (await files.set_session()).get(files.encode_url(path), headers=headers)

    response = sync(files.loop, get)
    with contextlib.ExitStack() as opened:
        opened.callback(files.loop.call_soon_threadsafe, response.close)
        if response.status == 416:
            return Reply(lambda _: b"", start, start)
        if response.status not in (200, 206):
            from aiohttp import ClientResponseError

            raise ClientResponseError(
                response.request_info, (), status=response.status, headers=response.headers
            )
        reply = _reply(
            response.headers,
            lambda count: sync(files.loop, response.content.read, count),
            response.status == 206,
        )
        reply.close = opened.pop_all().close
        return reply


def _s3(files: Any, path: str, start: int, end: int) -> Reply:
    bucket, key, version = files.split_path(path)
    more = {"VersionId": version} if version else {}
    got = files.call_s3("get_object", Bucket=bucket, Key=key, Range=f"bytes={start}-{end - 1}", **more)
    body, details = got["Body"], got["ResponseMetadata"]
    reply = _reply(
        details["HTTPHeaders"],
        lambda count: sync(files.loop, body.read, count),
        details["HTTPStatusCode"] == 206,
    )
    reply.close = lambda: files.loop.call_soon_threadsafe(body.close)
    return reply


def _gcs(files: Any, path: str, start: int, end: int) -> Reply:
    """GCS unpacks an object that is stored as gzip, and then ignores ranges, unless gzip is accepted."""
    session = {**files.session_kwargs, "auto_decompress": False}
    raw = type(files)(**{**files.storage_options, "session_kwargs": session})
    wanted = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "gzip"}
    headers, content = raw.call("GET", raw.url(path), headers=wanted)
    reply = _reply(headers, io.BytesIO(content).read)
    if "Content-Range" not in headers and not reply.encoding:
        details = files.info(path)
        # A proxy may have dropped the header.
        if details.get("contentEncoding") == "gzip":
            reply.encoding, reply.size = UNPACKED, len(content)
    return reply


class _Hub:
    """Asks the hub once where a large file lies, since its storage has no rate limit and the hub has."""

    def __init__(self) -> None:
        self._place: str | None = None

    def ask(self, files: Any, path: str, start: int, end: int) -> Reply:
        import huggingface_hub as hub

        utils: Any = hub.utils
        url = place = files.url(path)
        is_reused = self._place is not None
        if end - start < files.info(path)["size"]:
            place = self._place = self._place or hub.get_hf_file_metadata(url).location
        headers = utils.build_hf_headers() if urlsplit(place).netloc == urlsplit(url).netloc else {}
        headers |= {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        try:
            response = utils.get_session().get(place, headers=headers, timeout=_STALL_SECONDS)
            utils.hf_raise_for_status(response)
        except Exception as error:
            self._place = None
            if is_reused and retry.status_of(error) in (400, 401, 403):
                raise ConnectionError("the file's signed link has run out") from None
            raise
        said = dict(response.headers)
        if "Content-Encoding" in response.headers and response.status_code == 200:
            said = {"Content-Length": str(len(response.content))}  # The client has unpacked it.
        return _reply(said, io.BytesIO(response.content).read, response.status_code == 206)


def _any(files: Any, path: str, start: int, end: int) -> Reply:
    content = files.cat_file(path, start=start, end=end)
    if len(content) != end - start:
        raise ConnectionError(f"{len(content):,} bytes came for a range of {end - start:,}")
    return Reply(io.BytesIO(content).read, start, end)
