"""SeaweedFS as an S3 server on loopback."""

import contextlib
import json
import secrets
import subprocess
import time
import urllib.request
from pathlib import Path

from loopback import require_only_loopback

KEY, SECRET = "dummy-key", "dummy/SECRET"
# The server's parts also talk through sockets in /tmp that are named by their ports. With the default ports,
# two servers would reach each other's parts, even from different network namespaces.
S3_PORT = 10_000 + 4 * secrets.randbelow(2500)
_PARTS = ("s3", "filer", "master", "volume")


@contextlib.contextmanager
def seaweed(weed, folder):
    require_only_loopback()
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    config = folder / "s3.json"
    config.write_text(json.dumps({"identities": [user]}))
    flags = ["-ip=127.0.0.1", f"-dir={folder}", "-master.volumeSizeLimitMB=256", "-volume.max=50", "-s3"]
    flags += [f"-{part}.port={S3_PORT + n}" for n, part in enumerate(_PARTS)]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([weed, "server", *flags, f"-s3.config={config}"], stderr=log, cwd=folder)
    try:
        _wait_for(server)
        yield
    finally:
        server.kill()
        server.wait()
        for n, part in enumerate(_PARTS):
            for name in (f"{part}-{S3_PORT + n}", f"{part}-grpc-{S3_PORT + n + 10_000}"):
                Path(f"/tmp/seaweedfs-{name}.sock").unlink(missing_ok=True)


def _wait_for(server):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with (
            contextlib.suppress(OSError),
            urllib.request.urlopen(f"http://127.0.0.1:{S3_PORT}/status", timeout=5),
        ):
            return
        time.sleep(0.2)
    raise RuntimeError("SeaweedFS did not start")
