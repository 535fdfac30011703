"""The drop-in against pandas, EsmTokenizer and DataLoader; the loader's draws against torch's."""

import subprocess
import sys
from types import SimpleNamespace

import omegaconf
import pandas
import pytest
import torch
import transformers
from torch.utils.data import DataLoader, Subset
from transformers.trainer_pt_utils import get_length_grouped_indices

import tokenmill
from proteins import MASK, RESIDUES, random_sequences, rows_in, write_csv, write_esm
from tokenmill.protein import ProteinDataModule, ProteinDataset, collate_fn, get_datasets


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def esm(tmp_path):
    return write_esm(tmp_path / "esm")


@pytest.fixture
def sequences(tmp_path):
    return write_csv(tmp_path / "sequences.csv", random_sequences(203, 80, RESIDUES + "mktJ"))


def reference_items(path, model, length):
    tokenizer = transformers.EsmTokenizer.from_pretrained(model)
    options = {"padding": "max_length", "truncation": True, "max_length": length, "return_tensors": "pt"}
    encoded = (tokenizer(sequence.upper(), **options) for sequence in pandas.read_csv(path)["Sequence"])
    return [{key: value[0] for key, value in item.items()} for item in encoded]


def assert_same(batches, expected):
    torch.testing.assert_close(list(batches), list(expected), rtol=0, atol=0)


def test_the_drop_in_gives_the_references_batches(data_file, tokenizer_folder):
    model = str(tokenizer_folder("esm2-hub"))
    paths = {split: str(data_file(f"protein/membrane-{split}.csv")) for split in ("train", "val", "test")}
    config = omegaconf.OmegaConf.create(
        {"lm": {"pretrained_evoflow": model}, "data": {"max_seq_len": 1024, "batch_size": 8, **paths}}
    )
    datasets = get_datasets(config)
    module = ProteinDataModule(config, datasets["train"], datasets["val"], datasets["test"])
    assert (module.batch_size, module.collate_fn) == (8, collate_fn)
    assert module.tokenizer.encode("MKT") == [0, 20, 15, 11, 2]
    for split, path in paths.items():
        items = reference_items(path, model, 1024)
        batches = getattr(module, f"{split}_dataloader")()
        assert getattr(module, f"{split}_dataset") is batches.dataset is datasets[split]
        assert len(batches) == len(DataLoader(items, 8))
        assert_same(batches, DataLoader(items, 8))
        assert_same([datasets[split][0], datasets[split][-1]], [items[0], items[-1]])


def test_the_drop_in_takes_any_config_collator_and_dataset(sequences, esm):
    config = SimpleNamespace(
        lm=SimpleNamespace(pretrained_evoflow=esm), data={"max_seq_len": 50, "batch_size": 6}
    )
    dataset, items = ProteinDataset(config, sequences), reference_items(sequences, esm, 50)
    assert_same(DataLoader(dataset, 6, collate_fn=collate_fn, num_workers=1), DataLoader(items, 6))
    assert dataset.counts["cut"] == sum(
        item["attention_mask"].sum() > 50 for item in reference_items(sequences, esm, 99)
    )

    module = ProteinDataModule(config, dataset, Subset(dataset, [5, 2]), dataset, collate_fn=list)
    batches = module.train_dataloader()
    for _ in range(2):
        assert_same(next(iter(batches)), items[:6])
    for _ in range(2):
        assert_same(batches, DataLoader(items, 6, collate_fn=list))
    assert_same(module.val_dataloader(), [[items[5], items[2]]])
    module.batch_size = 3
    assert_same(module.train_dataloader(), DataLoader(items, 3, collate_fn=list))

    shuffled = ProteinDataModule(config, dataset, None, None, shuffle=True).train_dataloader()
    lines, ordered = [line for batch in shuffled for line in batch["input_ids"].tolist()], collate_fn(items)
    assert sorted(lines) == sorted(ordered["input_ids"].tolist())
    assert lines != ordered["input_ids"].tolist()
    with pytest.raises(ValueError, match=r"no data\.train"):
        get_datasets(config)


def test_a_rank_without_a_row_repeats_one_as_torch_does(sequences, esm, monkeypatch):
    config = {"lm": {"pretrained_evoflow": esm}, "data": {"max_seq_len": 50, "batch_size": 1}}
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    items = reference_items(sequences, esm, 50)
    sampler = torch.utils.data.DistributedSampler(items, 2, 1, shuffle=False)
    module = ProteinDataModule(config, None, ProteinDataset(config, sequences), None)
    assert_same(module.val_dataloader(), DataLoader(items, sampler=sampler))


@pytest.mark.parametrize("name", ["esm2-hub", "esm2"])
def test_a_proteome_has_the_references_ids_and_comes_back(name, data_file, tokenizer_folder, cli):
    path, model = data_file("protein/UP000002311_559292.fasta"), tokenizer_folder(name)
    records = [record.split("\n") for record in f"\n{path.read_text()}".split("\n>")[1:]]
    dataset = tokenmill.build(path, model, kind="protein")
    reference = transformers.AutoTokenizer.from_pretrained(model)
    assert rows_in(dataset)[::10] == reference(["".join(lines[1:]) for lines in records[::10]])["input_ids"]
    assert (
        cli("decode", dataset.path, "--format", "fasta").stdout.splitlines() == path.read_text().splitlines()
    )


def seed_of_line(seed, epoch, line):
    """The seed of torch's generator for a line: SplitMix64, chained over its place."""
    key = 0
    for number in [seed, 2**64 - 4, epoch, line, 0]:
        key = (key ^ number) + 0x9E3779B97F4A7C15 & 2**64 - 1
        key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 & 2**64 - 1
        key = (key ^ key >> 27) * 0x94D049BB133111EB & 2**64 - 1
        key ^= key >> 31
    return key % 2**32


def noised_rows(sequences, esm, **options):
    """Each row and its line of a batch, with torch seeded as the loader was for that."""
    dataset = tokenmill.build(sequences, esm, kind="protein")
    loader = tokenmill.Loader(dataset, 7, 90, "padded", shuffle=False, seed=5, format="torch", **options)
    for epoch in range(2):
        lines = [
            {key: batch[key][i] for key in batch} for batch in loader for i in range(len(batch["labels"]))
        ]
        for number, (row, line) in enumerate(zip(dataset.with_format("torch"), lines, strict=True)):
            torch.manual_seed(seed_of_line(5, epoch, number))
            size = len(row["input_ids"])
            yield (
                row["input_ids"],
                {key: value[:size] if value.dim() else value for key, value in line.items()},
            )


@pytest.mark.parametrize("shares", [(0.15, 0.8, 0.1), (0.6, 0.3, 0.5), (0.3, 1.0, 0.0), (1.0, 0.5, 0.0)])
def test_each_line_is_masked_as_by_transformers_collator(sequences, esm, shares):
    options = dict(zip(["mlm_probability", "mask_replace_prob", "random_replace_prob"], shares, strict=True))
    collator = transformers.DataCollatorForLanguageModeling(
        transformers.EsmTokenizer.from_pretrained(esm), **options
    )
    for ids, line in noised_rows(sequences, esm, noise="mlm", **options):
        expected = collator([ids])
        assert_same([line["input_ids"], line["labels"]], [expected["input_ids"][0], expected["labels"][0]])


def test_each_line_is_diffused_as_by_torch(sequences, esm):
    for ids, line in noised_rows(sequences, esm, noise="diffusion"):
        step = torch.randint(1, 501, ())
        masked = (torch.rand(len(ids)) < step / 500) & (ids > 2)
        served = [line[key] for key in ("input_ids", "labels", "timesteps", "loss_weight")]
        assert_same(served, [ids.masked_fill(masked, MASK), ids, step, (500 - step + 1) / 500])


@pytest.mark.parametrize(("rows", "batch_size"), [(5, 8), (203, 4), (9000, 8)])
def test_length_groups_are_the_trainers(esm, rows, batch_size):
    dataset = tokenmill.build(iter(random_sequences(rows, 300)), esm, kind="protein")
    loader = tokenmill.Loader(
        dataset, batch_size, 280, "padded", seed=3, group_by_length=True, overflow="cut"
    )
    lengths = [min(len(row), 280) for row in rows_in(dataset)]
    for epoch in range(2):
        expected = get_length_grouped_indices(
            lengths, batch_size, generator=torch.Generator().manual_seed(3 + epoch)
        )
        steps = range(epoch * len(loader), (epoch + 1) * len(loader))
        assert [row["row"] for step in steps for row in loader.trace(step)] == expected


def test_the_example_learns_and_resumes(repository, esm, tmp_path):
    path = write_csv(tmp_path / "repeats.csv", random_sequences(100, 200, "AAAAAAK"))

    def run(steps):
        command = [
            sys.executable,
            repository / "examples/protein_mlm.py",
            path,
            tmp_path / "run",
            esm,
            str(steps),
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        lines = [line.split() for line in done.stdout.splitlines() if line.startswith("step")]
        return {int(line[1]): float(line[3]) for line in lines}

    first, second = run(20), run(30)
    assert (list(first), list(second)) == (list(range(20)), list(range(20, 30)))
    assert second[29] < first[0] - 1
