"""A web server behind a relay, with datasets on it."""

import json
from types import SimpleNamespace

import pytest

import tokenmill
from building import TOKENIZER
from relay import Relay
from remote_reading import files_of, varied_texts
from tokenmill._io import ranges, retry
from web_servers import Files, serving


class Lasting(Files):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send_content(self, content, **headers):
        # Hashing a whole file for each range would take most of the tests' time.
        super().send_content(content, **headers, ETag=f'"{hash(content)}"')


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """The folder of "text", in three parts; "other", of the same sizes; "chat"; and "single", in one part."""
    folder = tmp_path_factory.mktemp("data")
    texts = varied_texts(3000)
    for name, own in (("text", texts), ("other", [*texts[999::-1], *texts[1000:]])):
        for start in range(0, 3000, 1000):
            rows = [{"text": text, "id": n} for n, text in enumerate(own[start : start + 1000])]
            source = folder / f"{start}.jsonl"
            source.write_text("".join(json.dumps(row) + "\n" for row in rows))
            tokenmill.build(source, TOKENIZER, folder / name, keep="id", append=start != 0)
    tokenmill.merge(folder / "text", folder / "single")
    turns = [[{"role": "user", "content": t[:30]}, {"role": "assistant", "content": t}] for t in texts[:600]]
    template = str(TOKENIZER.parent / "chat_template.jinja")
    chats = [{"messages": messages} for messages in turns]
    tokenmill.build(chats, TOKENIZER, folder / "chat", kind="chat", chat_template=template)
    return folder


@pytest.fixture(scope="session")
def servers():
    with serving(Lasting) as server:
        relay = Relay(server.server_port)
        yield server, relay
        relay.close()


@pytest.fixture
def web(servers, data, monkeypatch):
    """`web.url` has what `data` has."""
    server, relay = servers
    monkeypatch.setattr(retry, "_PAUSES", (0, 0, 0))
    monkeypatch.setattr(ranges, "_PATIENCE_SECONDS", 60)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    relay.reset()
    server.files, server.knows_ranges, server.file_headers = files_of(data, "data"), True, {}

    def fetched(ending):
        return [request for request in relay.requests if request.path.endswith(ending)]

    return SimpleNamespace(url=f"{relay.url}/data", server=server, relay=relay, fetched=fetched)
