"""SeaweedFS as an S3 server on loopback."""

import contextlib
import json
import subprocess
import time
import urllib.request

from loopback import require_only_loopback

KEY, SECRET = "dummy-key", "dummy/SECRET"
S3_PORT = 8333


@contextlib.contextmanager
def seaweed(weed, folder):
    require_only_loopback()
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    config = folder / "s3.json"
    config.write_text(json.dumps({"identities": [user]}))
    flags = ["-ip=127.0.0.1", f"-dir={folder}", "-master.volumeSizeLimitMB=256", "-volume.max=50", "-s3"]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [weed, "server", *flags, f"-s3.port={S3_PORT}", f"-s3.config={config}"], stderr=log, cwd=folder
        )
    try:
        _wait_for(server)
        yield
    finally:
        server.kill()
        server.wait()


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
