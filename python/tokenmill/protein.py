"""MeMDLM's config-driven dataset and data module, with the same batches. docs/proteins.md has the rules."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np

import tokenmill
from tokenmill._loader.data_module import LightningDataModule, ResumableModule
from tokenmill._protein_table import ProteinTable

# Second, so that a missing extra gets the message that says what to install.
import torch  # isort: skip

__all__ = [
    "MembraneDataModule",
    "MembraneDataset",
    "ProteinDataModule",
    "ProteinDataset",
    "collate_fn",
    "get_datasets",
]

_Item = dict[str, torch.Tensor]
_KEYS = ("input_ids", "attention_mask")


def _setting(config: Any, key: str) -> Any:
    for name in key.split("."):
        try:
            config = config[name] if isinstance(config, Mapping) else getattr(config, name)
        except (KeyError, AttributeError):
            raise ValueError(f"the config has no {key}") from None
    return config


def _tokenizer_of(config: Any) -> tokenmill.Tokenizer:
    return tokenmill.Tokenizer.load(_setting(config, "lm.pretrained_evoflow"))


class ProteinDataset(torch.utils.data.Dataset[_Item]):  # type: ignore[misc]
    """A CSV file's `Sequence` column: upper-cased, encoded, and cut or padded to `data.max_seq_len`."""

    def __init__(self, config: Any, data_path: str | os.PathLike[str]) -> None:
        self.config = config
        self._length = _setting(config, "data.max_seq_len")
        tokenizer = _tokenizer_of(config)
        self._pad_id = tokenizer.pad_token_id
        if self._pad_id is None:
            raise tokenmill.TokenizerError("the tokenizer in lm.pretrained_evoflow has no pad token")
        self._table = ProteinTable(data_path, tokenizer, self._length)

    @property
    def data(self) -> Any:
        """The whole file as a pandas frame. The items follow any change to it."""
        return self._table.frame

    @data.setter
    def data(self, frame: Any) -> None:
        self._table.frame = frame

    @property
    def tokenizer(self) -> tokenmill.Tokenizer:
        return self._table.tokenizer

    @property
    def counts(self) -> dict[str, int]:
        """The rows that were cut, and the unknown residues."""
        counts = self._table.rows().manifest["records"].get("counts", {})
        return {
            name: counts.get(name, 0) for name in ("cut", "cut_tokens", "unknown_residues", "unknown_runs")
        }

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, index: SupportsIndex) -> _Item:
        ids = self._table.ids(index)
        padded, mask = np.full(self._length, self._pad_id, np.int64), np.zeros(self._length, np.int64)
        padded[: len(ids)], mask[: len(ids)] = ids, 1
        return {"input_ids": torch.from_numpy(padded), "attention_mask": torch.from_numpy(mask)}


MembraneDataset = ProteinDataset


def collate_fn(batch: Sequence[_Item]) -> _Item:
    """Stacks a list of a dataset's items into a batch of tensors."""
    return {key: torch.stack([item[key] for item in batch]) for key in _KEYS}


_stack = collate_fn


def get_datasets(config: Any) -> dict[str, ProteinDataset]:
    """The datasets of `data.train`, `data.val` and `data.test`, under those keys."""
    return {
        split: ProteinDataset(config, _setting(config, f"data.{split}")) for split in ("train", "val", "test")
    }


class MembraneDataModule(LightningDataModule):  # type: ignore[misc]
    """MeMDLM's own module. It gives DataLoaders, which Lightning shuffles and shards as it does MeMDLM's."""

    def __init__(
        self,
        config: Any,
        train_dataset: Any,
        val_dataset: Any,
        test_dataset: Any,
        collate_fn: Callable[[list[_Item]], Any] | None = _stack,
    ) -> None:
        super().__init__()
        self.train_dataset, self.val_dataset, self.test_dataset = train_dataset, val_dataset, test_dataset
        self.batch_size = _setting(config, "data.batch_size")
        self.collate_fn = collate_fn
        self.tokenizer = _tokenizer_of(config)

    def train_dataloader(self) -> Any:
        return self._batches(self.train_dataset)

    def val_dataloader(self) -> Any:
        return self._batches(self.val_dataset)

    def test_dataloader(self) -> Any:
        return self._batches(self.test_dataset)

    def _batches(self, dataset: Any) -> Any:
        # Ours need no workers. Other code may draw random numbers, which MeMDLM's 8 have seeds for.
        is_ours = type(dataset) is ProteinDataset and self.collate_fn is _stack
        return torch.utils.data.DataLoader(
            dataset,
            self.batch_size,
            collate_fn=self.collate_fn,
            num_workers=0 if is_ours else 8,
            pin_memory=torch.cuda.is_available(),
        )


def _draw_base_seed() -> None:
    """A DataLoader takes this from torch's generator in each pass, and so moves all later draws."""
    torch.empty((), dtype=torch.int64).random_()


class ProteinDataModule(ResumableModule):
    """Serves datasets in file order, with the short last batch. `shuffle` and `seed` are for training."""

    def __init__(
        self,
        config: Any,
        train_dataset: Any,
        val_dataset: Any,
        test_dataset: Any,
        collate_fn: Callable[[list[_Item]], Any] | None = _stack,
        *,
        shuffle: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.config = config
        self.train_dataset = train_dataset
        self.val_dataset = val_dataset
        self.test_dataset = test_dataset
        self.batch_size = _setting(config, "data.batch_size")
        self.collate_fn = collate_fn or _stack
        self._shuffle = shuffle
        self._seed = seed

    @functools.cached_property
    def tokenizer(self) -> tokenmill.Tokenizer:
        return _tokenizer_of(self.config)

    def train_dataloader(self) -> Any:
        last: Any = self._training
        if last is not None and (
            (last.dataset, last.batch_size) != (self.train_dataset, self.batch_size)
            or last.rows is not last.dataset._table.rows()
        ):
            self._training = None
        return self._batches(self.train_dataset, self._training_batches, self._shuffle)

    def val_dataloader(self) -> Any:
        return self._batches(self.val_dataset, self._evaluation_batches, shuffle=False)

    def test_dataloader(self) -> Any:
        return self._batches(self.test_dataset, self._evaluation_batches, shuffle=False)

    def _batches(self, dataset: Any, make: Callable[..., Any], shuffle: bool) -> Any:
        if dataset is None:
            return []
        if type(dataset) is not ProteinDataset or not len(dataset):
            # Only its own __getitem__ knows what a subclass or a Subset holds.
            generator = torch.Generator().manual_seed(self._seed) if shuffle else None
            return torch.utils.data.DataLoader(
                dataset, self.batch_size, shuffle, collate_fn=self.collate_fn, generator=generator
            )
        batches = make(
            functools.partial(self._open, dataset, shuffle), functools.partial(self._finish, dataset)
        )
        batches.dataset, batches.batch_size, batches.on_start = dataset, self.batch_size, _draw_base_seed
        batches.rows = dataset._table.rows()
        return batches

    def _open(self, dataset: ProteinDataset, shuffle: bool, **place: Any) -> tokenmill.Loader:
        sizes = self.batch_size, dataset._length
        return tokenmill.Loader(
            dataset._table.rows(),
            *sizes,
            "padded",
            shuffle,
            self._seed,
            format="torch",
            labels="none",
            pad_id=dataset._pad_id,
            overflow="cut",
            training=False,
            **place,
        )

    def _finish(self, dataset: ProteinDataset, batch: _Item) -> Any:
        mask = batch["attention_mask"].numpy()
        if not mask[0, 0]:
            # No row was left for this rank. As torch's DistributedSampler does, it repeats the first.
            return self.collate_fn([dataset[0]])
        if self.collate_fn is _stack:
            return batch
        return self.collate_fn([{key: batch[key][line] for key in _KEYS} for line in range(len(mask))])
