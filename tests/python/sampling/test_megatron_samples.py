"""tokenmill.megatron, against values that Megatron gave and against NumPy."""

import concurrent.futures
import json
import pickle
import random
from pathlib import Path

import numpy
import pytest

import tokenmill
from made_datasets import counting_rows, write_dataset, write_legacy_pair, write_pair
from megatron_cases import digest, random_case, tokenizer, tokenmill_splits
from tokenmill import _core
from tokenmill.megatron import (
    BlendedDataset,
    GPTDataset,
    GPTDatasetConfig,
    MegatronPretrainingRandomSampler,
    MegatronPretrainingSampler,
    Split,
)

# Written by scripts/make_megatron_digests.py.
DIGESTS = json.loads((Path(__file__).parents[2] / "data/megatron-digests.json").read_text())
TOY = [[11, 12, 9], [21, 22, 23, 24, 9], [31, 9], [41, 42, 43, 9]]
FIELDS = {"random_seed": 7, "sequence_length": 4, "tokenizer": tokenizer(), "format": "numpy"}


def config(**fields):
    return GPTDatasetConfig(**{**FIELDS, **fields})


def plain(item):
    return {name: value.tolist() for name, value in item.items()}


@pytest.fixture
def toy(tmp_path):
    return write_pair(tmp_path / "toy", TOY)


@pytest.mark.parametrize("seed", range(len(DIGESTS)))
def test_items_are_megatrons(tmp_path, seed):
    fields, sizes = random_case(seed, tmp_path)
    fields |= {"format": "numpy", "path_to_cache": tmp_path / "cache" if seed % 4 == 0 else None}
    assert digest(tokenmill_splits(fields, sizes)) == DIGESTS[seed]


def test_the_fields_of_megatron_core_0_21_change_no_item(tmp_path):
    fields, sizes = random_case(0, tmp_path)
    fields |= {"sft_mock_dataset_config_json": None, "varlen_mock_dataset_config_json": None}
    fields |= {"format": "numpy", "dynamic_context_parallel": True, "varlen_sbhd_validation": False}
    assert digest(tokenmill_splits(fields, sizes)) == DIGESTS[0]


@pytest.mark.parametrize(
    ("samples", "keeps_tail", "documents", "starts", "order"),
    [
        (None, False, "2103", "00 12 21 32", "012"),
        (None, True, "2103", "00 12 21 32 33", "3102"),
        (4, False, "21033102", "00 12 21 32 42 52 61", "012543"),
        (6, False, "21023103", "00 12 21 40 50 54 70", "453210"),
    ],
)
def test_indices_of_the_toy_set(toy, samples, keeps_tail, documents, starts, order):
    dataset = GPTDataset(
        toy,
        config(drop_last_partial_validation_sequence=not keeps_tail),
        num_samples=samples,
        index_split=Split.valid,
    )
    assert "".join(map(str, dataset.document_index)) == documents
    assert " ".join(f"{row}{offset}" for row, offset in dataset.sample_index) == starts
    assert "".join(map(str, dataset.shuffle_index)) == order


@pytest.mark.parametrize("rows", [1, 2, 63, 64, 65, 66, 1025, 70_001])
def test_the_shuffle_is_numpys(tmp_path, rows):
    dataset = GPTDataset(write_pair(tmp_path / "p", [[1]] * rows), config(random_seed=2**32 - rows))
    reference = numpy.random.RandomState(2**32 - rows)
    assert dataset.document_index.tolist() == reference.permutation(rows).tolist()
    assert dataset.shuffle_index.tolist() == reference.permutation(len(dataset)).tolist()


def test_weights_are_summed_as_numpy_sums_them():
    for count in [*range(1, 40), 127, 128, 129, 300, 1000, 20_000]:
        weights = numpy.random.RandomState(count).rand(count)
        assert _core.normalized(weights.tolist()) == (weights / weights.sum()).tolist()


@pytest.mark.parametrize(
    ("split", "rows", "core", "legacy"),
    [
        ("969,30,1", 1000, [969, 30, 1], [969, 30, 1]),
        ("1,1,1", 10, [3, 4, 3], [4, 3, 3]),
        ("8/1/1", 15, [12, 2, 1], [11, 2, 2]),
        ("98, 2, 0", 100, [98, 2, None], [98, 2, None]),
        ("969,30,1", 20, [19, 1, 0], [19, 1, None]),
        ("0,1,1", 3, [None, 2, 1], [None, 1, 2]),
    ],
)
def test_splits_are_rounded_either_way(split, rows, core, legacy):
    for is_legacy, sizes in [(False, core), (True, legacy)]:
        assert [run and run[1] - run[0] for run in _core.split_rows(split, rows, is_legacy)] == sizes


@pytest.mark.parametrize("split", ["", "0,0,0", "1,2,3,4", "a", "1.2.3", "-1,2", "9, -1", "inf", "nan"])
@pytest.mark.parametrize("legacy", [False, True])
def test_a_bad_split_is_refused(split, legacy):
    with pytest.raises(ValueError, match="not a split"):
        _core.split_rows(split, 10, legacy)


def test_document_boundaries_replace_the_dense_mask(toy):
    fields = {"inter_document_masking": True, "drop_last_partial_validation_sequence": False}
    dataset = GPTDataset(toy, config(**fields), index_split=Split.valid)
    keys = ("tokens", "position_ids", "cu_seqlens", "max_seqlen")
    assert [[plain(item)[key] for key in keys] for item in dataset] == [
        [[43, 9, 0, 0], [0, 1, 2, 3], [0, 4, 4, 4, 4], 4],
        [[23, 24, 9, 11], [0, 1, 2, 0], [0, 3, 4, 4, 4], 3],
        [[31, 9, 21, 22], [0, 1, 0, 1], [0, 2, 4, 4, 4], 2],
        [[12, 9, 41, 42], [0, 1, 0, 1], [0, 2, 4, 4, 4], 2],
    ]
    assert "attention_mask" not in dataset[0]


def test_one_items_pads_stay_out_of_the_next(toy):
    dataset = GPTDataset(toy, config(drop_last_partial_validation_sequence=False), index_split=Split.valid)
    assert [dataset[i]["loss_mask"].tolist() for i in (0, 1, None)] == [[1, 0, 0, 0], [1] * 4, [0] * 4]


def test_any_kind_of_dataset_gives_the_same_items(toy, tmp_path):
    expected = digest([GPTDataset(toy, config(), num_samples=20)])
    for data in (
        write_legacy_pair(tmp_path / "old", TOY),
        write_dataset(tmp_path / "parts", TOY, cuts=[1, 1, 3]),
    ):
        assert digest([pickle.loads(pickle.dumps(GPTDataset(data, config(), num_samples=20)))]) == expected


def test_a_damaged_legacy_index_is_refused(tmp_path):
    index = Path(f"{write_legacy_pair(tmp_path / 'old', TOY)}.idx")
    whole = index.read_bytes()
    for size in (8, 55, 56, len(whole) - 1):
        index.write_bytes(whole[:size])
        with pytest.raises(tokenmill.DatasetError, match="cut short"):
            tokenmill.open(index)


def test_a_blend_never_reads_past_a_small_source(toy, tmp_path):
    large = tokenmill.open(write_pair(tmp_path / "large", counting_rows([50] * 40)))
    fields = {**FIELDS, "blend": ([tokenmill.open(toy), large], [0.001, 0.999]), "split": "1"}
    for size in range(1, 3001):
        blend = tokenmill_splits(fields, [size, 0, 0])[0]
        lengths = numpy.array([len(part) for part in blend.datasets])
        assert len(blend) >= size and (blend.dataset_sample_index < lengths[blend.dataset_index]).all()
    assert blend.repeats == [3 * 4 / 14, 2997 * 4 / 2000]
    with pytest.raises(tokenmill.DatasetError, match="takes 5 samples from dataset 0, which has 3"):
        BlendedDataset([GPTDataset(data, config()) for data in (toy, large)], [1, 1], 10, config())


def test_a_split_without_tokens_is_an_error_and_no_endless_loop(toy):
    with pytest.raises(tokenmill.DatasetError, match="has no tokens"):
        tokenmill_splits({**FIELDS, "blend": ([toy], None), "split": "969,30,1"}, [4, 4, 4])
    with pytest.raises(ValueError, match="at most 4,294,967,293"):
        GPTDataset(toy, config(), num_samples=10**13)


def test_the_cache_cannot_go_stale(tmp_path):
    cache, draw = tmp_path / "cache", random.Random(0)
    for _ in range(150):
        data = write_pair(tmp_path / "same-path", draw.choice([TOY, TOY[::-1], counting_rows([3, 5, 2, 4])]))
        fields = {
            "random_seed": draw.choice([7, 8]),
            "sequence_length": draw.choice([2, 4]),
            "add_extra_token_to_sequence": draw.random() < 0.5,
            "drop_last_partial_validation_sequence": draw.random() < 0.5,
        }
        more = {
            "num_samples": draw.choice([None, 4, 6]),
            "index_split": Split.valid,
            "rows": draw.choice([range(4), range(1, 4)]),
        }
        cached = GPTDataset(data, config(path_to_cache=cache, **fields), **more)
        assert digest([cached]) == digest([GPTDataset(data, config(**fields), **more)])


def test_the_cache_is_shared_reused_and_mended(toy, tmp_path):
    def items(_=None):
        return digest([GPTDataset(toy, config(path_to_cache=tmp_path / "cache"), num_samples=50)])

    with concurrent.futures.ThreadPoolExecutor(4) as ranks:
        (expected,) = set(ranks.map(items, range(4)))
    (file,) = (tmp_path / "cache").iterdir()
    whole, made = file.read_bytes(), file.stat()
    assert (items(), file.stat().st_ino, file.stat().st_mtime_ns) == (expected, made.st_ino, made.st_mtime_ns)
    file.write_bytes(whole[:-4])
    assert (items(), file.read_bytes()) == (expected, whole)
    file.write_bytes(b"\xff" * len(whole))
    with pytest.raises(tokenmill.DatasetError, match=r"cached index .* is damaged"):
        items()


def test_the_single_sampler_deals_consecutive_items():
    assert list(MegatronPretrainingSampler(18, 3, 2, 1, 3)) == [[5, 6], [11, 12]]
    assert list(MegatronPretrainingSampler(18, 3, 2, 1, 3, drop_last=False)) == [[5, 6], [11, 12], [17]]
    with pytest.raises(ValueError, match="no sample is left"):
        MegatronPretrainingSampler(18, 18, 2, 1, 3)


def test_the_cyclic_sampler_shuffles_as_torch_does():
    # torch.randperm(10) with seed 0 is 4 1 7 5 3 9 0 8 6 2.
    assert list(MegatronPretrainingRandomSampler(None, 11, 4, 2, 1, 2, False)) == [[9, 8]]
    sharded = MegatronPretrainingRandomSampler(None, 23, 8, 2, 1, 2, True)
    assert list(sharded) == [[13, 19], [10, 18], [16, 12]]
    assert sharded.consumed_samples == 20
    assert sorted(item for batch in sharded for item in batch) == list(range(10, 20))


@pytest.mark.parametrize("threads", [0, 3])
def test_prefetched_batches_are_the_samplers_items(toy, threads):
    parts = [GPTDataset(toy, config(random_seed=seed), num_samples=200) for seed in (1, 2)]
    blend = pickle.loads(pickle.dumps(BlendedDataset(parts, [1, 2], 200, config())))
    samplers = [MegatronPretrainingRandomSampler(blend, 200, 12, 3, 1, 2, True) for _ in range(2)]
    for batch, items in zip(blend.batches(samplers[0], threads=threads), samplers[1], strict=True):
        assert plain(batch) == {name: [plain(blend[i])[name] for i in items] for name in blend[0]}
        assert samplers[0].consumed_samples == samplers[1].consumed_samples
    with pytest.raises(IndexError, match="no sample 200"):
        list(blend.batches(MegatronPretrainingSampler(210, 0, 5, 0, 1)))
