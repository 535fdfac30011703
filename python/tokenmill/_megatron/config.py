"""Megatron's configuration."""

import dataclasses
import enum
import os
from collections.abc import Sequence
from typing import Any, Literal

from tokenmill import _core

# Datasets or their paths, and their weights or None.
Blend = tuple[Sequence[Any], Sequence[float] | None]


class Split(enum.Enum):
    """Megatron's enum of the splits: `train`, `valid` and `test`."""

    train = 0
    valid = 1
    test = 2


@dataclasses.dataclass
class GPTDatasetConfig:
    """The fields of Megatron's class. `tokenizer` is any object with an `eod`, and perhaps a `pad`."""

    random_seed: int
    sequence_length: int
    blend: Blend | None = None
    blend_per_split: Sequence[Blend | None] | None = None
    multiple_validation_sets: bool | None = None
    full_validation: bool | None = None
    split: str | None = None
    _: dataclasses.KW_ONLY
    path_to_cache: str | os.PathLike[str] | None = None
    tokenizer: Any = None
    mid_level_dataset_surplus: float = 0.005
    allow_ambiguous_pad_tokens: bool | None = False
    reset_position_ids: bool | None = None
    reset_attention_mask: bool | None = None
    eod_mask_loss: bool | None = None
    create_attention_mask: bool = True
    drop_last_partial_validation_sequence: bool = True
    add_extra_token_to_sequence: bool = True
    inter_document_masking: bool = False

    # These two are tokenmill's own. The first rounds `split` as Megatron-DeepSpeed does.
    legacy_split: bool = False
    format: Literal["torch", "numpy"] = "torch"

    # Accepted, so that a call need not change. None of them changes an item.
    num_dataset_builder_threads: int = 1
    mmap_bin_files: bool = True
    fast_cache_load: bool = False
    defer_npy_index_mmap: bool = False
    object_storage_cache_path: str | None = None
    sequences_per_dataset: dict[str, int] | None = None
    data_parallel_size: int = 1
    sequence_parallel_size: int = 0
    context_parallel_size: int | None = None
    hybrid_context_parallel: bool = False
    dynamic_context_parallel: bool = False
    sft_mock_dataset_config_json: str | None = None
    varlen_mock_dataset_config_json: str | None = None
    varlen_sbhd_validation: bool = False


def own_config(config: Any) -> GPTDatasetConfig:
    """Takes Megatron's own object too."""
    if isinstance(config, GPTDatasetConfig):
        return config
    names = [field.name for field in dataclasses.fields(GPTDatasetConfig) if hasattr(config, field.name)]
    return GPTDatasetConfig(**{name: getattr(config, name) for name in names})


def masks_of(config: GPTDatasetConfig) -> _core.GptMasks:
    tokenizer = config.tokenizer
    eod = _attribute(tokenizer, "eod", "eos_token_id")
    pad = _attribute(tokenizer, "pad", "pad_token_id")
    roles = _attribute(tokenizer, "special_tokens_dict") or {}
    others = [token for role, token in roles.items() if role != "pad_token"]
    if pad in (others or [_attribute(tokenizer, "eos"), eod]) and not config.allow_ambiguous_pad_tokens:
        pad = None
    return _core.GptMasks(
        eod=eod,
        pad=-1 if pad is None else pad,
        reset_position_ids=bool(config.reset_position_ids),
        reset_attention_mask=bool(config.reset_attention_mask),
        eod_mask_loss=bool(config.eod_mask_loss),
        create_attention_mask=bool(config.create_attention_mask),
        inter_document_masking=bool(config.inter_document_masking),
    )


def _attribute(tokenizer: Any, *names: str) -> Any:
    for name in names:
        # Megatron's tokenizers raise for the roles that they lack.
        try:
            # In transformers, `pad` is a method.
            if not callable(value := getattr(tokenizer, name)):
                return value
        except (AttributeError, LookupError, NotImplementedError, ValueError):
            continue
    return None
