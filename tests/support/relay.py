"""An HTTP relay on loopback, which counts what passes and adds delay, errors and short replies.

python relay.py TARGET_PORT PORT DELAY      serves until it is killed, so a benchmark does not count its CPU
"""

import asyncio
import collections
import contextlib
import re
import sys
import threading
from dataclasses import dataclass


@dataclass
class Request:
    method: str
    path: str
    # By their names in lower case.
    headers: dict
    # The bytes of its body, and those of the reply's that the client was sent.
    up: int = 0
    down: int = 0


@dataclass
class Fault:
    # Before the request is passed on, in seconds.
    delay: float = 0
    # The reply, in place of the server's.
    status: int | None = None
    retry_after: int | None = None
    headers: dict | None = None
    # The connection ends after so many bytes of the request's body, or of the reply's.
    cut_up: int | None = None
    cut_down: int | None = None
    # The server is asked for at most so many bytes of the range.
    shorten: int | None = None
    # A bit is flipped in this byte of the reply's body.
    flip: int | None = None


class Relay:
    """`fault(request)` may return a Fault. `delay` is added to each request, and `requests` lists them."""

    def __init__(self, target_port, port=0):
        self.target_port = target_port
        self.reset()
        self._tasks = set()
        self._loop = asyncio.new_event_loop()
        starting = asyncio.start_server(self._serve, "127.0.0.1", port, backlog=1024, limit=1 << 20)
        self._server = self._loop.run_until_complete(starting)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def reset(self):
        self.delay, self.fault, self.requests = 0, lambda request: None, []
        # Each number cuts one body of more bytes than that.
        self.cuts = {"up": [], "down": []}

    def close(self):
        async def stop():
            self._server.close()
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _serve(self, client, to_client):
        # The loop keeps no task alive whose client has hung up.
        self._tasks.add(task := asyncio.current_task())
        task.add_done_callback(self._tasks.discard)
        with (
            contextlib.suppress(OSError, EOFError, asyncio.CancelledError),
            contextlib.closing(to_client),
        ):
            server, to_server = await asyncio.open_connection("127.0.0.1", self.target_port, limit=1 << 20)
            with contextlib.closing(to_server):
                while await self._exchange(client, to_client, server, to_server):
                    await to_client.drain()

    async def _exchange(self, client, to_client, server, to_server):
        """Whether the connection goes on."""
        head, headers = await _head(client)
        request = Request(*head.decode().split(" ", 2)[:2], headers)
        self.requests.append(request)
        fault = self.fault(request) or Fault()
        if "expect" in headers:
            to_client.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = await _body(client, headers)
        request.up = len(body)
        await asyncio.sleep(self.delay + fault.delay)
        if fault.status:
            said = {"Retry-After": fault.retry_after, "Content-Length": 0, **(fault.headers or {})}
            lines = "".join(f"{name}: {value}\r\n" for name, value in said.items() if value is not None)
            to_client.write(f"HTTP/1.1 {fault.status} Fault\r\n{lines}\r\n".encode())
            return True
        if fault.shorten and (span := re.fullmatch(r"bytes=(\d+)-(\d+)", headers.get("range", ""))):
            last = min(int(span[2]), int(span[1]) + fault.shorten - 1)
            head = head.replace(span[0].encode(), f"bytes={span[1]}-{last}".encode())
        cut = self._cut("up", body, fault.cut_up)
        to_server.write(head + body[:cut])
        if cut is not None:
            return False

        head, headers = await _head(server)
        while head[9:10] == b"1":
            head, headers = await _head(server)
        is_last = head.startswith(b"HTTP/1.0") or headers.get("connection") == "close"
        has_body = request.method != "HEAD" and head[9:12] not in (b"204", b"304")
        body = await _body(server, headers, to_end=is_last) if has_body else b""
        if fault.flip is not None and fault.flip < len(body):
            body = body[: fault.flip] + bytes([body[fault.flip] ^ 1]) + body[fault.flip + 1 :]
        cut = self._cut("down", body, fault.cut_down)
        request.down = len(body) if cut is None else cut
        to_client.write(head + body[:cut])
        return cut is None and not is_last

    def _cut(self, direction, body, after):
        if after is not None:
            return after if after < len(body) else None
        cuts = self.cuts[direction]
        return cuts.pop(0) if cuts and cuts[0] < len(body) else None


async def _head(stream):
    head = await stream.readuntil(b"\r\n\r\n")
    fields = (line.partition(":") for line in head.decode("latin-1").split("\r\n")[1:-2])
    return head, {name.lower(): value.strip() for name, _, value in fields}


async def _body(stream, headers, to_end=False):
    """As it was sent, with the marks of its chunks."""
    if "content-length" in headers:
        return await stream.readexactly(int(headers["content-length"]))
    if "chunked" not in headers.get("transfer-encoding", ""):
        return await stream.read() if to_end else b""
    pieces = [await stream.readuntil(b"\r\n")]
    while size := int(pieces[-1].split(b";")[0], 16):
        pieces += [await stream.readexactly(size + 2), await stream.readuntil(b"\r\n")]
    while pieces[-1] != b"\r\n":
        pieces.append(await stream.readuntil(b"\r\n"))
    return b"".join(pieces)


if __name__ == "__main__":
    relay = Relay(int(sys.argv[1]), int(sys.argv[2]))
    relay.delay = float(sys.argv[3])
    # Nobody reads them, and the collector would walk them again and again.
    relay.requests = collections.deque(maxlen=0)
    print(relay.url, flush=True)
    threading.Event().wait()
