"""One try at a range of a dataset's file, on each kind of server.

S3's client spends ten times as much on a small range as a bare request does. So it only signs a link to each
file, which is then read as any web server's is. It reads the ranges itself only where such links are refused.
"""

import asyncio
import contextlib
import posixpath
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from tokenmill import _core
from tokenmill._io import hub_files, remote, remote_replies, retry, urls
from tokenmill._io.range_web import Refusal, Web

T = TypeVar("T")

# S3's client renews temporary keys a quarter of an hour before they run out.
_LINK_SECONDS = 600
_MOST_LINKS = 1 << 16
_CLIENT_THREADS = 64


class Changed(Exception):
    """Two replies were of different versions of a file."""


class Transfer:
    """A request of the engine, and how far its tries have come."""

    def __init__(self, request: _core.RangeRequest) -> None:
        self.request = request
        self.offset, self.end = request.offset, request.offset + request.size
        self.asked_at = self.heard_at = time.monotonic()
        self.silences = 0
        self._is_described = False
        self._holdups = 0

    @property
    def is_whole(self) -> bool:
        return self._is_described and self.offset >= self.end

    @property
    def is_held_up(self) -> bool:
        return self._holdups != 0

    @contextlib.contextmanager
    def held_up(self) -> Iterator[None]:
        """For a wait that another request would not shorten."""
        self._holdups += 1
        try:
            yield
        finally:
            self._holdups -= 1
            self.asked_at = self.heard_at = time.monotonic()

    def describe(self, size: int, version: str) -> None:
        # A proxy may make a tag weak.
        if not self.request.describe(size, ascii(version.removeprefix("W/"))[1:-1]):
            raise Changed
        self.end, self._is_described = min(self.end, size), True

    def write(self, offset: int, content: bytes) -> None:
        if offset > self.offset:
            raise ConnectionError("the server sent another range than was asked for")
        self.request.write(offset, content)
        self.offset, self.heard_at = max(self.offset, offset + len(content)), time.monotonic()


@dataclass
class _Bucket:
    region: str | None = None
    refuses_links_until: float = 0


class Servers:
    def __init__(self) -> None:
        self._web = Web()
        # By URL: the link, and when it was asked for.
        self._links: dict[str, tuple[asyncio.Future[Any], float]] = {}
        self._buckets: dict[str, _Bucket] = {}
        self._askers: dict[tuple[str, str], remote_replies.Ask] = {}
        self._threads = asyncio.Semaphore(_CLIENT_THREADS)
        self._signing = asyncio.Lock()

    async def read(self, transfer: Transfer, is_repeat: bool) -> None:
        """Gives the transfer what one reply has of its range."""
        url = transfer.request.url
        scheme = url.partition(":")[0].lower()
        if scheme in ("s3", "s3a"):
            return await self._read_from_s3(transfer, is_repeat)
        if scheme not in ("http", "https"):
            return await self._read_by_client(transfer, is_repeat)
        link = await self._link(transfer, lambda: self._web.link_to(remote.locate(url)[1], is_signed=False))
        return await self._web.read(link, transfer, is_repeat)

    async def close(self) -> None:
        await self._web.close()

    async def _link(self, transfer: Transfer, make: Callable[[], Any]) -> Any:
        async def make_in_turn() -> Any:
            # Or each thread of the first requests would set up a client of its own.
            async with self._signing:
                return await _in_thread(make)

        url, now = transfer.request.url, time.monotonic()
        if url not in self._links or now - self._links[url][1] > _LINK_SECONDS:
            if len(self._links) == _MOST_LINKS:
                self._links.clear()
            self._links[url] = asyncio.ensure_future(make_in_turn()), now
        link = self._links[url][0]
        try:
            if link.done():
                return link.result()
            with transfer.held_up():
                return await asyncio.shield(link)
        except Exception:
            self._links.pop(url, None)
            raise

    async def _read_from_s3(self, transfer: Transfer, is_repeat: bool) -> None:
        url = transfer.request.url
        bucket = self._buckets.setdefault(_bucket_of(url), _Bucket())
        # A second link helps if the keys have run out, or the bucket is in another region.
        for _ in range(2 if bucket.refuses_links_until < time.monotonic() else 0):
            link = await self._link(
                transfer, lambda: self._web.link_to(_sign(url, bucket.region), is_signed=True)
            )
            try:
                return await self._web.read(link, transfer, is_repeat)
            except Refusal as refusal:
                if refusal.status in (404, 408, 429) or refusal.status >= 500:
                    raise
                named = re.search(r"<Region>([\w-]+)<", refusal.text)
                bucket.region = refusal.headers.get(
                    "x-amz-bucket-region", named[1] if named else bucket.region
                )
            except OSError:
                # The client may have been given a certificate or a proxy of its own.
                if self._web.has_reached(link) or not transfer.request.is_first:
                    raise
            self._links.pop(url, None)
            is_repeat = True
        await self._read_by_client(transfer, is_repeat)
        if bucket.refuses_links_until < time.monotonic():
            bucket.refuses_links_until = time.monotonic() + _LINK_SECONDS

    async def _read_by_client(self, transfer: Transfer, is_repeat: bool) -> None:
        request = transfer.request
        arguments = request.url, transfer.offset, transfer.end, request.is_first
        with transfer.held_up():
            await self._threads.acquire()
        try:
            request.count(is_repeat)
            # The first ones wait for the client to be set up.
            with transfer.held_up() if not self._askers else contextlib.nullcontext():
                size, version, offset, content = await _in_thread(lambda: self._ask_client(*arguments))
        finally:
            self._threads.release()
        transfer.describe(size, version)
        transfer.write(offset, content)

    def _ask_client(self, url: str, start: int, end: int, is_first: bool) -> tuple[int, str, int, bytes]:
        """The file's size and version, and some bytes with their offset."""
        files, path = remote.locate(url, 0 if is_first else hub_files.LAST_SEEN)
        parsed, is_hub = urls.parse(url), isinstance(files, hub_files.HubFiles)
        # The replies of these say what they are of.
        info = None if parsed.scheme in ("s3", "s3a", "gs", "gcs") else _info(files, path)
        version = remote.version_of(info) if info else ""
        if info and start >= (end := min(end, info["size"])):
            return info["size"], version, start, b""
        if is_hub and is_first and path.endswith("/manifest.json"):
            files.find(posixpath.dirname(path))  # One listing, in place of some for each part.
        if len(self._askers) == _MOST_LINKS:
            self._askers.clear()
        ask = self._askers.get((url, version)) or remote_replies.asker_for(parsed)
        try:
            reply = ask(files, path, start, end)
        except Exception as error:
            if retry.status_of(error) != 416 and not re.search("InvalidRange|not satisfiable", repr(error)):
                raise
            return _info(files, path)["size"], "", start, b""
        self._askers[url, version] = ask
        with contextlib.ExitStack() as opened:
            opened.callback(reply.close)
            pieces: list[bytes] = []
            offset = reply.offset
            while offset < end and (piece := reply.read(min(end - offset, 4 << 20))):
                offset += len(piece)
                pieces = [*pieces, piece] if offset > start else []
        content = b"".join(pieces)
        if info and not is_hub and remote.version_of(_info(files, path)) != version:
            raise Changed
        size = info["size"] if info else _info(files, path)["size"] if reply.size is None else reply.size
        return size, version or reply.version, offset - len(content), content


def _info(files: Any, path: str) -> dict[str, Any]:
    files.invalidate_cache(path)
    info: dict[str, Any] = files.info(path)
    if info["type"] != "file":
        raise FileNotFoundError(path)
    return info


def _bucket_of(url: str) -> str:
    """With the credentials, if there are any."""
    return url[: url.find("/", max(url.rfind("@"), url.find("//") + 2))]


def _sign(url: str, region: str | None) -> str:
    files, path = remote.locate(url)
    options = files.storage_options
    # Without it, the client signs links in a way that newer buckets refuse.
    config = {"signature_version": "s3v4", **(options.get("config_kwargs") or {})}
    client = {**(options.get("client_kwargs") or {}), **({"region_name": region} if region else {})}
    signer = type(files)(**{**options, "config_kwargs": config, "client_kwargs": client})
    return str(signer.url(path, expires=6 * _LINK_SECONDS))


async def _in_thread(call: Callable[[], T]) -> T:
    """An executor's threads would keep the process from exiting while a server is silent."""
    loop = asyncio.get_running_loop()
    result: asyncio.Future[T] = loop.create_future()

    def hand_over(give: Callable[[Any], None], value: Any) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            loop.call_soon_threadsafe(lambda: None if result.done() else give(value))

    def run() -> None:
        try:
            hand_over(result.set_result, call())
        except Exception as error:
            hand_over(result.set_exception, error)

    threading.Thread(target=run, daemon=True).start()
    return await result
