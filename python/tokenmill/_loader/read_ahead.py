"""Fetches the items that a sampler is about to ask Sequences for, where the data is remote."""

import collections
import contextlib
import os
import threading
import time
from collections.abc import Iterator, Sequence

from tokenmill import _core

_MOST_BYTES_AHEAD = 16 << 20
# Calls ahead for each that was as expected.
_GROWTH = 4


class ReadAhead:
    """A sampler that does not shuffle moves each call's items on by the same stride, also for one worker of
    one rank among many. Of any other, only the items of the call at hand are known."""

    def __init__(self, sequences: _core.Sequences, size: int) -> None:
        self._sequences, self._size = sequences, size
        self._start_anew()

    def _start_anew(self) -> None:
        self._process, self._lock = os.getpid(), threading.Lock()
        self.waited_seconds = 0.0
        self._in_use: dict[int, _core.FetchedSteps | None] = {}
        self._last: Sequence[int] = ()
        self._stride = self._streak = self._calls_ahead = self._bytes_of_call = 0
        # With how many calls each is still for.
        self._fetched: collections.deque[tuple[_core.FetchedSteps, int]] = collections.deque()

    @contextlib.contextmanager
    def serving(self, numbers: Sequence[int]) -> Iterator[None]:
        """Within a call for a batch, those for its items do not count."""
        if self._process != os.getpid():
            self._start_anew()
        thread, start = threading.get_ident(), time.perf_counter()
        if thread in self._in_use:
            yield
            return
        self._in_use[thread] = self._advance(numbers)
        try:
            yield
        finally:
            del self._in_use[thread]
            self.waited_seconds += time.perf_counter() - start

    def _advance(self, numbers: Sequence[int]) -> _core.FetchedSteps | None:
        """Returns what keeps these items' bytes in memory."""
        with self._lock:
            stride = numbers[0] - self._last[0] if self._last else 0
            if stride and stride == self._stride and [n + stride for n in self._last] == list(numbers):
                self._streak += 1
            else:
                self._fetched.clear()
                self._stride, self._streak, self._calls_ahead = stride, 0, 0
            self._last = numbers
            room = min(_MOST_BYTES_AHEAD, _core.read_memory() // 16) // max(self._bytes_of_call, 1)
            wanted = 1 + min(_GROWTH * self._streak, room)
            if self._calls_ahead <= wanted // 2:
                try:
                    self._fetch(numbers, range(self._calls_ahead, wanted))
                except _core.DatasetError:
                    self._last = ()
                    return None  # It is raised again by the item that it belongs to.
            steps, calls = self._fetched.popleft()
            if calls > 1:
                self._fetched.appendleft((steps, calls - 1))
            self._calls_ahead -= 1
            return steps

    def _fetch(self, numbers: Sequence[int], calls: range) -> None:
        # Numbers count on through the epochs, and a loop ends with its own.
        start = numbers[0] - numbers[0] % self._size
        epoch = range(start, start + self._size)
        later = [n for call in calls for number in numbers if (n := number + call * self._stride) in epoch]
        is_every_item = self._streak != 0 and self._stride == len(numbers) == numbers[-1] + 1 - numbers[0]
        steps, size = self._sequences.fetch(
            later, is_every_item, self._fetched[-1][0] if self._fetched else None
        )
        self._fetched.append((steps, len(calls)))
        self._calls_ahead += len(calls)
        self._bytes_of_call = max(size // len(calls), self._bytes_of_call // 2, 16 << 10)
