"""Asks a model's processor in transformers what its media become, where tokenmill has no rule for them."""

from __future__ import annotations

import contextlib
import importlib.metadata
import itertools
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenmill._chat.media import Media, cause_of, media_of
from tokenmill._chat.processor_inputs import KINDS, inputs_for, placeholder_of, with_settings
from tokenmill._core import Error

# The bytes of the text that go, and what takes their place.
_Edit = tuple[int, int, str]


class Expander:
    """As the engine calls it. A text in the place of a result says why the record is bad.

    An `Error`, with a cause and a remedy, stops the build.
    """

    def __init__(self, files: Mapping[str, bytes], settings: Mapping[str, str]) -> None:
        self._files, self._settings = files, settings
        self._lock = threading.Lock()
        self._processor: Any = None
        self._has_run = False
        self.version = "none"
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            self.version = importlib.metadata.version("transformers")

    def placeholders(self) -> tuple[str, ...] | str:
        with self._lock:
            if self._processor is None:
                self._processor = self._load()
        if isinstance(self._processor, str):
            return self._processor
        return tuple(placeholder_of(self._processor, kind) for kind in KINDS)

    def expand(
        self, text: str, items: list[tuple[str, list[tuple[str, bytes, bytes]]]]
    ) -> tuple[list[_Edit], list[int]] | str:
        try:
            # The first call sets the tokenizer's padding, which no other thread may see happen.
            with contextlib.nullcontext() if self._has_run else self._lock:
                output = self._run(text, [media_of(kind, files, 0) for kind, files in items])
                self._has_run = True
            written = _replacements_in(output, [kind for kind, _ in items]) or [
                self._expand_alone(media_of(kind, files, 0)) for kind, files in items
            ]
            return _place(text, written), [*map(int, output["input_ids"][0])]
        except ImportError as error:
            raise _lack(error) from error
        except MemoryError:
            raise
        except Exception as error:  # Each processor has errors of its own for what it cannot take.
            return cause_of(error)

    def _load(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self._files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            try:
                from transformers import AutoProcessor

                processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
            except ImportError as error:
                raise _lack(error) from error
            except Exception as error:
                return cause_of(error).replace(folder, "the model")
        if not any(placeholder_of(processor, kind) for kind in KINDS):
            return "it has no processor for this model that replaces placeholders"
        try:
            return with_settings(processor, self._settings)
        except ValueError as error:
            raise Error(str(error), "Leave that media setting out.") from error

    def _run(self, text: str, media: list[Media], is_whole: bool = True) -> Any:
        processor = self._processor
        arguments = inputs_for(processor, [media])
        # As apply_chat_template does.
        if not is_whole or text.startswith(processor.tokenizer.bos_token or "\0"):
            arguments["add_special_tokens"] = False
        if hasattr(processor, "return_text_replacement_offsets"):
            arguments["return_text_replacement_offsets"] = True
        return processor(text=[text], **arguments)

    def _expand_alone(self, item: Media) -> tuple[str, str]:
        """For a processor that does not say what it has replaced."""
        placeholder = placeholder_of(self._processor, item.type)
        ids = self._run(placeholder, [item], is_whole=False)["input_ids"][0]
        return placeholder, self._processor.tokenizer.decode(ids, clean_up_tokenization_spaces=False)


def _replacements_in(output: Mapping[str, Any], kinds: list[str]) -> list[tuple[str, str]]:
    """By item, the old text and the new. Empty unless the processor has listed them all."""
    listed = (output.get("text_replacement_offsets") or [[]])[0]
    if sorted(entry["type"] for entry in listed) != sorted(kinds):
        return []
    waiting = {kind: iter([entry for entry in listed if entry["type"] == kind]) for kind in KINDS}
    return [(entry["text"], entry["replacement"]) for entry in (next(waiting[kind]) for kind in kinds)]


def _place(text: str, written: list[tuple[str, str]]) -> list[_Edit]:
    """A processor's own offsets may count what it has put before the text."""
    content, edits, done = text.encode(), [], dict[str, int]()
    for old, new in written:
        begin = content.index(old.encode(), done.get(old, 0))
        done[old] = begin + len(old.encode())
        edits.append((begin, done[old], new))
    if any(one[1] > other[0] for one, other in itertools.pairwise(sorted(edits))):
        raise ValueError("its placeholders overlap")
    return edits


def _lack(error: ImportError) -> Error:
    cause = " ".join(str(error).split())[:300]
    return Error(
        f"this model's media are counted by its processor in transformers, which cannot run: {cause}",
        "Install transformers, torch and torchvision, and what else that names.",
    )
