"""Calibration samples and evaluation streams, in place of GPTQ's datautils."""

import operator
import os
import warnings
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, Literal

import numpy

from tokenmill import _core
from tokenmill._arguments import build_options, choice, count, path_text, text
from tokenmill._build.inputs import gather
from tokenmill._tokenizer.batch_encoding import BatchEncoding
from tokenmill._tokenizer.foreign import as_tokenizer

__all__ = [
    "get_c4",
    "get_c4_new",
    "get_loaders",
    "get_ptb",
    "get_ptb_new",
    "get_samples",
    "get_wikitext2",
    "set_seed",
]

_Samples = list[tuple[Any, Any]]
_Format = Literal["torch", "numpy"]
_IGNORED = -100


def set_seed(seed: int) -> None:
    """Seeds NumPy and, if it is installed, torch. No recipe draws from either."""
    numpy.random.seed(seed)
    try:
        import torch
    except ModuleNotFoundError:
        return
    torch.manual_seed(seed)


def get_loaders(
    name: str,
    nsamples: int = 128,
    seed: int = 0,
    seqlen: int = 2048,
    model: Any = "",
    *,
    data_dir: str | os.PathLike[str] | None = None,
    variant: Literal["gptq", "sparsegpt", "wanda"] = "gptq",
    tokenizer: Any = None,
    strict: bool = False,
    evaluation: bool = True,
    format: _Format = "torch",
) -> tuple[_Samples, Any]:
    """Draws calibration samples and an evaluation stream, as GPTQ's function of this name does.

    Returns a list of (input, target) pairs, each int64 [1, seqlen], and an object whose `input_ids` are [1,
    N].

    Args:
        name: A text that contains wikitext2, ptb, ptb-new, c4 or c4-new.
        nsamples, seed, seqlen: The number of samples, the seed that chooses them, and their sequence length.
            With `nsamples=0` the training split is not read.
        model, tokenizer: Either is a hub id or a folder, whose slow tokenizer is used, or a tokenizer object.
            The second name is Wanda's.
        data_dir: A folder with local copies of the corpora, in place of downloads.
        variant: Whose code to reproduce: "gptq", "sparsegpt" or "wanda".
        strict: Fails, as GPTQ does, if a document of exactly `seqlen` tokens is drawn.
        evaluation: With False, the evaluation split is not read, and None is returned in its place.
        format: "torch" for tensors, or "numpy" for arrays.
    """
    recipe = _core.recipe_name(text("name", name), text("variant", variant))
    request = _request(nsamples, seed, seqlen, strict)
    convert = _converter(format)
    if tokenizer is not None and (variant != "wanda" or model != ""):
        raise TypeError('tokenizer= is wanda\'s name for model: pass variant="wanda" with it, or use model=')
    if tokenizer is None and model == "":
        raise ValueError("model is empty; pass a hub id, a model folder or a tokenizer")
    loaded = as_tokenizer(model if tokenizer is None else tokenizer, use_fast=False)
    folder = None if data_dir is None else path_text("data_dir", data_dir)
    sets = _core.RecipeSets(name, variant, loaded, request, folder)
    samples = _pairs(sets.samples(), seqlen, convert) if nsamples else []
    if not evaluation:
        return samples, None
    try:
        ids = sets.evaluation()[None]
    except _core.DataError as error:
        if not samples or not sets.lacks_evaluation():
            raise
        warnings.warn(f"there is no evaluation stream: {error}", stacklevel=2)
        return samples, _Missing(error)
    if recipe.startswith("c4"):
        return samples, SimpleNamespace(input_ids=convert(ids))
    return samples, BatchEncoding(
        {"input_ids": convert(ids), "attention_mask": convert(numpy.ones_like(ids))}
    )


def get_wikitext2(nsamples: int, seed: int, seqlen: int, model: Any, **options: Any) -> tuple[_Samples, Any]:
    """`get_loaders("wikitext2", ...)`, with the same options."""
    return get_loaders("wikitext2", nsamples, seed, seqlen, model, **options)


def get_ptb(nsamples: int, seed: int, seqlen: int, model: Any, **options: Any) -> tuple[_Samples, Any]:
    """`get_loaders("ptb", ...)`, with the same options."""
    return get_loaders("ptb", nsamples, seed, seqlen, model, **options)


def get_ptb_new(nsamples: int, seed: int, seqlen: int, model: Any, **options: Any) -> tuple[_Samples, Any]:
    """`get_loaders("ptb-new", ...)`, with the same options."""
    return get_loaders("ptb-new", nsamples, seed, seqlen, model, **options)


def get_c4(nsamples: int, seed: int, seqlen: int, model: Any, **options: Any) -> tuple[_Samples, Any]:
    """`get_loaders("c4", ...)`, with the same options."""
    return get_loaders("c4", nsamples, seed, seqlen, model, **options)


def get_c4_new(nsamples: int, seed: int, seqlen: int, model: Any, **options: Any) -> tuple[_Samples, Any]:
    """`get_loaders("c4-new", ...)`, with the same options."""
    return get_loaders("c4-new", nsamples, seed, seqlen, model, **options)


def get_samples(
    inputs: Any,
    nsamples: int = 128,
    seed: int = 0,
    seqlen: int = 2048,
    model: Any = None,
    *,
    method: Literal["documents", "stream"] = "documents",
    join: str | None = None,
    strict: bool = False,
    format: _Format = "torch",
    field: str | Sequence[str] | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    bad_records: Literal["fail", "skip"] = "fail",
    replace_invalid: bool = False,
) -> _Samples:
    """Draws calibration samples from your own data, as a list of (input, target) pairs.

    `inputs` is anything that `tokenmill.build` reads, or a dataset, which needs no `model`. The `method`
    "documents" takes each sample from one document, as the c4 recipe does. "stream" takes it from anywhere in
    the documents joined by `join`, an empty line by default, as wikitext2 does. The tokenizer is the one that
    `build` would use. The options from `field` on are those of `build`, and the others those of
    `get_loaders`.
    """
    request = _request(nsamples, seed, seqlen, strict)
    convert = _converter(format)
    loaded = None if model is None else as_tokenizer(model, use_fast=True)
    choice("method", method, ("documents", "stream"))
    join = None if join is None else text("join", join)
    reading = build_options(
        field=field,
        input_format=input_format,
        separator=separator,
        bad_records=bad_records,
        replace_invalid=replace_invalid,
        encoding=encoding,
    )
    return _pairs(
        _core.own_samples(gather(inputs, ""), loaded, request, method, join, reading), seqlen, convert
    )


class _Missing:
    """Stands for an evaluation stream whose file is absent, so that the samples can be used without it."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else self._error

    def __getitem__(self, name: str) -> Any:
        raise self._error


def _request(nsamples: int, seed: int, seqlen: int, strict: bool) -> _core.CalibrationRequest:
    sizes = count("nsamples", nsamples, bits=31), count("seqlen", seqlen, bits=31, least=1)
    if not hasattr(seed, "__index__"):
        raise TypeError(f"seed must be an integer, not {seed!r}")
    magnitude = abs(operator.index(seed))
    words = [magnitude >> shift & 0xFFFFFFFF for shift in range(0, magnitude.bit_length(), 32)]
    return _core.CalibrationRequest(*sizes, words, bool(strict))


def _converter(format: _Format) -> Callable[[Any], Any]:
    if choice("format", format, ("torch", "numpy")) == "numpy":
        return numpy.asarray
    try:
        import torch
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f'{error}; install it, or pass format="numpy"', name=error.name) from None
    return lambda array: torch.from_numpy(array)


def _pairs(ids: Any, seqlen: int, convert: Callable[[Any], Any]) -> _Samples:
    inputs = ids.reshape(-1, 1, seqlen)
    targets = numpy.full_like(inputs, _IGNORED)
    targets[..., -1] = inputs[..., -1]
    return list(zip(map(convert, inputs), map(convert, targets), strict=True))
