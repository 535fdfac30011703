"""Carries the engine's range requests on one thread, and repeats those that are slow or fail.

The engine queues requests and writes to a pipe, so its threads never need the GIL.
"""

import asyncio
import atexit
import contextlib
import math
import os
import random
import threading
import time

from tokenmill import _core
from tokenmill._io import remote, retry, urls
from tokenmill._io.range_servers import Changed, Servers, Transfer

_IN_FLIGHT = 128
# A request is sent again, beside the first, once it has been silent for this long or far longer than usual.
_PATIENCE_SECONDS = 1.0
_WATCH_SECONDS = 0.2
_MOST_TRIES_AT_ONCE = 3
_MOST_REPEATS_IN_FLIGHT = 16
_THROTTLED_SECONDS = 600
_SILENT_SECONDS = 60
_MOST_SILENCES = 5

# A forked child must not free its parent's, which would close their connections.
_carriers: list["_Carrier"] = []


def start(pipe: int) -> None:
    """The engine calls it once in each process."""
    _carriers.append(_Carrier(pipe))


class _Carrier:
    def __init__(self, pipe: int) -> None:
        self._pipe = pipe
        self._process = os.getpid()
        self._servers = Servers()
        self._tries: dict[Transfer, set[asyncio.Task[None]]] = {}
        # A moving average, over the requests that have ended.
        self._usual_seconds = 0.0
        self._is_watching = False
        self._loop = asyncio.SelectorEventLoop()
        self._loop.add_reader(pipe, self._wake)
        self._thread = threading.Thread(target=self._loop.run_forever, name="tokenmill-ranges", daemon=True)
        self._thread.start()
        atexit.register(self._stop)

    def _wake(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.read(self._pipe, 4096)
        self._take()

    def _take(self) -> None:
        for request in _core.take_range_requests(max(0, _IN_FLIGHT - len(self._tries))):
            transfer = Transfer(request)
            self._tries[transfer] = {self._loop.create_task(self._carry(transfer, False))}
        if self._tries and not self._is_watching:
            self._is_watching = True
            self._loop.call_later(_WATCH_SECONDS, self._repeat_stragglers)

    def _repeat_stragglers(self) -> None:
        now = time.monotonic()
        patience = max(_PATIENCE_SECONDS, 4 * self._usual_seconds)
        repeats = sum(len(tries) - 1 for tries in self._tries.values())
        for transfer, tries in list(self._tries.items()):
            silence, allowed = now - transfer.heard_at, patience * 2 ** (len(tries) - 1)
            if transfer.is_held_up:
                continue
            if silence > _SILENT_SECONDS:
                self._give_up_tries(transfer)
            elif (
                (silence > allowed or now - transfer.asked_at > 4 * allowed)
                and len(tries) < _MOST_TRIES_AT_ONCE
                and repeats < _MOST_REPEATS_IN_FLIGHT
            ):
                tries.add(self._loop.create_task(self._carry(transfer, True)))
                repeats += 1
        self._is_watching = False
        self._take()

    def _give_up_tries(self, transfer: Transfer) -> None:
        transfer.silences += 1
        if transfer.silences == _MOST_SILENCES:
            self._end(transfer, TimeoutError(f"no reply in {_MOST_SILENCES * _SILENT_SECONDS:g} seconds"))
            return
        for task in self._tries[transfer]:
            task.cancel()
        transfer.asked_at = transfer.heard_at = time.monotonic()
        self._tries[transfer] = {self._loop.create_task(self._carry(transfer, True))}

    async def _carry(self, transfer: Transfer, is_repeat: bool) -> None:
        try:
            await self._fetch(transfer, is_repeat)
        except Exception as error:
            self._end(transfer, error)
        else:
            self._usual_seconds += (time.monotonic() - transfer.asked_at - self._usual_seconds) / 32
            self._end(transfer, None)
        self._take()

    def _end(self, transfer: Transfer, error: Exception | None) -> None:
        outcome, message = _core.RangeOutcome.done, ""
        if error is not None:
            cause, url = retry.cause_of(error), transfer.request.url
            outcome, message = _outcome_of(error), f"{urls.shown(url)}: {remote.describe(cause, url)}"
        transfer.request.end(outcome, message.encode(errors="backslashreplace").decode())
        for other in self._tries.pop(transfer, set()) - {asyncio.current_task(self._loop)}:
            other.cancel()

    async def _fetch(self, transfer: Transfer, is_repeat: bool) -> None:
        failures, throttles, throttled_seconds = 0, 0, 0.0
        while not transfer.is_whole:
            before = transfer.offset
            try:
                await self._servers.read(transfer, is_repeat)
                if transfer.offset == before and not transfer.is_whole:
                    raise ConnectionError("the server sent none of the range")
            except Exception as error:
                cause = retry.cause_of(error)
                if retry.status_of(cause) in (429, 503) or "SlowDown" in repr(cause.__cause__):
                    # Spread out, or all ranks would come back at the same moment.
                    pause = retry._PAUSES[min(throttles, len(retry._PAUSES) - 1)] * random.uniform(0.5, 1)
                    pause = max(pause, retry.asked_pause(cause))
                    throttles, throttled_seconds = throttles + 1, throttled_seconds + max(pause, 0.1)
                else:
                    failures = 0 if transfer.offset > before else failures
                    pause = max((*retry._PAUSES, math.inf)[failures], retry.asked_pause(cause))
                    failures += 1
                is_over = throttled_seconds > _THROTTLED_SECONDS or pause > _THROTTLED_SECONDS
                if is_over or isinstance(error, Changed) or not retry.may_pass(cause):
                    raise
                with transfer.held_up():
                    await asyncio.sleep(pause)
            is_repeat = True

    def _stop(self) -> None:
        async def end_all() -> None:
            self._loop.remove_reader(self._pipe)
            for transfer in self._tries:
                transfer.request.end(_core.RangeOutcome.failed, "the process is exiting")
            self._tries.clear()
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._servers.close()

        if self._process == os.getpid():
            _core.refuse_range_requests()
            asyncio.run_coroutine_threadsafe(end_all(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()


def _outcome_of(error: Exception) -> _core.RangeOutcome:
    cause = retry.cause_of(error)
    status = retry.status_of(cause)
    if isinstance(error, Changed):
        return _core.RangeOutcome.changed
    if status in (404, 410) or (isinstance(error, FileNotFoundError) and not status):
        return _core.RangeOutcome.missing
    if status in (401, 403) or isinstance(error, PermissionError):
        return _core.RangeOutcome.denied
    return _core.RangeOutcome.failed
