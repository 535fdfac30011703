"""Hub ids, through the real client and a mock hub on the loopback interface."""

import hashlib
import http.server
import json
import os
import subprocess
import sys
import threading
import types
import urllib.parse

import pytest

import tokenmill

COMMITS = {"main": "a" * 40, "v2": "b" * 40}
SCRIPT = """
import json, sys, tokenmill
try:
    result = tokenmill.Tokenizer.load(sys.argv[1], **json.loads(sys.argv[2])).eos_token
except tokenmill.TokenizerError as error:
    result = str(error)
print(json.dumps([result, "huggingface_hub" in sys.modules]))
"""


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        path = urllib.parse.urlparse(self.path).path
        self.server.requests.append(path)
        words = path.removeprefix("/api/models").strip("/").split("/")
        if words[1] == "private" and self.headers["Authorization"] != "Bearer made-up":
            return self.answer(401)
        revision = words[3] if len(words) > 3 else "main"
        commit = COMMITS.get(revision, revision)
        if words[1] not in ("model", "private") or commit not in COMMITS.values():
            return self.answer(404)
        config = json.dumps({"eos_token": f"<{commit[0]}>"}).encode()
        files = {"tokenizer.json": self.server.tokenizer, "tokenizer_config.json": config, "model.bin": b"0"}
        tags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if "resolve" in words:
            return self.answer(200, files[words[4]], ETag=f'"{tags[words[4]]}"', X_Repo_Commit=commit)
        listing = {"id": "/".join(words[:2]), "sha": commit, "siblings": [{"rfilename": n} for n in files]}
        if "tree" in words:
            listing = [{"type": "file", "path": n, "size": len(files[n]), "oid": tags[n]} for n in files]
        return self.answer(200, json.dumps(listing).encode())

    def do_HEAD(self):
        self.do_GET()


@pytest.fixture
def hub(sample_tokenizer, tmp_path):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests = []
    server.tokenizer = (sample_tokenizer / "tokenizer.json").read_bytes()
    server.cache = tmp_path / "hub/models--org--model"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    kept = {
        name: value for name, value in os.environ.items() if "HF_" not in name and "PROXY" not in name.upper()
    }
    server.variables = kept | {
        "HF_HOME": str(tmp_path),
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }

    def load(name="org/model", variables=(), **options):
        """Returns the EOS or the error, and whether the client was imported."""
        arguments = [sys.executable, "-c", SCRIPT, name, json.dumps(options)]
        return json.loads(
            subprocess.check_output(arguments, env=server.variables | dict(variables), cwd=tmp_path)
        )

    server.load = load
    yield server
    server.shutdown()
    server.server_close()


def test_only_tokenizer_files_are_downloaded_and_then_come_from_the_cache(hub, native_command):
    assert hub.load() == ["<a>", True]
    assert not [path for path in hub.requests if "model.bin" in path]
    hub.requests.clear()
    assert hub.load() == ["<a>", False]
    subprocess.run([native_command, "encode", "-t", "org/model", "a"], env=hub.variables, check=True)
    assert not hub.requests
    assert hub.load(revision="v2") == ["<b>", True]
    assert "no such model or revision" in hub.load(revision="v3")[0]


def test_an_old_copy_is_checked_again_and_serves_without_a_network(hub):
    offline = {"HF_HUB_OFFLINE": "1"}
    assert "HF_HUB_OFFLINE" in hub.load(variables=offline)[0]
    assert not hub.requests
    hub.load()
    os.utime(hub.cache / "tokenmill/main", (0, 0))
    assert hub.load(variables=offline) == ["<a>", False]
    hub.shutdown()
    hub.server_close()
    assert hub.load() == ["<a>", True]
    (hub.cache / "snapshots" / COMMITS["main"] / "tokenizer_config.json").unlink()
    assert "lacks tokenizer_config.json" in hub.load(variables=offline)[0]


def test_a_private_model_needs_a_token(hub):
    assert "HF_TOKEN" in hub.load("org/private")[0]
    assert hub.load("org/private", token="made-up")[0] == "<a>"
    assert hub.load("org/private", revision="v2", variables={"HF_TOKEN": "made-up"})[0] == "<b>"


def test_modelscope_goes_through_its_client(sample_tokenizer, monkeypatch):
    calls = []

    def snapshot_download(model, **options):
        calls.append((model, options["revision"], "tokenizer.json" in options["allow_patterns"]))
        return sample_tokenizer

    monkeypatch.setitem(sys.modules, "modelscope", types.SimpleNamespace(snapshot_download=snapshot_download))
    assert tokenmill.Tokenizer.load("modelscope:org/model", revision="v2").eos_token == "<|endoftext|>"
    assert calls == [("org/model", "v2", True)]
    monkeypatch.setitem(sys.modules, "modelscope", None)
    with pytest.raises(tokenmill.TokenizerError, match="pip install modelscope"):
        tokenmill.Tokenizer.load("modelscope:org/model")
