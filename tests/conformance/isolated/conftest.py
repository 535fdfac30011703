"""test_clusters.py runs these cases. Their files are not named test_*, so nothing else collects them."""

import contextlib
import json
import os
import socket
import subprocess
import threading
import time
import urllib.request

import pytest

from building import Builder, jsonl, many_texts, write
from loopback import require_only_loopback

KEY, SECRET = "dummy-key", "dummy/SECRET"
S3_PORT, RELAY_PORT = 8333, 8444


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Before any server or client starts, and so inherited by all."""
    require_only_loopback()
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("AWS_", "GOOGLE_", "HF_", "RAY_", "XDG_")):
            del os.environ[name]
    os.environ.update(
        HOME=str(home),
        TOKENMILL_CACHE=str(home / "cache"),
        TOKENMILL_CHECKPOINT_SECONDS="0",
        AWS_ACCESS_KEY_ID=KEY,
        AWS_SECRET_ACCESS_KEY=SECRET,
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{RELAY_PORT}",
        AWS_EC2_METADATA_DISABLED="true",
        RAY_USAGE_STATS_ENABLED="0",
    )


@pytest.fixture
def build(tmp_path):
    return Builder(tmp_path)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder with a file of 16 MB and one of 4 MB."""
    folder = tmp_path_factory.mktemp("corpus")
    block = jsonl(["", *many_texts(4000, words=60)])
    write(folder / "a.jsonl", block * (1 + 16_000_000 // len(block)))
    write(folder / "b.jsonl", block * (1 + 4_000_000 // len(block)))
    return folder


class Relay:
    """Leads to the S3 server. Each number in `cuts[direction]` cuts one connection after so many bytes."""

    def __init__(self):
        self.cuts = {"up": [], "down": []}
        self.listener = socket.create_server(("127.0.0.1", RELAY_PORT))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", S3_PORT))
                for ends in ((client, server, "up"), (server, client, "down")):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target, direction):
        passed = 0
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                passed += len(data)
                if (cuts := self.cuts[direction]) and passed > cuts[0]:
                    cuts.pop(0)
                    break
                target.sendall(data)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()


def wait_for_s3(server):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with (
            contextlib.suppress(OSError),
            urllib.request.urlopen(f"http://127.0.0.1:{S3_PORT}/status", timeout=5),
        ):
            return
        time.sleep(0.2)
    pytest.fail("SeaweedFS did not start")


@pytest.fixture(scope="session")
def s3(environment, corpus, tmp_path_factory):
    """s3fs on SeaweedFS, with the corpus in s3://bucket/corpus. `s3.relay` lies between them."""
    import s3fs

    folder = tmp_path_factory.mktemp("seaweedfs")
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    config = write(folder / "s3.json", json.dumps({"identities": [user]}))
    flags = ["-ip=127.0.0.1", f"-dir={folder}", "-master.volumeSizeLimitMB=256", "-volume.max=50", "-s3"]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [os.environ["WEED"], "server", *flags, f"-s3.port={S3_PORT}", f"-s3.config={config}"],
            stderr=log,
            cwd=folder,
        )
    try:
        wait_for_s3(server)
        files = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)
        files.relay = Relay()
        # A server that is still starting may do it, and yet have the client ask again.
        with contextlib.suppress(FileExistsError):
            files.mkdir("bucket")
        files.put(f"{corpus}/", "bucket/corpus/", recursive=True)
        yield files
        files.relay.listener.close()
    finally:
        server.kill()
        server.wait()
