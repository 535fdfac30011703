"""Reads a file behind a URL in blocks, ahead of its reader, and again after a broken connection."""

import contextlib
import copy
import functools
import weakref
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tokenmill._core import Error
from tokenmill._io import hub_files, remote, remote_replies, urls
from tokenmill._io.remote_ranges import RemoteRanges, Seekable
from tokenmill._io.remote_replies import Reply

_BLOCK = 4 << 20
_AHEAD = 3
_KEPT = 8
# What the engine reads to tell a file's format.
_HEAD = 65 << 10
_CHANGED = "the file changed while it was being read\n  Try again once it is complete."


class _Source:
    """Gives each block whole, and all of one version, whatever part of the file the server replies with."""

    def __init__(self, url: urls.Url, size: int | None, is_exact: bool = False) -> None:
        self.size = size
        # Then one reply serves many blocks, if they are read in order.
        self.ignores_ranges = False
        self._asks_to_end = url.is_web and not is_exact
        self._ask = remote_replies.asker_for(url, is_exact)
        self._first: Reply | None = None
        self._unfinished: list[Reply] = []
        # For a stream with neither size nor version: the count and checksum of the bytes so far.
        self._seen: tuple[int, int] | None = None

    def read(self, files: Any, path: str, start: int, end: int) -> bytes:
        block = b""
        while (at := start + len(block)) < self._within(end):
            kept = self._resume(at)
            reply = kept or self._open(files, path, at, self._within(end))
            with contextlib.ExitStack() as opened:
                opened.callback(reply.close)
                self._skip(reply, at)
                block += _take(reply, self._within(end) - at)
                if reply.offset == self._within(end):
                    if reply.offset != reply.end:
                        self._unfinished.append(reply)
                        opened.pop_all()
                elif self.size is not None:
                    if reply.offset != reply.end or reply.offset == at:
                        raise ConnectionError("the file ended early")
                # Without a length or chunks, only another reply tells the end from a broken connection.
                elif reply.ends_with_file or (not kept and reply.offset == at):
                    self.size = reply.offset
        if self._seen and self._seen[0] == start:
            self._seen = start + len(block), zlib.crc32(block, self._seen[1])
        return block

    def twin(self) -> "_Source":
        other = copy.copy(self)
        other._unfinished = []
        return other

    def close(self) -> None:
        self._resume(-1)

    def _within(self, end: int) -> int:
        return end if self.size is None else min(end, self.size)

    def _resume(self, at: int) -> Reply | None:
        try:
            reply = self._unfinished.pop()
        except IndexError:
            return None
        if reply.offset == at or (reply.offset < at and self.ignores_ranges and not self._seen):
            return reply
        reply.close()
        return None

    def _open(self, files: Any, path: str, at: int, end: int) -> Reply:
        reply = self._ask(files, path, 0 if self._seen else at, end)
        if self._first is None:
            self._first = reply
            if self.size is None and reply.size is None and not reply.version:
                self._seen = 0, 0
        if self.size is None or (reply is self._first and reply.encoding == remote_replies.UNPACKED):
            self.size = reply.size
        first = self._first
        is_other = (reply.version, reply.encoding) != (first.version, first.encoding) and reply.end != at
        if is_other or reply.size not in (None, self.size):
            reply.close()
            raise Error(_CHANGED)
        if reply.offset > at:
            reply.close()
            raise ConnectionError("the server sent another range than was asked for")
        self.ignores_ranges |= reply.offset < at or (not self._asks_to_end and reply.end != end)
        return reply

    def _skip(self, reply: Reply, to: int) -> None:
        count, expected = self._seen if self._seen and reply.offset == 0 else (0, 0)
        checksum = 0
        while reply.offset < to:
            is_compared = reply.offset < count
            piece = _take(reply, min(_BLOCK, (count if is_compared else to) - reply.offset))
            if not piece:
                raise ConnectionError("the file ended early")
            checksum = zlib.crc32(piece, checksum) if is_compared else checksum
        if checksum != expected:
            raise Error(_CHANGED)


def _take(reply: Reply, count: int) -> bytes:
    if reply.end is not None:
        count = min(count, reply.end - reply.offset)
    pieces = []
    while count > 0 and (piece := reply.read(count)):
        pieces.append(piece)
        count -= len(piece)
        reply.offset += len(piece)
    return b"".join(pieces)


class RemoteFile(Seekable):
    """For one thread at a time. Faults raise tokenmill.Error."""

    def __init__(self, url: str, size: int | None, version: str) -> None:
        self._url = url
        self._size = size
        self._version = version
        parsed = urls.parse(url)
        self._is_web = parsed.is_web
        self._source = _Source(parsed, size)
        self._threads = ThreadPoolExecutor(1 if parsed.is_web else _AHEAD)
        # By number, the longest unused first.
        self._blocks: dict[int, Future[bytes]] = {}
        # Of a large Parquet file, only some ranges may be needed. This asks for no more than it is told.
        is_table = (size or 0) > _BLOCK and parsed.shown.lower().endswith((".parquet", ".pq"))
        self._exact = _Source(parsed, size, is_exact=True) if is_table else None
        self._head = b""
        _open_files[url] = self

    def twin(self) -> "RemoteFile":
        """Another reader of the same version, which has the blocks that this one has."""
        other = RemoteFile(self._url, self._size, self._version)
        other._source = self._source.twin()
        other._exact, other._head = self._exact and self._exact.twin(), self._head
        blocks = dict(self._blocks).items()
        other._blocks = {number: block for number, block in blocks if block.done() and not block.cancelled()}
        return other

    def by_ranges(self) -> RemoteRanges | None:
        """None unless the file is a large table, on a server that knows ranges."""
        if self._exact and not self._head:
            self._head = self._fetch(self._exact, 0, _HEAD)
            if self._exact.ignores_ranges:
                self._exact.close()
                self._exact = None
        if not self._exact:
            return None
        return RemoteRanges(functools.partial(self._fetch, self._exact), self._size or 0, self._head, _BLOCK)

    def read_at(self, into: memoryview, offset: int) -> int:
        """Fills `into` unless the file ends first."""
        if offset + len(into) <= _HEAD and (ranges := self.by_ranges()):
            ranges.seek(offset)
            return ranges.readinto(into)
        done = 0
        while done < len(into):
            number, start = divmod(offset + done, _BLOCK)
            piece = memoryview(self._block(number))[start : start + len(into) - done]
            if not piece:
                break
            into[done : done + len(piece)] = piece
            done += len(piece)
        return done

    def _block(self, number: int) -> bytes:
        # Not after the first block alone, which may have been wanted only for the file's format.
        reads_ahead = number - 1 in self._blocks and (self._is_web or not self._source.ignores_ranges)
        for wanted in range(number, number + 1 + _AHEAD * reads_ahead):
            known = self._blocks.pop(wanted, None)
            self._blocks[wanted] = known or self._threads.submit(
                self._fetch, self._source, wanted * _BLOCK, (wanted + 1) * _BLOCK
            )
        # A table's index is in the last blocks, which are read first, and then again for their rows.
        last = ((self._size or 0) - 1) // _BLOCK
        while len(self._blocks) > _KEPT:
            self._blocks.pop(next(old for old in self._blocks if old not in (last - 1, last))).cancel()
        return self._blocks[number].result()

    def _fetch(self, source: _Source, start: int, end: int) -> bytes:
        def read(files: Any, path: str) -> bytes:
            # Another build of this process may have seen a later commit.
            if isinstance(files, hub_files.HubFiles) and remote.version_of(files.info(path)) != self._version:
                raise Error(_CHANGED)
            return source.read(files, path, start, end)

        return remote.attempt(self._url, read, hub_files.LAST_SEEN)

    def readinto(self, buffer: Any) -> int:
        count = self.read_at(memoryview(buffer).cast("B"), self._position)
        self._position += count
        return count

    def _length(self) -> int:
        return self._source.size or 0

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._blocks.clear()
        self._source.close()
        super().close()


_open_files: "weakref.WeakValueDictionary[str, RemoteFile]" = weakref.WeakValueDictionary()


def open_remote(url: str) -> RemoteFile:
    """For a file that the engine has found, and most likely has just read the start of."""
    if (known := _open_files.get(url)) and not known.closed:
        return known.twin()
    if entry := remote.find(url, hub_files.LAST_SEEN):
        return RemoteFile(url, entry[1], entry[2])
    raise Error(f"{urls.shown(url)} has been removed meanwhile")
