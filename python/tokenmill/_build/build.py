"""Building a dataset."""

from __future__ import annotations

import functools
import os

from tokenmill import _core
from tokenmill._arguments import build_options, loaded, output_path
from tokenmill._dataset.dataset import Dataset, dataset_of

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal, ParamSpec

    from typing_extensions import Unpack

    from tokenmill._arguments import TokenizerLike
    from tokenmill._chat.options import ChatOptions

    Arguments = ParamSpec("Arguments")


class Job:
    """What `build` makes of its arguments."""

    def __init__(
        self, inputs: _core.Inputs, tokenizer: _core.Tokenizer, options: _core.BuildOptions, shows_bar: bool
    ) -> None:
        self.inputs, self.tokenizer, self.options, self.shows_bar = inputs, tokenizer, options, shows_bar

    def run(self, watcher: Callable[[_core.Progress], None] | None) -> Dataset:
        return dataset_of(_core.build(self.inputs, self.tokenizer, self.options, watcher))


def _runs_its_job(describe: Callable[Arguments, Job]) -> Callable[Arguments, Dataset]:
    """One signature serves `build` and `ray.build`, which runs the job in its own way."""

    @functools.wraps(describe)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Dataset:
        job = describe(*arguments, **options)
        bar = _core.ProgressBar()
        try:
            return job.run(bar.show if job.shows_bar and os.isatty(2) else None)
        finally:
            bar.erase()

    describe.__annotations__["return"] = "Dataset"  # For help().
    return run


@_runs_its_job
def build(
    inputs: Any,
    tokenizer: TokenizerLike,
    output: str | os.PathLike[str] | None = None,
    *,
    kind: Literal["text", "chat", "prompt", "protein", "ids"] = "text",
    field: str | Sequence[str] | None = None,
    keep: str | Sequence[str] = (),
    strict: bool = False,
    keep_case: bool = False,
    remove: str | Sequence[str] = (),
    input_format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    csv_header_line: int | None = None,
    skip_initial_space: bool | None = None,
    input_tokenizer: TokenizerLike | None = None,
    eod: str | bool = True,
    keep_empty: bool = False,
    split_special_tokens: bool | None = None,
    max_length: int | None = None,
    dtype: Any = None,
    chat_template: str | os.PathLike[str] | None = None,
    prompt: str | None = None,
    prompt_pair: str | None = None,
    target: str | None = None,
    seq2seq: bool = False,
    task: str | None = None,
    label_field: str | None = None,
    label_names: str | Sequence[str] = (),
    max_chars: int | None = None,
    task_token_order: Literal["PTKY", "KTPY"] = "PTKY",
    prefix_space: bool = True,
    task_style: Literal[0, 1] | None = None,
    wic_question: str | None = None,
    first_entity: bool = False,
    bad_records: Literal["fail", "skip"] = "fail",
    max_bad_share: float | None = None,
    replace_invalid: bool = False,
    max_record_size: int | str | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    shard: str | tuple[int, int] | None = None,
    force: bool = False,
    progress: bool = True,
    validation_share: float = 0,
    validation_seed: int = 42,
    validation_draw: Literal["hash", "ms-swift"] = "hash",
    append: bool = False,
    **chat_options: Unpack[ChatOptions],
) -> Job:
    """Tokenizes text, chats, prompts or proteins into a dataset, and returns the `Dataset`.

    If the output is up to date, it returns at once. If the output has splits, the result is `train`.

    Args:
        inputs: A path or a list of paths (files, folders, globs, datasets, URLs), or else the records: an
            iterator of texts, any iterable of mappings, a generator function, a dict of columns, an Arrow
            table or stream, a data frame or a `datasets` object. A list of strings always means paths, so
            pass `iter(texts)` for texts. A folder of splits or a `DatasetDict` gives a dataset for each
            split. Lists of ids, and records with `input_ids` and no `text`, are stored as they are.
        tokenizer: A model's id on the hub, a model folder, a tokenizer file, a `Tokenizer`, or a tokenizer
            from transformers.
        output: The folder or URL to write. By default the dataset goes into the cache folder.
        kind: The kind of data, which the command calls `--as`.
        eod: The end-of-document token: its text, True for the tokenizer's EOS, or False for none.
        chat_options: The flags for chats, such as `pairs=True` for DPO. `template_variables`,
            `media_settings` and `rename` are dicts, and `media_hook` may be a function.

    The other options are the flags of `tokenmill build`.
    """
    given = dict(locals())
    from tokenmill._build.inputs import gather
    from tokenmill._chat.options import checked

    for name in ("inputs", "tokenizer", "output", "progress", "chat_options"):
        del given[name]
    options = build_options(**given, **checked(chat_options))
    gathered = gather(inputs, output_path(output), keeps_splits=True)
    return Job(gathered, loaded(tokenizer, for_chats=kind == "chat"), options, progress)


job_of: Callable[..., Job] = vars(build)["__wrapped__"]
