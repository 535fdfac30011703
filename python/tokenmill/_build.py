"""Building a dataset."""

from __future__ import annotations

import functools
import os

from tokenmill import _core
from tokenmill._arguments import assign, choice, count, loaded, output_path, positive, text, texts
from tokenmill._dataset import Dataset, dataset_of

TYPE_CHECKING = False  # Importing `typing` would slow the command's start.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal, ParamSpec

    from typing_extensions import Unpack

    from tokenmill._arguments import TokenizerLike
    from tokenmill._chat_options import ChatOptions

    Arguments = ParamSpec("Arguments")

# As on the command line.
_MOST_THREADS = 1024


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
    kind: Literal["text", "chat", "prompt", "protein"] = "text",
    field: str | Sequence[str] | None = None,
    keep: str | Sequence[str] = (),
    strict: bool = False,
    keep_case: bool = False,
    remove: str | Sequence[str] = (),
    input_format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    input_tokenizer: TokenizerLike | None = None,
    eod: str | bool = True,
    keep_empty: bool = False,
    split_special_tokens: bool | None = None,
    max_length: int | None = None,
    dtype: Any = None,
    chat_template: str | os.PathLike[str] | None = None,
    prompt: str | None = None,
    prompt_pair: str | None = None,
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
    **chat_options: Unpack[ChatOptions],
) -> Job:
    """Tokenizes documents into a dataset, or returns at once if that is up to date.

    `inputs` is a path or a list of paths (files, folders, globs, datasets, URLs), or else the records:
    an iterator of texts, any iterable of mappings, an Arrow table or stream, a data frame or a `datasets`
    object. A list of strings always means paths; pass `iter(texts)` for texts. A folder of splits or a
    `DatasetDict` gives `output` a dataset for each split, and the result is `train`.

    Without `output`, the dataset goes into the cache folder. `eod` is a token, True for the tokenizer's EOS
    or False for none. `progress` shows a bar if standard error is a terminal. The other options are those of
    `tokenmill build`.
    """
    from tokenmill._chat_options import set_chat_options, set_template
    from tokenmill._inputs import gather

    options = _core.BuildOptions()
    options.kind = text("kind", kind)
    options.field, *options.fallback_fields = texts("field", field) or [""]
    options.keep = texts("keep", keep)
    options.input_format = text("input_format", input_format)
    options.encoding = text("encoding", encoding)
    options.separator = text("separator", separator)
    if not isinstance(eod, str | bool) or eod == "":
        raise TypeError(f"eod must be a token, True or False, not {eod!r}")
    options.add_eod = eod is not False
    options.eod = eod if isinstance(eod, str) else ""
    options.keep_empty = bool(keep_empty)
    options.split_special_tokens = None if split_special_tokens is None else bool(split_special_tokens)
    options.max_length = positive("max_length", max_length)
    if dtype is not None:
        options.set_dtype(_dtype_name(dtype))
    options.set_bad_records(choice("bad_records", bad_records, ("fail", "skip")))
    assign(options, "max_bad_share", max_bad_share)
    options.replace_invalid = bool(replace_invalid)
    options.max_record_size = _size("max_record_size", max_record_size)
    options.threads = count("threads", threads or 0, bits=32)
    if options.threads > _MOST_THREADS:
        raise ValueError(f"threads must be at most {_MOST_THREADS}, not {threads}")
    options.memory = _size("memory", memory)
    options.force = bool(force)
    if shard is not None:
        options.set_shard(*_shard(shard))
    assign(options, "validation_share", validation_share)
    options.validation_seed = count("validation_seed", validation_seed, bits=32)

    options.protein.strict = bool(strict)
    options.protein.keep_case = bool(keep_case)
    options.protein.remove = texts("remove", remove)

    options.prompt.format = text("prompt", prompt)
    options.prompt.pair_format = text("prompt_pair", prompt_pair)
    options.prompt.task = text("task", task)
    options.prompt.label_field = text("label_field", label_field)
    if isinstance(label_names, str):
        label_names = [name.strip() for name in label_names.split(",")]
    options.prompt.label_names = texts("label_names", label_names)
    options.prompt.max_chars = None if max_chars is None else count("max_chars", max_chars)
    options.prompt.task_token_order = choice("task_token_order", task_token_order, ("PTKY", "KTPY"))
    options.prompt.prefix_space = bool(prefix_space)
    options.prompt.task_style = None if task_style is None else count("task_style", task_style, bits=1)
    options.prompt.wic_question = text("wic_question", wic_question) or options.prompt.wic_question
    options.prompt.first_entity = bool(first_entity)

    set_template(options, "chat_template", chat_template)
    set_chat_options(options, chat_options)
    if input_tokenizer is not None:
        options.input_tokenizer = loaded(input_tokenizer, "input_tokenizer")
    gathered = gather(inputs, output_path(output), keeps_splits=True)
    return Job(gathered, loaded(tokenizer), options, progress)


job_of: Callable[..., Job] = vars(build)["__wrapped__"]


def _dtype_name(dtype: Any) -> str:
    import numpy

    try:
        return str(numpy.dtype(dtype).name)
    except TypeError:
        raise TypeError(f'dtype must be a NumPy type or its name, such as "int32", not {dtype!r}') from None


def _shard(shard: str | tuple[int, int]) -> tuple[int, int]:
    try:
        index, total = map(int, shard.split("/")) if isinstance(shard, str) else shard
        if count("shard", index) < count("shard", total, bits=32):
            return index, total
    except (TypeError, ValueError):
        pass
    raise ValueError(f'shard must be (i, n) or "i/n", with i from 0 to below n, not {shard!r}')


def _size(name: str, size: int | str | None) -> int | None:
    if not isinstance(size, str):
        return positive(name, size)
    try:
        return _core.parse_bytes(size)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
