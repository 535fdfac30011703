"""Ranges over plain HTTP, through aiohttp."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import tempfile
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from tokenmill import _core

if TYPE_CHECKING:
    from tokenmill._io.range_servers import Transfer

_STALL_SECONDS = 60
_MOST_COPIES = 64
_SPAN = re.compile(r"bytes[ =](?:(\d+)-(\d+)|\*)/(\d+)")


class Link(NamedTuple):
    address: Any
    # Whether proxies and ~/.netrc may apply. aiohttp looks for them anew at each request, which is slow.
    uses_environment: bool
    is_signed: bool


class Refusal(Exception):
    def __init__(self, status: int, headers: Any, text: str) -> None:
        code = re.search(r"<Code>(\w+)<", text)
        super().__init__(f"HTTP status {status}" + (f", {code[1]}" if code else ""))
        self.status, self.headers, self.text = status, headers, text


class Web:
    def __init__(self) -> None:
        self._sessions: dict[bool, Any] = {}
        self._reached: set[str] = set()
        # Whole files of servers that ignore ranges, by address, size and version. They have no names.
        self._copies: dict[tuple[Any, int, str], IO[bytes]] = {}
        self._copying = asyncio.Lock()

    def link_to(self, address: str, is_signed: bool) -> Link:
        """Any thread may call it."""
        from urllib.request import getproxies

        from yarl import URL

        has_netrc = "NETRC" in os.environ or os.path.exists(os.path.expanduser("~/.netrc"))
        uses_environment = bool(getproxies().keys() - {"no"}) or (has_netrc and not is_signed)
        return Link(URL(address, encoded=is_signed), uses_environment, is_signed)

    def has_reached(self, link: Link) -> bool:
        return link.address.raw_host in self._reached

    async def read(self, link: Link, transfer: Transfer, is_repeat: bool) -> None:
        transfer.request.count(is_repeat)
        wanted = {"Range": f"bytes={transfer.offset}-{transfer.end - 1}"}
        session = self._session(link.uses_environment)
        async with session.get(link.address, headers=wanted, allow_redirects=not link.is_signed) as reply:
            self._reached.add(link.address.raw_host)
            headers = reply.headers
            if reply.status not in (200, 206, 416):
                raise Refusal(reply.status, headers, (await reply.content.read(4096)).decode("latin-1"))
            version = headers.get("ETag") or headers.get("Last-Modified", "")
            span = _SPAN.fullmatch(headers.get("Content-Range", ""))
            if reply.status == 416:
                return transfer.describe(int(span[3]) if span else transfer.offset, version)
            if (encoding := headers.get("Content-Encoding", "identity").lower()) not in (
                "identity",
                "aws-chunked",
                "",
            ):
                raise _core.Error(
                    f"it is served with the Content-Encoding {encoding[:20]!r}, which has no ranges\n"
                    "  Store a dataset's files as they are."
                )
            if reply.status == 200 and not span:
                return await self._read_whole(link, reply, version, transfer)
            if not span or not span[1]:
                raise ConnectionError("the server sent a part of the file, and did not say which")
            if reply.content_length not in (None, int(span[2]) + 1 - int(span[1])):
                raise ConnectionError("the length of the server's reply is not that of its range")
            transfer.describe(int(span[3]), version)
            return await _pass_on(reply, int(span[1]), transfer)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()
        for copy in self._copies.values():
            copy.close()

    def _session(self, uses_environment: bool) -> Any:
        if uses_environment not in self._sessions:
            import aiohttp

            self._sessions[uses_environment] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                # Its timer would be set anew for each piece. The carrier watches for silence.
                timeout=aiohttp.ClientTimeout(),
                headers={"Accept-Encoding": "identity"},
                auto_decompress=False,
                read_bufsize=1 << 20,
                trust_env=uses_environment,
            )
        return self._sessions[uses_environment]

    async def _read_whole(self, link: Link, reply: Any, version: str, transfer: Transfer) -> None:
        """The server ignores ranges, as `python -m http.server` does. The file is fetched to the disk."""
        size = reply.content_length
        if size is not None:
            transfer.describe(size, version)
            if transfer.request.offset == 0:
                return await _pass_on(reply, 0, transfer)
        # Without these, a copy could be taken for a later file.
        key = (link.address, size, version) if size is not None and version else None
        with transfer.held_up(), contextlib.ExitStack() as opened:
            async with self._copying:
                if key is None or (copy := self._copies.get(key)) is None:
                    os.makedirs(_core.cache_root(), exist_ok=True)
                    copy = opened.enter_context(tempfile.TemporaryFile(dir=_core.cache_root()))
                    while piece := await asyncio.wait_for(reply.content.readany(), _STALL_SECONDS):
                        copy.write(piece)
                    transfer.describe(copy.tell(), version)
                    if key is not None:
                        if len(self._copies) == _MOST_COPIES:
                            self._copies.pop(next(iter(self._copies))).close()
                        self._copies[key] = copy
                        opened.pop_all()
                copy.seek(transfer.offset)
                return transfer.write(transfer.offset, copy.read(max(0, transfer.end - transfer.offset)))


async def _pass_on(reply: Any, offset: int, transfer: Transfer) -> None:
    # Not readany(), which would join the pieces in one more copy.
    while not transfer.is_whole:
        piece, ends_chunk = await reply.content.readchunk()
        if not piece and not ends_chunk:
            return
        transfer.write(offset, piece)
        offset += len(piece)
