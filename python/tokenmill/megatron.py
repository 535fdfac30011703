"""Megatron Core's GPT datasets and samplers, under the same names, with the same items in the same order."""

from tokenmill._megatron.builder import BlendedMegatronDatasetBuilder
from tokenmill._megatron.config import GPTDatasetConfig, Split
from tokenmill._megatron.datasets import BlendedDataset, GPTDataset
from tokenmill._megatron.samplers import MegatronPretrainingRandomSampler, MegatronPretrainingSampler

__all__ = [
    "BlendedDataset",
    "BlendedMegatronDatasetBuilder",
    "GPTDataset",
    "GPTDatasetConfig",
    "MegatronPretrainingRandomSampler",
    "MegatronPretrainingSampler",
    "Split",
]
