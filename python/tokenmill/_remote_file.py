"""Reads a file behind a URL in blocks, ahead of its reader, and again after a broken connection."""

import io
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tokenmill import _remote
from tokenmill._core import Error, shown_location

_BLOCK = 4 << 20
_AHEAD = 3
_KEPT = 8


class _Ranges:
    """An object store, which serves several blocks at once."""

    threads = _AHEAD

    def __init__(self, size: int) -> None:
        self._size = size

    def read(self, files: Any, path: str, start: int) -> bytes:
        end = min(start + _BLOCK, self._size)
        block: bytes = files.cat_file(path, start=start, end=end) if start < end else b""
        if start + len(block) < end:
            raise ConnectionError("the file ended early")
        return block


class _Stream:
    """A web server, which need not know ranges or sizes. One response serves while reading is in order."""

    threads = 1

    def __init__(self, size: int | None) -> None:
        self._size = size
        self._response: Any = None
        self._offset = 0

    def read(self, files: Any, path: str, start: int) -> bytes:
        if self._size is not None and start >= self._size:
            return b""
        try:
            if self._response is None or start != self._offset:
                self._connect(files, path, start)
            block = self._take(_BLOCK)
            if len(block) < _BLOCK and self._offset < (self._size or 0):
                raise ConnectionError("the file ended early")
        except BaseException:
            self._response = None
            raise
        if len(block) < _BLOCK:
            self._size = self._offset
        return block

    def _connect(self, files: Any, path: str, start: int) -> None:
        from fsspec.asyn import sync
        from fsspec.implementations.http import HTTPStreamFile

        if self._response is not None:
            self._response.close()
        session = sync(files.loop, files.set_session)
        headers = {"Range": f"bytes={start}-"} if start else {}
        self._response = HTTPStreamFile(files, path, loop=files.loop, session=session, headers=headers)
        self._offset = start if self._response.r.status == 206 else 0
        while self._offset < start and self._take(min(_BLOCK, start - self._offset)):
            pass

    def _take(self, count: int) -> bytes:
        pieces = []
        while count and (piece := self._response.read(count)):
            pieces.append(piece)
            count -= len(piece)
            self._offset += len(piece)
        return b"".join(pieces)


class RemoteFile(io.RawIOBase):
    """For one thread at a time. Faults raise tokenmill.Error."""

    def __init__(self, url: str, size: int | None) -> None:
        self._url = url
        self._size = size
        self._position = 0
        self._source = _Stream(size) if size is None or _remote.is_web(url) else _Ranges(size)
        self._threads = ThreadPoolExecutor(self._source.threads)
        # By number, the longest unused first.
        self._blocks: dict[int, Future[bytes]] = {}

    def read_at(self, into: memoryview, offset: int) -> int:
        """Fills `into` unless the file ends first."""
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
        in_order = number - 1 in self._blocks
        for wanted in range(number, number + 1 + _AHEAD * in_order):
            known = self._blocks.pop(wanted, None)
            self._blocks[wanted] = known or self._threads.submit(self._fetch, wanted)
        while len(self._blocks) > _KEPT:
            self._blocks.pop(next(iter(self._blocks))).cancel()
        return self._blocks[number].result()

    def _fetch(self, number: int) -> bytes:
        return _remote.attempt(self._url, lambda files, path: self._source.read(files, path, number * _BLOCK))

    def readinto(self, buffer: Any) -> int:
        count = self.read_at(memoryview(buffer).cast("B"), self._position)
        self._position += count
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size or 0)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._blocks.clear()
        super().close()


def open_remote(url: str) -> RemoteFile:
    if entry := _remote.find(url):
        return RemoteFile(url, entry[1])
    raise Error(f"{shown_location(url)} has been removed meanwhile")
