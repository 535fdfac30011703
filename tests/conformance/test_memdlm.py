"""The drop-in, against digests of MeMDLM's own data module and training step, and against pandas."""

import json
import random
import subprocess
import sys

import pandas
import pytest
import torch
import transformers

import memdlm_cases as cases
import tokenmill
from tokenmill.protein import MembraneDataModule, MembraneDataset, ProteinDataModule, collate_fn, get_datasets
from upstream_digests import digest, recorded

EXPECTED = recorded("memdlm")


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")  # So that what seed_everything sets is undone.
    cases.write_inputs(tmp_path)
    return cases.config_of(tmp_path)


def sequences_in(dataset):
    items = (dataset[row] for row in range(len(dataset)))
    return [item["input_ids"][item["attention_mask"] == 1].tolist() for item in items]


@pytest.mark.parametrize("name", cases.TABLES)
def test_a_table_is_read_as_by_memdlm(config, tmp_path, name):
    dataset = MembraneDataset(config, cases.write_table(tmp_path, name))
    before = sequences_in(dataset)
    assert cases.digest_of_dataset(dataset) == EXPECTED["tables"][name]
    assert sequences_in(dataset) == before


def test_random_tables_are_read_as_by_pandas(config, tmp_path):
    draw, path, compared = random.Random(0), tmp_path / "random.csv", 0
    reference = transformers.AutoTokenizer.from_pretrained(config.lm.pretrained_evoflow)
    cells = ["MKT", "ayw", "KK", "MKT", '"A,Y"', '"M\nK"', "7", " MK", 'M"K', "Sequence", "A;Y", "x\ty"]
    for _ in range(400):
        header = draw.sample(["Sequence", "name", "", " sequence"][: draw.randint(1, 4)], k=1)
        header = list(dict.fromkeys([*header, "Sequence", *draw.sample(["a", "b"], k=draw.randint(0, 1))]))
        width = len(header) + draw.choice([0, 0, 0, 1])
        rows = [
            draw.choices(cells, k=width - draw.choice([0, 0, 0, 0, 1])) for _ in range(draw.randint(1, 4))
        ]
        path.write_bytes(draw.choice(["\n", "\r\n", "\n\n"]).join(map(",".join, [header, *rows])).encode())
        try:
            texts = [text.upper() for text in pandas.read_csv(path)["Sequence"]]
        except (AttributeError, pandas.errors.ParserError):
            continue  # MeMDLM crashes.
        expected = [reference.encode(text) for text in texts]
        assert sequences_in(MembraneDataset(config, path)) == expected, path.read_text()
        compared += 1
    assert compared > 200


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"name,Sequence\na,MKT\nb,\n", "bad.csv:3: .*empty"),
        (b"name,Sequence\na,MKT\nb\n", "row 1 of the table has no Sequence"),
        (b"name,Sequence\na,MKT\nb,c,AYW\n", "bad.csv:3: the row has 3 cells"),
        (b"name,protein\na,MKT\n", "Sequence"),
        (b"name,Sequence\n\xe9,MK\xe9\n", "UTF-8"),
    ],
)
def test_a_refusal_advises_no_option(config, tmp_path, content, cause):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(tokenmill.DataError, match=f"{cause}.*\n  Mend the file.$"):
        MembraneDataset(config, tmp_path / "bad.csv")


def test_peptides_that_look_like_gaps_and_rows_of_commas(config, tmp_path):
    (tmp_path / "odd.csv").write_text("Sequence,name\nNA\n,\nNULL,a\n")
    dataset = MembraneDataset(config, tmp_path / "odd.csv")
    assert sequences_in(dataset) == [[0, 17, 5, 2], [0, 17, 26, 4, 4, 2]]
    assert dataset.data["Sequence"].tolist() == ["NA", "NULL"]


@pytest.mark.parametrize("module_class", [MembraneDataModule, ProteinDataModule])
def test_items_and_batches_follow_changes_to_the_frame(config, module_class):
    dataset = MembraneDataset(config, config.data.train)
    module, items = module_class(config, dataset, None, None), [dataset[row] for row in range(len(dataset))]
    assert len(module.train_dataloader()) == 6
    dataset.data = dataset.data.iloc[[5, 2, 9]].copy()
    assert digest(list(module.train_dataloader())) == digest([collate_fn([items[5], items[2], items[9]])])
    dataset.data.loc[2, "Sequence"] = dataset.data.loc[9, "Sequence"]
    assert digest(list(module.train_dataloader())) == digest([collate_fn([items[5], items[9], items[9]])])


@pytest.mark.parametrize("module_class", [MembraneDataModule, ProteinDataModule])
def test_a_pass_moves_torchs_generator_as_a_data_loader_does(config, module_class):
    dataset = MembraneDataset(config, config.data.train)
    module = module_class(config, dataset, dataset, torch.utils.data.Subset(dataset, [1]))

    def draw_after(batches):
        torch.manual_seed(0)
        next(iter(batches))
        return torch.rand(1)

    for batches in module.train_dataloader(), module.val_dataloader(), module.test_dataloader():
        assert draw_after(batches) == draw_after(torch.utils.data.DataLoader([0]))


@pytest.mark.parametrize("module_class", [MembraneDataModule, ProteinDataModule])
def test_a_seeded_run_is_memdlms(config, module_class):
    assert [cases.seeded_run(cases.Diffusion(), module_class, get_datasets, config, 0)] == EXPECTED["runs"][
        "0"
    ]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_seeded_run_under_ddp_is_memdlms(config, tmp_path, ranks):
    subprocess.run([sys.executable, cases.__file__, tmp_path, str(ranks)], check=True)
    found = [json.loads((tmp_path / f"rank-{rank}.json").read_text()) for rank in range(ranks)]
    assert found == EXPECTED["runs"][str(ranks)]
