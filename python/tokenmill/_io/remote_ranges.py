"""Reads chosen ranges of a file behind a URL, such as some row groups and columns of a Parquet file."""

import bisect
import io
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

# From its start to its end.
Span = tuple[int, int]

_AHEAD = 3
# A request costs more than so many needless bytes.
_MAX_GAP = 64 << 10
_MAX_STREAMS = 8


class Seekable(io.RawIOBase):
    _position = 0

    def _length(self) -> int:
        raise NotImplementedError

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._length())[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


class RemoteRanges(Seekable):
    """Fetches just what is read, until `plan` says what will be. For one thread at a time."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int, head: bytes, block: int) -> None:
        self._fetch, self._size, self._block = fetch, size, block
        # What was read of the file's two ends is not fetched again.
        self._head, self._tail = head, b""
        self._spans: list[Span] = []
        self._threads = ThreadPoolExecutor(_AHEAD)
        # By their numbers among the spans, the longest unused first.
        self._blocks: dict[int, Future[bytes]] = {}
        self._kept = 0

    def plan(self, spans: Iterable[Span], streams: int) -> None:
        """The spans will be read, up to `streams` of them side by side."""
        joined: list[Span] = []
        for start, end in sorted(spans):
            if joined and start - joined[-1][1] <= _MAX_GAP:
                start, earlier_end = joined.pop()
                end = max(end, earlier_end)
            joined.append((max(start, len(self._head)), min(end, self._size - len(self._tail))))
        self._spans = [
            (at, min(at + self._block, end)) for start, end in joined for at in range(start, end, self._block)
        ]
        self._kept = (1 + _AHEAD) * (1 + min(streams, _MAX_STREAMS))

    def _bytes_around(self, at: int, end: int) -> tuple[int, bytes]:
        """Bytes that include the one at `at`, and where they start."""
        tail_start = self._size - len(self._tail)
        if at < len(self._head):
            return 0, self._head
        if at >= tail_start:
            return tail_start, self._tail
        number = bisect.bisect_right(self._spans, (at, self._size)) - 1
        if number < 0 or at >= self._spans[number][1]:
            content = self._fetch(at, min(end, tail_start))
            if end >= tail_start:
                self._tail = content + self._tail
            return at, content
        for wanted in range(number, min(number + 1 + _AHEAD, len(self._spans))):
            known = self._blocks.pop(wanted, None)
            self._blocks[wanted] = known or self._threads.submit(self._fetch, *self._spans[wanted])
        while len(self._blocks) > self._kept:
            self._blocks.pop(next(iter(self._blocks))).cancel()
        return self._spans[number][0], self._blocks[number].result()

    def readinto(self, buffer: Any) -> int:
        into = memoryview(buffer).cast("B")
        first, end = self._position, min(self._position + len(into), self._size)
        while (at := self._position) < end:
            start, content = self._bytes_around(at, end)
            piece = memoryview(content)[at - start : end - start]
            into[at - first : at - first + len(piece)] = piece
            self._position += len(piece)
        return self._position - first

    def _length(self) -> int:
        return self._size

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._blocks.clear()
        super().close()
