"""Puts a dataset on SeaweedFS in one side's format, and has read_from_s3.py read it in a fresh process."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import s3fs

import tokenmill
from task import TASK

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests/support"))
from seaweed import KEY, S3_PORT, SECRET, seaweed  # noqa: E402

OUTPUT, RELAY_PORT = Path(TASK["output"]), 8444
# The conformance suite installs it there.
WEED = os.environ.get("WEED") or shutil.which("weed") or ROOT / "build/programs/weed/bin/weed"

for name in [name for name in os.environ if name.upper().endswith("_PROXY") or name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    HOME=str(OUTPUT),
    TOKENMILL_CACHE=str(OUTPUT / "cache"),
    AWS_ACCESS_KEY_ID=KEY,
    AWS_SECRET_ACCESS_KEY=SECRET,
    AWS_ENDPOINT_URL=f"http://127.0.0.1:{S3_PORT}",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_DEFAULT_REGION="us-east-1",
)
folder = TASK["dataset"]
if TASK["side"] != "tokenmill":
    folder = OUTPUT / "exported"
    tokenmill.export(
        TASK["dataset"], folder, to="mds" if TASK["side"] == "mosaic" else "litdata", shard_size="64M"
    )

(OUTPUT / "server").mkdir()
with seaweed(WEED, OUTPUT / "server"), contextlib.ExitStack() as running:
    files = s3fs.S3FileSystem()
    with contextlib.suppress(FileExistsError):
        files.mkdir("bucket")
    files.put(f"{folder}/", "bucket/data/", recursive=True)
    if TASK["measure"] in ("rate", "first"):
        command = [
            sys.executable,
            str(ROOT / "tests/support/relay.py"),
            str(S3_PORT),
            str(RELAY_PORT),
            "0.05",
        ]
        relay = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        running.callback(relay.kill)
        assert relay.stdout
        os.environ["AWS_ENDPOINT_URL"] = relay.stdout.readline().strip()
    task = json.dumps({**TASK, "url": "s3://bucket/data"})
    subprocess.run([sys.executable, Path(__file__).with_name("read_from_s3.py"), task], check=True)
