"""Runs one of ms-swift's templates without its model, and watches what it writes."""

import contextlib
import functools
import importlib
import json
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from tokenmill._swift.library import Library, Record, Refusal

SYSTEM_FILE, SYSTEM_FILE_TEXT = "SYSTEM_PROMPT.txt", "⟦file⟧"
_NAMED_TOKENS = {"user_token": "<user>", "bot_token": "<bot>"}
_SETTINGS = (
    "REASONING_EFFORT",
    "THINKING_MODE",
    "THINKING_BUDGET",
    "SEED_USE_THINKING",
    "SEED_USE_BUDGET_INTERVAL",
)


class Stub(mock.MagicMock):
    """Stands for a model's parts. A search through one never ends, so it bears only so many calls."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if self.call_count == 500:
            raise RuntimeError("it needs the model's own processor")
        return super().__call__(*arguments, **options)


class Written(NamedTuple):
    """The texts that a template puts into its pieces."""

    system: str
    queries: list[str]
    answers: list[str]


class Probe:
    def __init__(self, library: Library, name: str, agent_template: str | None) -> None:
        self.library, self.name = library, name
        self.meta = library.meta(name)
        self._style = {"agent_template": agent_template} if agent_template else {}
        self._made: dict[str, Any] = {}

    def template(self, **options: Any) -> Any:
        """One that writes text only, and leaves the media to their tags."""
        key = json.dumps(options)
        if key not in self._made:
            self._made[key] = self.whole_template(**options)
            self.library.skip_media_code(self._made[key])
        return self._made[key]

    def whole_template(self, tokenizer: Any = None, **options: Any) -> Any:
        folder, usual = stand_in()
        processor = Stub(tokenizer=tokenizer or usual, _construct_prompts=list)
        processor.model_info.configure_mock(task_type="causal_lm", max_model_len=None, model_dir=folder.name)
        processor.model_meta.configure_mock(is_multimodal=False, is_reward=False)
        for name in ("image_token", "video_token", "audio_token"):
            processor.configure_mock(**{name: None, f"{name}_id": None})
        try:
            return with_stubs(self.library.make, self.name, processor, model_stub(), **self._style, **options)
        except Exception as error:
            raise Refusal(f"ms-swift cannot set it up without its model ({error!r})") from error

    def watch(self, record: Record, default_system: str | None = None, **options: Any) -> Written:
        template = self.template(**options)
        getattr(template, "template_meta", template).default_system = default_system
        with mock.patch.object(template, "_concat_context_list", wraps=template._concat_context_list) as spy:
            self.library.encode(template, record)
        first, *rounds = (call.kwargs for call in spy.call_args_list)
        return Written(
            first["system"] or "", [one["query"] for one in rounds], [one["response"] for one in rounds]
        )


def model_stub() -> Stub:
    return Stub(**{"visual_tokenizer.dtype": None})


def with_stubs(function: Any, *arguments: Any, **options: Any) -> Any:
    """Calls it with a stub for each package that it lacks. Those hold models' own code, for pixels."""
    stubs: list[str] = []
    try:
        while True:
            try:
                return function(*arguments, **options)
            except ModuleNotFoundError as error:
                if not error.name or error.name in sys.modules or len(stubs) == 8:
                    raise
                stubs.append(error.name)
                sys.modules[error.name] = Stub(__path__=[], __spec__=None)
    finally:
        for name in stubs:
            del sys.modules[name]


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Without ms-swift's log, and without the settings that it takes from the environment."""
    logger = logging.getLogger("swift")
    with mock.patch.dict(os.environ), mock.patch.object(logger, "disabled", True):
        for name in _SETTINGS:
            os.environ.pop(name, None)
        yield


@functools.cache
def stand_in() -> tuple["tempfile.TemporaryDirectory[str]", Any]:
    """A model's folder and its tokenizer. That has a token for each byte, and marks where a piece starts."""
    tokenizers, transformers = map(importlib.import_module, ("tokenizers", "transformers"))
    # Templates name ids of up to about 8,300.
    pieces = [*(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "▁a", *(f"<{i}>" for i in range(9000))]
    model = tokenizers.models.BPE(
        {piece: i for i, piece in enumerate(pieces)}, [("▁", "a")], byte_fallback=True
    )
    inner = tokenizers.Tokenizer(model)
    inner.normalizer = tokenizers.normalizers.Prepend("▁")
    inner.decoder = tokenizers.decoders.ByteFallback()
    inner.add_special_tokens(["<s>", "</s>", *_NAMED_TOKENS.values()])
    inner.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", inner.token_to_id("<s>"))]
    )
    roles = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "</s>"}
    folder = tempfile.TemporaryDirectory()
    inner.save(str(Path(folder.name, "tokenizer.json")))
    config = {**roles, "extra_special_tokens": _NAMED_TOKENS, "tokenizer_class": "PreTrainedTokenizerFast"}
    Path(folder.name, "tokenizer_config.json").write_text(json.dumps(config))
    Path(folder.name, SYSTEM_FILE).write_text(SYSTEM_FILE_TEXT, "utf-8")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner, **roles)
    vars(tokenizer).update({f"{role}_id": inner.token_to_id(token) for role, token in _NAMED_TOKENS.items()})
    return folder, tokenizer
