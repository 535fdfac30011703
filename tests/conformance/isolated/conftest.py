"""test_clusters.py runs these cases. Their files are not named test_*, so nothing else collects them."""

import contextlib
import os

import pytest

from building import Builder, jsonl, many_texts, write
from loopback import require_only_loopback
from relay import Relay
from seaweed import KEY, S3_PORT, SECRET, seaweed

RELAY_PORT = 8444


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


@pytest.fixture(scope="session")
def s3(environment, corpus, tmp_path_factory):
    """s3fs on SeaweedFS, with the corpus in s3://bucket/corpus. `s3.relay` lies between them."""
    import s3fs

    with seaweed(os.environ["WEED"], tmp_path_factory.mktemp("seaweedfs")):
        files = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)
        files.relay = Relay(S3_PORT, RELAY_PORT)
        # A server that is still starting may do it, and yet have the client ask again.
        with contextlib.suppress(FileExistsError):
            files.mkdir("bucket")
        files.put(f"{corpus}/", "bucket/corpus/", recursive=True)
        yield files
        files.relay.close()
