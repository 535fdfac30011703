"""Downloads the calibration corpora, for the engine, which turns any failure into its own error."""

import hashlib
import os
import urllib.request
import uuid
from pathlib import Path

_TIMEOUT_SECONDS = 30
# The largest file has 5 MB. What goes on for longer fails the checksum.
_MAX_BYTES = 64 << 20


def hub_file(repository: str, file: str) -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(repository, file, repo_type="dataset"))


def checked_file(url: str, sha256: str, target: Path) -> Path:
    """Creates `target`, whole or not at all."""
    # The hub's switch is the one that users set on a machine without a network.
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        raise OSError("HF_HUB_OFFLINE is set")
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        content = response.read(_MAX_BYTES)
    if (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise OSError(f"its {len(content):,} bytes have the SHA-256 {found}, not {sha256}")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
