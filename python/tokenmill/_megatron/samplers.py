"""Megatron's two data-parallel samplers. Each yields one rank's micro batches, as lists of item numbers."""

import abc
from collections.abc import Iterator
from typing import Any

from tokenmill import _core
from tokenmill._arguments import count


class RankSampler(abc.ABC):
    def __init__(
        self,
        total_samples: int,
        consumed_samples: int,
        micro_batch_size: int,
        data_parallel_rank: int,
        data_parallel_size: int,
    ) -> None:
        self.total_samples = count("total_samples", total_samples)
        self.consumed_samples = count("consumed_samples", consumed_samples)
        self.micro_batch_size = count("micro_batch_size", micro_batch_size)
        self.data_parallel_rank = count("data_parallel_rank", data_parallel_rank)
        self.data_parallel_size = count("data_parallel_size", data_parallel_size)

    def __len__(self) -> int:
        """As in Megatron, the samples and not the batches."""
        return self.total_samples

    def __iter__(self) -> Iterator[list[int]]:
        steps = self._steps()
        for step in range(len(steps)):
            self._count_step()
            yield steps.at(step)

    def _place(self) -> _core.RankPlace:
        ranks = self.data_parallel_rank, self.data_parallel_size
        return _core.RankPlace(self.total_samples, self.consumed_samples, self.micro_batch_size, *ranks)

    @abc.abstractmethod
    def _steps(self) -> _core.RankBatches: ...

    @abc.abstractmethod
    def _count_step(self) -> None: ...


class MegatronPretrainingSampler(RankSampler):
    """Megatron's `--dataloader-type single`: batches of the samples in order, from `consumed_samples` on."""

    def __init__(
        self,
        total_samples: int,
        consumed_samples: int,
        micro_batch_size: int,
        data_parallel_rank: int,
        data_parallel_size: int,
        drop_last: bool = True,
    ) -> None:
        ranks = data_parallel_rank, data_parallel_size
        super().__init__(total_samples, consumed_samples, micro_batch_size, *ranks)
        self.drop_last = drop_last
        self._steps()  # Wrong sizes fail here, as they do in Megatron.

    def _steps(self) -> _core.RankBatches:
        return _core.RankBatches.single(self._place(), bool(self.drop_last))

    def _count_step(self) -> None:
        """Each loop starts from the same place."""


class MegatronPretrainingRandomSampler(RankSampler):
    """Megatron's `--dataloader-type cyclic`: each loop runs to the end of a freshly shuffled epoch."""

    def __init__(
        self,
        dataset: Any,
        total_samples: int,
        consumed_samples: int,
        micro_batch_size: int,
        data_parallel_rank: int,
        data_parallel_size: int,
        data_sharding: bool,
    ) -> None:
        ranks = data_parallel_rank, data_parallel_size
        super().__init__(total_samples, consumed_samples, micro_batch_size, *ranks)
        self.dataset = dataset
        self.data_sharding = data_sharding

    def _steps(self) -> _core.RankBatches:
        return _core.RankBatches.cyclic(self._place(), bool(self.data_sharding))

    def _count_step(self) -> None:
        self.consumed_samples += self.micro_batch_size * self.data_parallel_size
