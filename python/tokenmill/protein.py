"""MeMDLM's config-driven dataset and data module, with the same batches. docs/proteins.md has the rules."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsIndex

import tokenmill
from tokenmill._build.build import job_of
from tokenmill._loader.data_module import ResumableModule

# Second, so that a missing extra gets the message that says what to install.
import torch  # isort: skip

__all__ = ["ProteinDataModule", "ProteinDataset", "collate_fn", "get_datasets"]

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
        job = job_of(
            data_path,
            tokenizer,
            kind="protein",
            field="Sequence",
            input_format="csv",
            max_length=self._length,
        )
        job.options.set("merge_unknown", True)  # As MeMDLM's tokenizer does.
        self._rows = job.run(None)
        self._pad_id = tokenizer.pad_token_id
        if self._pad_id is None:
            raise tokenmill.TokenizerError("the tokenizer in lm.pretrained_evoflow has no pad token")

    @property
    def tokenizer(self) -> tokenmill.Tokenizer:
        return self._rows.tokenizer

    @property
    def counts(self) -> dict[str, int]:
        """The rows that were cut, and the unknown residues."""
        counts = self._rows.manifest["records"].get("counts", {})
        return {
            name: counts.get(name, 0) for name in ("cut", "cut_tokens", "unknown_residues", "unknown_runs")
        }

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: SupportsIndex) -> _Item:
        ids = self._rows[index]["input_ids"]
        padded = torch.full((self._length,), self._pad_id, dtype=torch.int64)
        padded.numpy()[: len(ids)] = ids
        return {"input_ids": padded, "attention_mask": (torch.arange(self._length) < len(ids)).long()}


def collate_fn(batch: Sequence[_Item]) -> _Item:
    """Stacks items."""
    return {key: torch.stack([item[key] for item in batch]) for key in _KEYS}


_stack = collate_fn


def get_datasets(config: Any) -> dict[str, ProteinDataset]:
    """The datasets of `data.train`, `data.val` and `data.test`, under those keys."""
    return {
        split: ProteinDataset(config, _setting(config, f"data.{split}")) for split in ("train", "val", "test")
    }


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
        if last is not None and (last.dataset, last.batch_size) != (self.train_dataset, self.batch_size):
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
            generator = torch.Generator().manual_seed(self._seed)
            return torch.utils.data.DataLoader(
                dataset, self.batch_size, shuffle, collate_fn=self.collate_fn, generator=generator
            )
        batches = make(
            functools.partial(self._open, dataset, shuffle), functools.partial(self._finish, dataset)
        )
        batches.dataset, batches.batch_size = dataset, self.batch_size
        return batches

    def _open(self, dataset: ProteinDataset, shuffle: bool, **place: Any) -> tokenmill.Loader:
        sizes = self.batch_size, dataset._length
        return tokenmill.Loader(
            dataset._rows,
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
