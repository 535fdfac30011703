"""Files and runs for MeMDLM's drop-in. A change here voids tests/data/memdlm-digests.json."""

import gzip
import json
import sys
from pathlib import Path

import lightning
import omegaconf
import torch

from proteins import MASK, RESIDUES, random_sequences, write_csv, write_esm
from upstream_digests import digest

TABLES = {
    "plain": "Sequence\nMKT\nmktAy\n\n  \nMJJ*K\n" + "ACDEFGHIKL" * 5,
    "short row": "Sequence,name,note\nMKT,a,b\nAYW,c\nKK\n",
    "index without a header": "Sequence\n0,MKT\n1,AYW\n",
    "index without a header, and more columns": 'name,Sequence\n"1",a,MKT\n"2",b,AYW\n',
    "index without a header, and an empty last column": "Sequence,note\n0,MKT,\n1,AYW,\n",
    "two indices without a header": "Sequence\nx,0,MKT\nx,1,AYW\n",
    "index with an empty header": ",Sequence\n0,MKT\n1,AYW\n",
    "repeated header": "name,Sequence\na,MKT\nname,Sequence\nb,AYW\n",
    "repeated header of one column": "Sequence\nMKT\nSequence\nAYW\n",
    "repeated column": "Sequence,Sequence\nMKT,AYW\n",
    "columns that differ in case": "sequence,Sequence\nMKT,AYW\n",
    "text after a quote": 'name,Sequence\n"a" b,"MK"T\nc,AYW\n',
    "a sequence of spaces": "name,Sequence\na, \nb,AYW\n",
    "a stop in every row": "Sequence\nMKT*\nAYW*\n",
    "other separators in a name": "a;b|c;d,Sequence\n1;2|3;4,MKT\n",
    "a sequence over two lines": 'Sequence,name\n"MKT\nAYW",a\n',
    "Windows": "\ufeffname,Sequence\r\na,MKT\r\nb,AYW\r\n",
    "old Mac": "name,Sequence\ra,MKT\rb,AYW\r",
    "old Mac, one column": "Sequence\rMKT\rAYW\r",
    "old Mac, sequence first": "Sequence,name\rMKT,a\rAYW,b\r",
    "no rows": "Sequence\n",
    "gzip, short row": "Sequence,name\nMKT,a\nAYW\n",
}


def write_table(folder, name):
    content = TABLES[name].encode()
    path = folder / ("table.csv.gz" if "gzip" in name else "table.csv")
    path.write_bytes(gzip.compress(content) if "gzip" in name else content)
    return path


def digest_of_dataset(dataset):
    return digest([[dataset[row] for row in range(len(dataset))], dataset.data.to_json(orient="split")])


def write_inputs(folder):
    for seed, (split, rows) in enumerate({"train": 21, "val": 11, "test": 7}.items()):
        write_csv(folder / f"{split}.csv", random_sequences(rows, 40, RESIDUES + "mktJ", seed))
    write_esm(folder / "esm")


def config_of(folder):
    files = {split: str(folder / f"{split}.csv") for split in ("train", "val", "test")}
    lm = {"pretrained_evoflow": str(folder / "esm"), "num_diffusion_timesteps": 500, "weight_type": "linear"}
    return omegaconf.OmegaConf.create({"lm": lm, "data": {"max_seq_len": 32, "batch_size": 4, **files}})


class Diffusion(lightning.LightningModule):
    """Takes the random numbers that a step of MeMDLM takes, and notes what its model would be given."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen = []

    def training_step(self, batch):
        ids = batch["input_ids"]
        shares = torch.randint(1, 501, (len(ids), 1)) / 500
        masked = (torch.rand(ids.shape) < shares) & (ids > 2)
        self.seen.append([ids.masked_fill(masked, MASK), batch["attention_mask"]])
        return self.weight.square()

    validation_step = test_step = training_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def seeded_run(model, module_class, get_datasets, config, ranks):
    """Fits for three epochs, and tests. 0 ranks is without DDP. Returns the digest of what was `seen`."""
    datasets = get_datasets(config)
    data = module_class(config=config, **{f"{split}_dataset": dataset for split, dataset in datasets.items()})
    quiet = dict.fromkeys(
        ["logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"], False
    )
    strategy = "ddp_find_unused_parameters_true" if ranks else "auto"
    trainer = lightning.Trainer(
        max_epochs=3, accelerator="cpu", devices=ranks or 1, strategy=strategy, **quiet
    )
    lightning.seed_everything(42, verbose=False)
    trainer.fit(model, datamodule=data)
    trainer.test(model, datamodule=data, verbose=False)
    return digest(model.seen)


if __name__ == "__main__":
    from tokenmill.protein import MembraneDataModule, get_datasets

    folder, model = Path(sys.argv[1]), Diffusion()
    found = seeded_run(model, MembraneDataModule, get_datasets, config_of(folder), int(sys.argv[2]))
    (folder / f"rank-{model.global_rank}.json").write_text(json.dumps(found))
    model.trainer.strategy.barrier()
