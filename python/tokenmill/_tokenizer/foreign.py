"""Takes a transformers tokenizer as it is in memory, with all that the user has changed."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from tokenmill import Tokenizer, TokenizerError, _core

_PROBE = "  A first line,\n\nand a Second: it's 1234.5 wörter\t文字 "
# Loading would apply these to the backend, which has them already, or has been changed since.
_APPLIED = ("add_bos_token", "add_eos_token", "add_prefix_space", "auto_map", "added_tokens_decoder")
# They say where an answer stops and how media become tokens, and a tokenizer's object does not hold them.
_CHAT_FILES = (
    "generation_config.json",
    "chat_template.json",
    "preprocessor_config.json",
    "processor_config.json",
    "video_preprocessor_config.json",
)


def is_from_transformers(model: Any) -> bool:
    return hasattr(model, "is_fast") and hasattr(model, "save_pretrained")


def as_tokenizer(model: Any, use_fast: bool) -> _core.Tokenizer:
    """For a calibration script's model. `use_fast` is for a name."""
    if isinstance(model, _core.Tokenizer):
        return model
    if isinstance(model, str | os.PathLike):
        return Tokenizer.load(model, use_fast=use_fast)
    if not is_from_transformers(model):
        raise TypeError(f"model must be a hub id, a model folder or a tokenizer, not {type(model).__name__}")
    # Under its own name, a LLaMA would get the special ids that the recipes force on one that they load.
    return from_transformers(model, "the given tokenizer")


def from_transformers(model: Any, name: str = "", *, for_chats: bool = False) -> _core.Tokenizer:
    """Raises TokenizerError if the copy does not give the object's ids."""
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        if model.is_fast:
            _describe_backend(model, Path(folder))
        stops = Path(model.name_or_path or folder, "generation_config.json")
        if stops.is_file():
            Path(folder, stops.name).write_bytes(stops.read_bytes())
        _, files, changes = Tokenizer.load(folder, use_fast=model.is_fast)._pack()
    if for_chats:
        files |= _chat_files_of(model)
    name = name or model.name_or_path or type(model).__name__
    copy = Tokenizer(_core.Tokenizer._unpack(name, files, changes))
    copy.split_special_tokens = bool(model.split_special_tokens)
    for text in (_PROBE, *(f"a {token} b{token}" for token in list(model.get_added_vocab())[-64:])):
        if copy.encode(text) != model(text, verbose=False)["input_ids"]:
            raise TokenizerError(
                f"this {type(model).__name__} gives other ids than its own files do, as for {text!r}\n"
                "  Tokenize with it, and build from the ids; or pass the model's name."
            )
    return copy


def _chat_files_of(model: Any) -> dict[str, bytes]:
    """From the folder or the hub's model that it was loaded from."""
    try:
        source = Tokenizer.load(model.name_or_path) if model.name_or_path else None
    except (TokenizerError, OSError, ValueError):
        source = None  # A record with media is then refused, for lack of a family.
    if source is None:
        return {}
    files = {name: content for name, content in source._pack()[1].items() if name in _CHAT_FILES}
    if model.chat_template != source.chat_template:
        # The user's own template goes before the processor's.
        files.pop("chat_template.json", None)
        if "processor_config.json" in files:
            settings = json.loads(files["processor_config.json"])
            files["processor_config.json"] = json.dumps(settings | {"chat_template": None}).encode()
    return files


def _describe_backend(model: Any, folder: Path) -> None:
    """The model's own class would make the stages anew, and so undo changes to them."""
    # The backend keeps the padding and truncation of its last call, which a plain call turns off.
    stages = {**json.loads(model.backend_tokenizer.to_str()), "padding": None, "truncation": None}
    (folder / "tokenizer.json").write_text(json.dumps(stages))
    file = folder / "tokenizer_config.json"
    config = {key: value for key, value in json.loads(file.read_bytes()).items() if key not in _APPLIED}
    config |= {"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": model.model_input_names}
    config |= {"padding_side": model.padding_side, "truncation_side": model.truncation_side}
    file.write_text(json.dumps(config))
