"""A Lightning data module for any kind of data. docs/lightning.md has the rules."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any

import tokenmill
from tokenmill._loader.data_module import ResumableModule
from tokenmill._loader.epochs import Batches, TrainingBatches, rows_of

__all__ = ["DataModule"]

_LOADER_OPTIONS = inspect.signature(tokenmill.Loader).parameters.keys() - {"data"}
_EVALUATION = {"shuffle": False, "drop_last": False, "group_by_length": False, "training": False}


class DataModule(ResumableModule):
    """Builds raw inputs once, serves each rank its batches, and keeps its position in checkpoints.

    Args:
        train, val, test: Each is a dataset, its path, a mix `{dataset: weight}`, or inputs for `build`.
            If `train` is a folder of splits, or `validation_share` splits it, the others default to those.
        tokenizer, kind: For inputs that are not built yet.
        output: A folder for the built "train", "validation" and "test". By default they go into the cache.
        collate_fn: Makes a batch of a list of rows, as for torch's DataLoader.
        eval_options: The loader's options that differ for `val` and `test`.
        options: Those of `Loader`, and the rest for `build`. Text is served in windows, other kinds padded.
    """

    def __init__(
        self,
        train: Any,
        val: Any = None,
        test: Any = None,
        *,
        tokenizer: Any = None,
        kind: str = "text",
        output: str | os.PathLike[str] | None = None,
        collate_fn: Callable[[list[dict[str, Any]]], Any] | None = None,
        eval_options: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        given = {"train": train, "validation": val, "test": test}
        self._inputs = {split: inputs for split, inputs in given.items() if inputs is not None}
        self._built: dict[str, Any] = {}
        # By split: what lies beside the training data, with the weight that this has.
        self._other_splits: dict[str, dict[str, float]] = {}
        self._output = output
        self._loader_options = {name: options.pop(name) for name in _LOADER_OPTIONS & options.keys()}
        self._eval_options = {**_EVALUATION, **(eval_options or {})}
        self._build_options = {"tokenizer": tokenizer, "kind": kind, **options}
        self.collate_fn = collate_fn
        if tokenizer is None and options:
            raise TypeError(
                f"the loader has no option {min(options)!r}, and nothing is built without a tokenizer"
            )

    @property
    def train_dataset(self) -> Any:
        return self._data("train")

    @property
    def val_dataset(self) -> Any:
        return self._data("validation")

    @property
    def test_dataset(self) -> Any:
        return self._data("test")

    @property
    def tokenizer(self) -> tokenmill.Tokenizer:
        """The one that the data carries."""
        return _datasets_in(self._data(next(iter(self._inputs))))[0].tokenizer

    def prepare_data(self) -> None:
        """Builds the inputs that are not datasets yet. Lightning calls it."""
        for split in self._inputs:
            self._data(split)

    def train_dataloader(self) -> TrainingBatches:
        if "train" not in self._inputs:
            raise ValueError("the data module has no training data")
        return self._training_batches(functools.partial(self._open, "train"), self._finish())

    def val_dataloader(self) -> Batches | list[Batches]:
        return self._evaluation("validation")

    def test_dataloader(self) -> Batches | list[Batches]:
        return self._evaluation("test")

    def _evaluation(self, split: str) -> Batches | list[Batches]:
        if self._data(split) is None:
            return []
        return self._evaluation_batches(functools.partial(self._open, split), self._finish())

    def _finish(self) -> Any:
        return self._collate if self.collate_fn else None

    def _collate(self, batch: dict[str, Any]) -> Any:
        assert self.collate_fn
        return self.collate_fn(rows_of(batch))

    def _open(self, split: str, **place: int) -> tokenmill.Loader:
        data = self._data(split)
        datasets = _datasets_in(data)
        options: dict[str, Any] = {"format": "torch", "training": True, **place, **self._loader_options}
        if split != "train":
            options |= self._eval_options
        is_text = datasets[0]._stored.holds_documents
        if not is_text or options.get("max_tokens") or self._loader_options.get("group_by_length"):
            options.setdefault("layout", "padded")
        if options.get("layout") == "padded" and self._build_options.get("max_length"):
            options.setdefault("length", self._build_options["max_length"])
        if (
            self.collate_fn
            and not options.get("noise")
            and all("labels" not in each.columns for each in datasets)
        ):
            # Collators make labels of the ids themselves, and cannot pad any that they did not expect.
            options.setdefault("labels", "none")
        return tokenmill.Loader(data, **options)

    def _data(self, split: str) -> Any:
        if split not in self._built:
            self._built[split] = self._given(split) if split in self._inputs else self._beside_train(split)
        return self._built[split]

    def _given(self, split: str) -> Any:
        inputs = self._inputs[split]
        output = self._output and os.path.join(self._output, split)
        if not isinstance(inputs, Mapping) or not all(
            isinstance(each, int | float) for each in inputs.values()
        ):
            return self._dataset(inputs, split, output, 1)
        return {
            self._dataset(part, split, output and os.path.join(output, str(number)), weight): weight
            for number, (part, weight) in enumerate(inputs.items())
        }

    def _beside_train(self, split: str) -> Any:
        if "train" not in self._inputs:
            return None
        is_mix = isinstance(self._data("train"), dict)
        mix = {tokenmill.open(path): weight for path, weight in self._other_splits.get(split, {}).items()}
        return mix if mix and is_mix else next(iter(mix), None)

    def _dataset(self, inputs: Any, split: str, output: Any, weight: float) -> tokenmill.Dataset:
        if isinstance(inputs, tokenmill.Dataset):
            return inputs
        path = os.fspath(inputs) if isinstance(inputs, str | os.PathLike) else None
        if path and (_is_built(path) or path.endswith((".bin", ".idx"))):
            splits = tokenmill._core.splits_at(path)
            dataset = tokenmill.open(splits.get(split, path))
        elif self._build_options["tokenizer"] is None:
            what = repr(path) if path else "the input"
            raise ValueError(f"{what} is not a built dataset, so the data module needs a tokenizer")
        else:
            options = self._build_options | ({} if split == "train" else {"validation_share": 0})
            dataset = tokenmill.build(inputs, output=output, **options)
            splits = tokenmill._core.splits_at(output) if output else {}
        if split == "train":
            for name, location in splits.items():
                self._other_splits.setdefault(name, {})[location] = weight
        return dataset


def _is_built(path: str) -> bool:
    if tokenmill._core.is_url(path):
        return tokenmill._core.is_dataset_at(path)
    return os.path.isfile(f"{path}/manifest.json") or os.path.isfile(f"{path}.idx")


def _datasets_in(data: Any) -> list[tokenmill.Dataset]:
    return list(data) if isinstance(data, dict) else [data]
