"""tokenmill.megatron against megatron-core and torch."""

import json

import numpy
import pytest
import sentencepiece
import tokenizers
import torch
from megatron.core.datasets import helpers
from megatron.core.datasets.gpt_dataset import GPTDatasetConfig
from torch.utils.data import DataLoader

from made_datasets import write_pair
from megatron_cases import digest, megatron_splits, random_case, tokenizer, tokenmill_splits
from tokenmill import _core, megatron

pytestmark = pytest.mark.filterwarnings("ignore:The pad token id")
SWITCHES = dict.fromkeys(["reset_position_ids", "reset_attention_mask", "eod_mask_loss"], True)


def assert_same_batches(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(one, other, rtol=0, atol=0)


@pytest.mark.parametrize("seed", range(300))
def test_random_configurations(tmp_path, repository, seed):
    case = random_case(seed, tmp_path)
    expected = digest(megatron_splits(*case))
    assert digest(tokenmill_splits(*case)) == expected
    kept = json.loads((repository / "tests/data/megatron-digests.json").read_text())
    assert kept[seed : seed + 1] in ([], [expected])


@pytest.mark.parametrize("workers", [0, 2])
def test_a_real_blend_under_a_data_loader(data_file, tmp_path, workers):
    prefixes = []
    for name in ("meg-gpt2-openwebtext_text_document", "ag_news_prompt_inputs_document"):
        for suffix in (".bin", ".idx"):
            (tmp_path / f"{name}{suffix}").symlink_to(data_file(f"megatron/{name}{suffix}"))
        prefixes.append(str(tmp_path / name))
    fields = {"random_seed": 1234, "sequence_length": 128, "blend": (prefixes, [7, 3]), "split": "90,5,5"}
    fields |= {"tokenizer": tokenizer(), **SWITCHES}
    theirs = megatron_splits(fields, [400, 8, 8])[0]
    # Megatron's own configuration object serves too.
    config = GPTDatasetConfig(**fields)
    ours = megatron.BlendedMegatronDatasetBuilder(
        megatron.GPTDataset, [400, 8, 8], lambda: True, config
    ).build()[0]
    sampler = megatron.MegatronPretrainingSampler(len(ours), 16, 4, 1, 2)
    expected = list(DataLoader(theirs, batch_sampler=sampler))
    assert_same_batches(ours.batches(sampler), expected)
    start = {"num_workers": workers, "multiprocessing_context": "spawn" if workers else None}
    assert_same_batches(DataLoader(ours, batch_sampler=sampler, **start), expected)


@pytest.mark.parametrize("tokens", [2**25 + 2, 2**25 + 1023])
def test_a_partial_sample_is_counted_in_single_precision(tmp_path, tokens):
    prefix = str(
        write_pair(tmp_path / "pair", [bytes([1]) * (tokens // 2), bytes([2]) * (tokens - tokens // 2)], "u1")
    )
    fields = {"random_seed": 1, "sequence_length": 1024, "blend": ([prefix], None), "split": "0,1"}
    fields |= {"tokenizer": tokenizer(), "drop_last_partial_validation_sequence": False, **SWITCHES}
    ours, theirs = (build(fields, [None] * 3)[1] for build in (tokenmill_splits, megatron_splits))
    for name in ("document_index", "sample_index", "shuffle_index"):
        numpy.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("count", [2, 7, 150])
def test_long_blends(count):
    shares = _core.normalized(numpy.random.RandomState(count).randint(1, 5, count).tolist())
    datasets, samples = numpy.zeros(200_000, numpy.int16), numpy.zeros(200_000, numpy.int64)
    helpers.build_blending_indices(datasets, samples, shares, count, len(datasets), False)
    blend = _core.Blend(shares, [len(datasets)] * count, len(datasets), None)
    numpy.testing.assert_array_equal(blend.dataset_index, datasets)
    numpy.testing.assert_array_equal(blend.sample_index, samples)


@pytest.mark.parametrize("sharded", [False, True])
@pytest.mark.parametrize(("total", "micro", "ranks"), [(10, 1, 1), (103, 4, 3), (5000, 7, 2), (29, 1, 8)])
def test_the_cyclic_sampler_against_torchs_permutation(total, micro, ranks, sharded):
    whole = total - total % (micro * ranks)
    for rank in range(ranks):
        for epoch, done in [(0, 0), (0, micro * ranks), (3, whole - micro * ranks)]:
            generator = torch.Generator().manual_seed(epoch)
            if sharded:
                items = (
                    torch.randperm(whole // ranks, generator=generator)[done // ranks :]
                    + rank * whole // ranks
                )
            else:
                items = torch.randperm(total // micro * micro, generator=generator)[done:][rank::ranks]
            expected = [batch.tolist() for batch in items.split(micro) if len(batch) == micro]
            place = epoch * whole + done, micro, rank, ranks
            assert list(megatron.MegatronPretrainingRandomSampler(None, total, *place, sharded)) == expected


def test_torchs_other_way_for_very_long_permutations():
    total = (2**32 - 1) // 20
    expected = torch.randperm(total, generator=torch.Generator().manual_seed(0), dtype=torch.int32)[-1000:]
    sampler = megatron.MegatronPretrainingRandomSampler(None, total, total - 1000, 1, 0, 1, True)
    assert [item for (item,) in sampler] == expected.tolist()


def samples_without_the_extra_token(prefix, length):
    fields = {"random_seed": 1234, "sequence_length": length, "blend": ([str(prefix)], None), "split": "1"}
    fields |= {"tokenizer": tokenizer(), "add_extra_token_to_sequence": False, "create_attention_mask": False}
    dataset = megatron_splits({**fields, **dict.fromkeys(SWITCHES, False)}, [1, 0, 0])[0]
    return [dataset[i]["tokens"].tolist() for i in range(len(dataset))]


def detokenized(cli, prefix, length, *flags):
    flags = ["--data-path", prefix, "--split", 1, "--seq-length", length, *flags]
    cli("megatron", "detokenize", "--detokenizer_output", prefix.parent, *flags)
    return (prefix.parent / "train.text").read_bytes().decode()


def test_the_detokenizer_on_a_real_pair(cli, data_file, tmp_path):
    for suffix in (".bin", ".idx"):
        (tmp_path / f"web{suffix}").symlink_to(
            data_file(f"megatron/meg-gpt2-openwebtext_text_document{suffix}")
        )
    vocab, merges = (str(data_file(f"megatron/gpt2-tiny-{name}")) for name in ("vocab.json", "merges.txt"))
    reference = tokenizers.ByteLevelBPETokenizer(vocab, merges)
    expected = "".join(map(reference.decode, samples_without_the_extra_token(tmp_path / "web", 512)))
    flags = ["--tokenizer-type", "GPT2BPETokenizer", "--vocab-file", vocab, "--merge-file", merges]
    assert detokenized(cli, tmp_path / "web", 512, *flags).split(" ") == expected.split(" ")


def test_the_detokenizer_against_sentencepiece(cli, tokenizer_folder, sample_texts, tmp_path):
    model = tokenizer_folder("llama2") / "tokenizer.model"
    reference = sentencepiece.SentencePieceProcessor(str(model))
    prefix = write_pair(tmp_path / "pair", reference.encode(sample_texts, add_bos=True, add_eos=True))
    expected = "".join(map(reference.decode, samples_without_the_extra_token(prefix, 16)))
    flags = ["--tokenizer-type", "SentencePieceTokenizer", "--tokenizer-model", model]
    assert detokenized(cli, prefix, 16, *flags).split(" ") == expected.split(" ")
