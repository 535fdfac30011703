"""Downloads a model's tokenizer files from a hub. The engine decides when, and reads the cache itself."""

import contextlib
import importlib
import json
import os
from fnmatch import fnmatchcase
from pathlib import Path

from tokenmill._core import TokenizerError

_FILES = [
    "added_tokens.json",
    "additional_chat_templates/*.jinja",
    "chat_template.jinja",
    "chat_template.json",
    "config.json",
    "generation_config.json",
    "merges.txt",
    "preprocessor_config.json",
    "processor_config.json",
    "sentencepiece.bpe.model",
    "special_tokens_map.json",
    "spiece.model",
    "spm.model",
    "tiktoken.model",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "video_preprocessor_config.json",
    "vocab.json",
    "vocab.txt",
]
_MODELSCOPE = "modelscope:"


def download(model: str, revision: str, token: str = "") -> str:
    """Returns the folder that holds the model's tokenizer files. An empty argument means the default."""
    try:
        if model.startswith(_MODELSCOPE):
            return _from_modelscope(model.removeprefix(_MODELSCOPE), revision, token)
        return _from_hugging_face(model, revision or "main", token)
    except TokenizerError:
        raise
    except Exception as error:  # Each version of the clients has its own HTTP library, with its own errors.
        raise TokenizerError(_explain(error)) from error


def _explain(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return "Check the id. For a gated or private model, get access and set HF_TOKEN."
    if status == 404:
        return "The hub has no such model or revision. Check both; for a private model, set HF_TOKEN."
    cause = str(error).strip().partition("\n")[0]
    return f"The download failed: {type(error).__name__}: {cause!r}"


def _from_hugging_face(model: str, revision: str, token: str) -> str:
    import huggingface_hub as hub

    # This raises without a network, where snapshot_download() would return whatever part is cached.
    listing = hub.HfApi(token=token or None).model_info(model, revision=revision, timeout=10)
    names = [
        file.rfilename
        for file in listing.siblings or []
        if any(fnmatchcase(file.rfilename, pattern) for pattern in _FILES)
    ]
    if not names:
        raise TokenizerError("This model has no tokenizer files. Name the model that it was made from.")

    # File by file, as transformers does: not every mirror has the listing that snapshot_download() asks for.
    def folder_with(name: str) -> Path:
        path = hub.hf_hub_download(model, name, revision=revision, token=token or None)
        return Path(path).parents[name.count("/")]

    folder = folder_with(names[0])
    # Before the others, so that a broken download is known to lack them.
    _leave_receipt(folder, revision, names)
    if any(folder_with(name) != folder for name in names[1:]):
        raise TokenizerError("The model changed during the download. Try again.")
    return str(folder)


def _leave_receipt(folder: Path, revision: str, names: list[str]) -> None:
    """Lets the next loads skip this module. A cache that cannot be written to only makes them slower."""
    path = folder.parents[1] / "tokenmill" / revision
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps({"commit": folder.name, "files": names}))
        draft.replace(path)


def _from_modelscope(model: str, revision: str, token: str) -> str:
    try:
        client = importlib.import_module("modelscope")
    except ImportError as error:
        raise TokenizerError("ModelScope's client is missing\n  Run `pip install modelscope`.") from error
    options = {"revision": revision or None, "allow_patterns": _FILES, **({"token": token} if token else {})}
    try:
        return str(client.snapshot_download(model, **options))
    except Exception:
        with contextlib.suppress(Exception):
            return str(client.snapshot_download(model, local_files_only=True, **options))
        raise
