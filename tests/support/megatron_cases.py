"""Seeded configurations, built by the same calls with megatron-core or with tokenmill."""

import hashlib
import random
import types

import numpy

from made_datasets import write_pair

EOD = 9


def tokenizer(**roles):
    return types.SimpleNamespace(vocab_size=100, eod=EOD, unique_identifiers={}, **roles)


def random_case(seed, folder):
    """The fields of a GPTDatasetConfig, and the three sizes."""
    draw = random.Random(seed)

    # Megatron fails an assertion if a partial sample ends in an empty row.
    drops_partial = draw.random() < 0.5

    def pair(name):
        longest = draw.choice([3, 12, 90])
        # Every other row has tokens: Megatron loops for ever on a split that has none.
        lengths = [
            draw.randint(0 if row % 2 and drops_partial else 2, longest + 6)
            for row in range(draw.randint(60, 90))
        ]
        rows = [[draw.randrange(EOD + 1) for _ in range(length)] for length in lengths]
        return str(write_pair(folder / f"{seed}-{name}", rows, draw.choice(["u2", "i4", "u1"])))

    weighted = draw.random() < 0.5

    def blend(name):
        count = draw.choice([1, 1, 1, 2, 3, 9])
        weights = [draw.choice([1, 3, 0.1, draw.random()]) for _ in range(count)]
        return [pair(f"{name}{i}") for i in range(count)], weights if weighted else None

    fields = {
        "random_seed": draw.choice([1234, draw.randrange(2**32)]),
        "sequence_length": draw.randint(2, 11),
    }
    if draw.random() < 0.7:
        splits = ["8,1,1", "1,1,1", "100", "0.7, 0.2, 0.1", "0,1,1", "3/1", "85,0,15"]
        fields |= {"blend": blend("all"), "split": draw.choice(splits)}
    else:
        fields["blend_per_split"] = [blend("train"), blend("valid"), blend("test") if seed % 2 else None]
        fields["multiple_validation_sets"] = draw.random() < 0.3
    for switch in (
        "reset_position_ids",
        "reset_attention_mask",
        "eod_mask_loss",
        "create_attention_mask",
        "add_extra_token_to_sequence",
        "allow_ambiguous_pad_tokens",
    ):
        fields[switch] = draw.random() < 0.5
    fields["drop_last_partial_validation_sequence"] = drops_partial
    fields["tokenizer"] = tokenizer(**draw.choice([{}, {"pad": 3}, {"pad": EOD}, {"pad": 4, "eos": 4}]))
    fields["mid_level_dataset_surplus"] = draw.choice([0.005, 0.5])
    sizes = [draw.randint(1, most) for most in (500, 150, 20)]
    return fields, [size if weighted or draw.random() < 0.6 else None for size in sizes]


def megatron_splits(fields, sizes):
    from megatron.core.datasets.blended_megatron_dataset_builder import BlendedMegatronDatasetBuilder
    from megatron.core.datasets.gpt_dataset import GPTDataset, GPTDatasetConfig

    class Uncached(GPTDataset):
        """Megatron lets one item's pads into the cached loss mask of later ones."""

        def __getitem__(self, index):
            self.masks_and_position_ids_are_cacheable = False
            return super().__getitem__(index)

    return BlendedMegatronDatasetBuilder(Uncached, sizes, lambda: True, GPTDatasetConfig(**fields)).build()


def tokenmill_splits(fields, sizes):
    from tokenmill.megatron import BlendedMegatronDatasetBuilder, GPTDataset, GPTDatasetConfig

    return BlendedMegatronDatasetBuilder(GPTDataset, sizes, lambda: True, GPTDatasetConfig(**fields)).build()


def digest(splits):
    """Of each item's keys, types, shapes and values."""
    hashed = hashlib.sha256()
    for split in splits:
        hashed.update(type(split).__name__.replace("Uncached", "GPTDataset").encode())
        for dataset in split if isinstance(split, list) else [split or []]:
            for index in range(len(dataset)):
                for name, value in sorted(dataset[index].items()):
                    array = numpy.asarray(value)
                    hashed.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
    return hashed.hexdigest()[:16]
