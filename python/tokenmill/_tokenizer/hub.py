"""Downloads a model's tokenizer files from a hub. The engine decides when, and reads the cache itself."""

import contextlib
import hashlib
import importlib
import json
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tokenmill._core import TokenizerError, is_hub_model_cached, tokenizer_file_patterns, without_credentials
from tokenmill._io import retry, turns

_FILES = tokenizer_file_patterns()
_MODELSCOPE = "modelscope:"
# A receipt this new is used without asking the hub, so that tasks which start together ask only once.
_RECENT_SECONDS = 600


def download(model: str, revision: str, token: str = "") -> str:
    """Returns the folder that holds the model's tokenizer files. An empty argument means the default."""
    try:
        if model.startswith(_MODELSCOPE):
            return _from_modelscope(model.removeprefix(_MODELSCOPE), revision, token)
        return _from_hugging_face(model, revision or "main", token)
    except TokenizerError:
        raise
    except Exception as error:  # Each version of the clients has its own HTTP library, with its own errors.
        raise TokenizerError(_explain(retry.cause_of(error))) from error


def _explain(error: BaseException) -> str:
    status = retry.status_of(error)
    if status in (401, 403):
        return "Check the id. For a gated or private model, get access and set HF_TOKEN."
    if status == 404:
        return "The hub has no such model or revision. Check both; for a private model, set HF_TOKEN."
    cause = without_credentials(str(error).strip().partition("\n")[0])
    return f"The download failed: {type(error).__name__}: {cause!r}"


def _from_hugging_face(model: str, revision: str, token: str) -> str:
    import huggingface_hub as hub

    root = turns.repository_folder("model", model)
    reference, receipts = root / "refs" / revision, root / "tokenmill"
    # Like the hub's client, it does not wait for the hub while a whole copy can serve.
    can_do_without = is_hub_model_cached(model, revision)

    def ask(request: Callable[[], Any]) -> Any:
        return request() if can_do_without else retry.retrying(request)

    def fetch(commit: str, name: str) -> None:
        ask(lambda: hub.hf_hub_download(model, name, revision=commit, token=token or None))

    with turns.turn(root, quote(revision, safe="")):
        known = _recent_receipt(receipts / revision, reference)
        # This raises without a network, where snapshot_download() would return whatever part is cached.
        receipt = known or _receipt_of(
            ask(lambda: hub.HfApi(token=token or None).model_info(model, revision=revision, timeout=10))
        )
        commit = receipt["commit"]
        # First, so that a broken download is known to lack the rest. But what transformers has left
        # serves on, though it has not all of these files.
        if not (root / "snapshots" / commit / "tokenizer_config.json").exists():
            turns.write_whole(receipts / commit, json.dumps(receipt))
        # File by file: not every mirror has the listing that snapshot_download() asks for. By its commit, a
        # cached file takes no request, and cannot be one of an older version.
        for name in receipt["files"]:
            fetch(commit, name)
        turns.write_whole(receipts / commit, json.dumps(receipt))
        # Last, so that the branch leads to a whole copy at all times.
        if revision != commit and not known:
            turns.write_whole(reference, commit)
            turns.write_whole(receipts / revision, json.dumps(receipt))
    return str(root / "snapshots" / commit)


def _receipt_of(listing: Any) -> dict[str, Any]:
    """The commit and its tokenizer files. With this list, the engine can check the cache without Python."""
    names = [file.rfilename for file in listing.siblings or [] if _is_wanted(file.rfilename)]
    if not names:
        raise TokenizerError("This model has no tokenizer files. Name the model that it was made from.")
    if not str(listing.sha or "").isalnum():
        raise TokenizerError("The hub names no commit for this model. Check HF_ENDPOINT.")
    return {"commit": listing.sha, "files": names}


def _is_wanted(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _FILES)


def _recent_receipt(path: Path, reference: Path) -> Any:
    with contextlib.suppress(OSError):
        receipt = turns.read_note(path)
        commit = reference.read_text().strip() if reference.exists() else reference.name
        if receipt and receipt["commit"] == commit and time.time() - path.stat().st_mtime < _RECENT_SECONDS:
            return receipt
    return None


def _from_modelscope(model: str, revision: str, token: str) -> str:
    try:
        client = importlib.import_module("modelscope")
    except ImportError as error:
        raise TokenizerError("ModelScope's client is missing\n  Run `pip install modelscope`.") from error
    options = {"revision": revision or None, "allow_patterns": _FILES, **({"token": token} if token else {})}
    try:
        folder = str(client.snapshot_download(model, **options))
    except Exception as error:
        try:
            # This returns whatever part is cached.
            folder = str(client.snapshot_download(model, local_files_only=True, **options))
        except Exception:
            raise error from None
        if turns.read_note(Path(f"{folder}.tokenmill")) == _contents_of(Path(folder)):
            return folder
        raise TokenizerError(
            f"{_explain(error)}\n  The cached copy may be partial. If it is whole, name its folder: {folder}"
        ) from error
    turns.write_whole(Path(f"{folder}.tokenmill"), json.dumps(_contents_of(Path(folder))))
    return folder


def _contents_of(folder: Path) -> dict[str, list[str]]:
    """With checksums, since ModelScope's client updates a branch's folder in place."""
    paths = sorted(path for pattern in _FILES for path in folder.glob(pattern))
    return {
        "files": [str(path.relative_to(folder)) for path in paths],
        "sha256": [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths],
    }
