"""From a configuration to the three splits."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from tokenmill import _core
from tokenmill._arguments import count
from tokenmill._loader.batches import as_dataset
from tokenmill._megatron.config import Blend, GPTDatasetConfig, Split, own_config
from tokenmill._megatron.datasets import BlendedDataset, GPTDataset, check_weights, split_rows


class BlendedMegatronDatasetBuilder:
    """Takes Megatron's arguments. It needs no process group: each rank builds the same indices or maps them.

    Args:
        cls: GPTDataset.
        sizes: The samples wanted for train, validation and test. None means one epoch.
        is_built_on_rank: Where it says no, each split is None.
        config: A GPTDatasetConfig, ours or Megatron's.
    """

    def __init__(
        self,
        cls: type[GPTDataset],
        sizes: Sequence[int | None],
        is_built_on_rank: Callable[[], bool],
        config: GPTDatasetConfig,
    ) -> None:
        if not issubclass(cls, GPTDataset):
            raise TypeError(f"only tokenmill.megatron.GPTDataset can be built, not {cls!r}")
        if len(sizes) != len(Split):
            raise ValueError(f"sizes needs three entries, not {list(sizes)}")
        self.cls = cls
        self.sizes = [None if size is None else count("a size", size) for size in sizes]
        self.is_built_on_rank = is_built_on_rank
        self.config = config = own_config(config)
        if any(config.blend_per_split or ()):
            if config.blend or config.split is not None or len(config.blend_per_split or ()) != len(Split):
                raise ValueError("blend_per_split needs three entries, and neither blend nor split")
        elif not config.blend or config.split is None:
            raise ValueError("give blend and split, or blend_per_split; there is no mock data")

    def build(self) -> list[Any]:
        """Train, validation and test: each a GPTDataset, a BlendedDataset or None.

        With `multiple_validation_sets`, the second may be a list of GPTDatasets.
        """
        if not self.is_built_on_rank():
            return [None] * len(Split)
        blends = [_opened(blend) if blend else None for blend in self.config.blend_per_split or ()]
        if self.config.blend:
            blends = [_opened(self.config.blend)] * len(Split)
        opened = [as_dataset(data)._stored for blend in blends if blend for data in blend[0]]
        _core.check_one_vocabulary(opened)
        return [blend and self._build(blend, Split(i)) for i, blend in enumerate(blends)]

    def _build(self, blend: Blend, split: Split) -> Any:
        config, size, (datasets, weights) = self.config, self.sizes[split.value], blend
        if weights is not None:
            check_weights(weights, len(datasets))
        has_rows = [split_rows(config, len(dataset))[split.value] is not None for dataset in datasets]
        if not any(has_rows):
            return None
        if len(datasets) == 1 and (weights is None or not config.blend):
            return self.cls(datasets[0], config, num_samples=size, index_split=split)
        if config.multiple_validation_sets and split is Split.valid and not config.blend:
            return [self.cls(dataset, config, num_samples=size, index_split=split) for dataset in datasets]

        if weights is None:
            parts = [self.cls(dataset, config, index_split=split) for dataset in datasets]
            lengths = [len(part) for part in parts]
            if 0 in lengths:
                path = datasets[lengths.index(0)]._stored.name
                raise _core.DatasetError(f"the {split.name} split of {path} is too short for one sample")
            return BlendedDataset(parts, lengths, None if size is None else min(size, sum(lengths)), config)

        if size is None:
            raise ValueError(f"a blend with weights needs a size for its {split.name} split")
        shares = _core.normalized(weights)
        targets = [math.ceil(size * share) for share in shares]
        surplus = 1 + config.mid_level_dataset_surplus
        parts = [
            self.cls(dataset, config, num_samples=math.ceil(target * surplus), index_split=split)
            for dataset, target in zip(datasets, targets, strict=True)
        ]
        return BlendedDataset(parts, shares, sum(targets), config)


def _opened(blend: Blend) -> Blend:
    if len(blend) != 2 or isinstance(blend[0], str) or not blend[0]:
        raise ValueError(f"a blend is ([path, ...], [weight, ...] or None), not {blend!r}")
    return [as_dataset(data) for data in blend[0]], blend[1]
