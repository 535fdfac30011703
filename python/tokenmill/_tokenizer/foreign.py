"""Takes a tokenizer in any form in which a calibration script has it."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from tokenmill import Tokenizer, _core


def as_tokenizer(model: Any, use_fast: bool) -> _core.Tokenizer:
    """`use_fast` is for a name. A transformers object is saved and loaded, so that changes to it count."""
    if isinstance(model, _core.Tokenizer):
        return model
    if isinstance(model, str | os.PathLike):
        return Tokenizer.load(model, use_fast=use_fast)
    if not hasattr(model, "is_fast") or not hasattr(model, "save_pretrained"):
        raise TypeError(f"model must be a hub id, a model folder or a tokenizer, not {type(model).__name__}")
    with tempfile.TemporaryDirectory() as folder:
        if not model.is_fast:
            model.save_pretrained(folder)
            return Tokenizer.load(folder, use_fast=False)
        # The backend keeps the padding and truncation of its last call, which a plain call turns off.
        stages = {**json.loads(model.backend_tokenizer.to_str()), "padding": None, "truncation": None}
        file = Path(folder, "tokenizer.json")
        file.write_text(json.dumps(stages))
        loaded = Tokenizer.load(file)
    loaded.split_special_tokens = bool(model.split_special_tokens)
    return loaded
