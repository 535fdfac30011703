"""Building a dataset."""

from __future__ import annotations

import functools
import operator
import os

from tokenmill import _core
from tokenmill._dataset import Dataset, dataset_of

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal, ParamSpec

    from typing_extensions import Unpack

    from tokenmill._chat_options import ChatOptions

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
    tokenizer: str | os.PathLike[str] | _core.Tokenizer,
    output: str | os.PathLike[str] | None = None,
    *,
    kind: str = "text",
    field: str | None = None,
    keep: str | Sequence[str] = (),
    strict: bool = False,
    keep_case: bool = False,
    remove: str | Sequence[str] = (),
    input_format: str | None = None,
    separator: str | None = None,
    input_tokenizer: str | os.PathLike[str] | _core.Tokenizer | None = None,
    eod: str | bool = True,
    keep_empty: bool = False,
    split_special_tokens: bool = False,
    max_length: int | None = None,
    dtype: Any = None,
    prompt: str | None = None,
    prompt_pair: str | None = None,
    task: str | None = None,
    label_field: str | None = None,
    label_names: Sequence[str] = (),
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
    **chat_options: Unpack[ChatOptions],
) -> Job:
    """Tokenizes documents into a dataset, or returns at once if that is up to date.

    `inputs` is a path or a list of paths (files, folders, globs, datasets, URLs), or else the records:
    an iterator of texts, any iterable of mappings, an Arrow table or stream, a data frame or a `datasets`
    object. A list of strings always means paths; pass `iter(texts)` for texts.

    Without `output`, the dataset goes into the cache folder. `eod` is a token, True for the tokenizer's EOS
    or False for none. `progress` shows a bar if standard error is a terminal. The other options are those of
    `tokenmill build`.
    """
    from tokenmill._chat_options import set_chat_options
    from tokenmill._inputs import gather

    options = _core.BuildOptions()
    options.kind = kind
    options.field = field or ""
    options.protein.strict = strict
    options.protein.keep_case = keep_case
    options.protein.remove = [remove] if isinstance(remove, str) else list(remove)
    options.keep = [keep] if isinstance(keep, str) else list(keep)
    options.input_format = input_format or ""
    options.separator = separator or ""
    if not isinstance(eod, str | bool) or eod == "":
        raise TypeError(f"eod must be a token, True or False, not {eod!r}")
    options.add_eod = eod is not False
    options.eod = eod if isinstance(eod, str) else ""
    options.keep_empty = keep_empty
    options.split_special_tokens = split_special_tokens
    options.max_length = _positive("max_length", max_length)
    if dtype is not None:
        import numpy

        options.set_dtype(numpy.dtype(dtype).name)
    options.prompt.format = prompt or ""
    options.prompt.pair_format = prompt_pair or ""
    options.prompt.task = task or ""
    options.prompt.label_field = label_field or ""
    options.prompt.label_names = label_names.split(",") if isinstance(label_names, str) else list(label_names)
    options.prompt.max_chars = max_chars and _positive("max_chars", max_chars)
    options.prompt.task_token_order = task_token_order
    options.prompt.prefix_space = prefix_space
    options.prompt.task_style = task_style
    options.prompt.wic_question = wic_question or options.prompt.wic_question
    options.prompt.first_entity = first_entity
    options.set_bad_records(bad_records)
    options.max_bad_share = max_bad_share
    options.replace_invalid = replace_invalid
    options.max_record_size = _size("max_record_size", max_record_size)
    options.threads = _positive("threads", threads or None) or 0
    options.memory = _size("memory", memory)
    options.force = force
    if shard is not None:
        options.set_shard(*_shard(shard))
    options.validation_share = validation_share
    options.validation_seed = validation_seed
    set_chat_options(options, chat_options)
    if input_tokenizer is not None:
        options.input_tokenizer = _loaded(input_tokenizer)
    if output is not None and not os.fspath(output):
        raise ValueError("output is empty; pass None for the cache folder")

    gathered = gather(inputs, "" if output is None else output)
    return Job(gathered, _loaded(tokenizer), options, progress)


job_of: Callable[..., Job] = vars(build)["__wrapped__"]


def _shard(shard: str | tuple[int, int]) -> tuple[int, int]:
    numbers = [*map(int, shard.split("/"))] if isinstance(shard, str) else [*map(operator.index, shard)]
    if len(numbers) != 2 or not 0 <= numbers[0] < numbers[1] < 2**32:
        raise ValueError(f'shard must be (i, n) or "i/n", with i from 0 to below n, not {shard!r}')
    return numbers[0], numbers[1]


def _loaded(tokenizer: str | os.PathLike[str] | _core.Tokenizer) -> _core.Tokenizer:
    if isinstance(tokenizer, str | os.PathLike):
        return _core.Tokenizer.load(tokenizer)
    if not isinstance(tokenizer, _core.Tokenizer):
        raise TypeError(
            f"tokenizer must be a name, a path or a tokenmill.Tokenizer, not {type(tokenizer).__name__}"
        )
    return tokenizer


def _positive(name: str, number: int | None) -> int | None:
    if number is not None and operator.index(number) < 1:
        raise ValueError(f"{name} must be 1 or more, not {number}")
    return number


def _size(name: str, size: int | str | None) -> int | None:
    return _core.parse_bytes(size) if isinstance(size, str) else _positive(name, size)
