"""Map-style datasets of Megatron's samples."""

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy
from numpy.typing import NDArray

from tokenmill import _core
from tokenmill._arguments import count
from tokenmill._loader.batches import as_dataset, wrapper
from tokenmill._megatron.config import GPTDatasetConfig, Split, masks_of, own_config
from tokenmill._megatron.samplers import RankSampler
from tokenmill._unpickling import opened_or_unusable

if TYPE_CHECKING:
    from tokenmill._loader.batches import Data

Item = dict[str, Any]
Index = NDArray[numpy.uint32]

# An item's `dataset_id` has 16 bits.
_MAX_BLENDED = 32766


class _Samples:
    def __init__(
        self, indices: list[_core.GptIndex], blend: _core.Blend | None, config: GPTDatasetConfig
    ) -> None:
        self.config = config
        self._samples = _core.GptSamples(indices, blend, masks_of(config))
        self._wrap = wrapper(config.format, pin_memory=False)

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: SupportsIndex | None) -> Item:
        """None gives a filler for an incomplete batch: item 0, with no loss."""
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[SupportsIndex | None]) -> list[Item]:
        arrays = self._samples.gather([self._position(index) for index in indices])
        items = []
        for line, index in enumerate(indices):
            if index is None:
                arrays["loss_mask"][line] = 0
            item = {name: array[line] for name, array in arrays.items()}
            if self._wrap:
                item = {name: self._wrap(value) if value.ndim else value for name, value in item.items()}
            items.append(item)
        return items

    def batches(
        self, sampler: RankSampler, *, threads: int | None = None, pin_memory: bool | None = None
    ) -> Iterator[Item]:
        """What `DataLoader(self, batch_sampler=sampler)` yields, made ahead on threads, with no workers."""
        wrap = wrapper(self.config.format, pin_memory)
        threads = None if threads is None else count("threads", threads, bits=8)
        batches = _core.GptBatches(self._samples, sampler._steps(), threads)
        while batch := batches.next(wrap):
            sampler._count_step()
            yield batch

    def _position(self, index: SupportsIndex | None) -> int:
        position, size = 0 if index is None else operator.index(index), len(self._samples)
        if not -size <= position < size:
            raise IndexError(f"no sample {position} among {size:,}")
        return position % size


class GPTDataset(_Samples):
    """One split of one dataset.

    Args:
        data: A dataset, its folder, or the prefix of a .bin/.idx pair.
        num_samples: Epochs are added until there are at least this many. None means one epoch.
        rows: By default, the split's part of `config.split`, or all rows if that is None.
    """

    def __init__(
        self,
        data: "Data",
        config: GPTDatasetConfig,
        *,
        num_samples: int | None = None,
        index_split: Split = Split.train,
        rows: range | None = None,
    ) -> None:
        config = own_config(config)
        self.dataset = as_dataset(data)
        self.num_samples = None if num_samples is None else count("num_samples", num_samples)
        self.index_split = Split(index_split.value)
        if rows is None:
            rows = split_rows(config, len(self.dataset))[self.index_split.value]
        if rows is None or rows.step != 1:
            raise ValueError(f"the {self.index_split.name} split needs a run of rows, not {rows}")
        self.rows = rows
        self._index = _core.GptIndex(
            self.dataset._stored,
            rows=(count("rows", rows.start), count("rows", rows.stop)),
            length=count("sequence_length", config.sequence_length),
            samples=self.num_samples,
            seed=count("random_seed", config.random_seed, bits=32),
            extra_token=bool(config.add_extra_token_to_sequence),
            keep_partial=self.index_split is Split.valid and not config.drop_last_partial_validation_sequence,
            cache=config.path_to_cache,
        )
        super().__init__([self._index], None, config)

    def __reduce__(self) -> tuple[Any, ...]:
        options: Any = {"num_samples": self.num_samples, "index_split": self.index_split, "rows": self.rows}
        return opened_or_unusable, (functools.partial(GPTDataset, self.dataset, self.config, **options),)

    @property
    def document_index(self) -> Index:
        return self._index.document_index

    @property
    def sample_index(self) -> Index:
        return self._index.sample_index.reshape(-1, 2)

    @property
    def shuffle_index(self) -> Index:
        return self._index.shuffle_index


class BlendedDataset(_Samples):
    """Datasets that take turns by weight. With no `size`, the weights are the counts to take from each."""

    def __init__(
        self,
        datasets: Sequence[GPTDataset],
        weights: Sequence[float],
        size: int | None,
        config: GPTDatasetConfig,
    ) -> None:
        config = own_config(config)
        check_weights(weights, len(datasets))
        _core.check_one_vocabulary([part.dataset._stored for part in datasets])
        self.datasets, self.weights = list(datasets), list(weights)
        self.size = None if size is None else count("size", size)
        sizes = [len(dataset) for dataset in datasets]
        if size is None:
            if any(weight % 1 or weight > most for weight, most in zip(weights, sizes, strict=True)):
                raise ValueError(f"with no size, the weights must be counts of at most {sizes}")
            sizes = [int(weight) for weight in weights]
        self._blend = _core.Blend(_core.normalized(weights), sizes, self.size, config.path_to_cache)
        super().__init__([dataset._index for dataset in datasets], self._blend, config)

    def __reduce__(self) -> tuple[Any, ...]:
        reopen = functools.partial(BlendedDataset, self.datasets, self.weights, self.size, self.config)
        return opened_or_unusable, (reopen,)

    @property
    def dataset_index(self) -> Index:
        return self._blend.dataset_index

    @property
    def dataset_sample_index(self) -> Index:
        return self._blend.sample_index

    @property
    def repeats(self) -> list[float]:
        """How often the blend goes through each dataset's tokens."""
        taken = zip(self._blend.counts.tolist(), self.datasets, strict=True)
        return [samples * self.config.sequence_length / max(part._index.tokens, 1) for samples, part in taken]


def split_rows(config: GPTDatasetConfig, rows: int) -> list[range | None]:
    if config.split is None:
        return [range(rows)] * len(Split)
    return [bounds and range(*bounds) for bounds in _core.split_rows(config.split, rows, config.legacy_split)]


def check_weights(weights: Sequence[float], datasets: int) -> None:
    if not 0 < datasets <= _MAX_BLENDED:
        raise ValueError(f"a blend has from 1 to {_MAX_BLENDED:,} datasets, not {datasets:,}")
    if len(weights) != datasets or not all(0 < weight < math.inf for weight in weights):
        raise ValueError(f"a blend of {datasets} needs as many weights above 0, not {list(weights)}")
