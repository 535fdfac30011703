"""Training and extending tokenizers."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from tokenmill import _core
from tokenmill._arguments import assign, build_options, count, loaded, path_text, texts
from tokenmill._build.inputs import gather
from tokenmill._tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tokenmill._arguments import TokenizerLike


def train_tokenizer(
    inputs: Any,
    output: str | os.PathLike[str],
    vocab_size: int,
    *,
    like: TokenizerLike | None = None,
    extend: TokenizerLike | None = None,
    special_tokens: str | Sequence[str] = (),
    held_out: Any = None,
    split_at_spaces: bool = True,
    drop_rare_words: bool = False,
    kind: Literal["text", "chat"] = "text",
    field: str | Sequence[str] | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    csv_header_line: int | None = None,
    skip_initial_space: bool | None = None,
    input_tokenizer: TokenizerLike | None = None,
    bad_records: Literal["fail", "skip"] = "fail",
    max_bad_share: float | None = None,
    replace_invalid: bool = False,
    max_record_size: int | str | None = None,
    rename: Mapping[str, str] | None = None,
    accept_loss: str | Sequence[str] = (),
    threads: int | None = None,
    memory: int | str | None = None,
    progress: bool = True,
) -> Tokenizer:
    """Trains a BPE tokenizer, writes it to the folder `output`, and returns the `Tokenizer`.

    `inputs` and `held_out` are anything that `build` reads; pass `iter(texts)` for texts. By default the
    result is a byte-level BPE like GPT-2's. `special_tokens` is a list, and `kind` is the command's `--as`.
    The other options are the flags of `tokenmill train-tokenizer`. The folder's manifest.json has the
    summary, with the bytes per token on held-out text.
    """
    folder = path_text("output", output)
    options = _core.TrainingOptions()
    options.vocab_size = count("vocab_size", vocab_size, least=1)
    if like is not None:
        options.like = loaded(like, "like")
    if extend is not None:
        options.extend = loaded(extend, "extend")
    assign(options, "special_tokens", texts("special_tokens", special_tokens))
    options.split_at_spaces = bool(split_at_spaces)
    options.drop_rare_words = bool(drop_rare_words)
    reading = build_options(
        kind=kind,
        field=field,
        input_format=input_format,
        encoding=encoding,
        separator=separator,
        csv_header_line=csv_header_line,
        skip_initial_space=skip_initial_space,
        input_tokenizer=input_tokenizer,
        bad_records=bad_records,
        max_bad_share=max_bad_share,
        replace_invalid=replace_invalid,
        max_record_size=max_record_size,
        rename=rename,
        accept_loss=accept_loss,
        threads=threads,
        memory=memory,
    )
    to_score = _core.Inputs(folder) if held_out is None else gather(held_out, folder)
    _core.train_tokenizer(
        gather(inputs, folder, keeps_splits=True), to_score, options, reading, bool(progress)
    )
    return Tokenizer.load(folder)
