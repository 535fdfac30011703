"""A tiny model that records its batches. As a script: FOLDER DEVICES STEPS, for one leg of a run."""

import json
import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

from tokenmill.lightning import DataModule

QUIET = {"accelerator": "cpu", "logger": False, "enable_progress_bar": False, "enable_model_summary": False}


class Recorder(lightning.LightningModule):
    def __init__(self, schedules=True):
        super().__init__()
        self.scores = torch.nn.Embedding(33, 33)
        self.schedules = schedules
        self.trained = []
        self.evaluated = []

    def training_step(self, batch):
        self.trained.append(batch["input_ids"].tolist())
        return self.scores(batch["input_ids"]).square().mean()

    def validation_step(self, batch):
        self.evaluated.append(batch["input_ids"].tolist())

    test_step = validation_step

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), 0.1)
        # Reading this makes Lightning open the data before it restores its loops.
        steps = self.trainer.estimated_stepping_batches if self.schedules else 100
        scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, total_iters=steps)
        return [optimizer], [{"scheduler": scheduler, "interval": "step"}]


class LanguageModel(lightning.LightningModule):
    """Trains a model that notes the lines that it has `seen`, and writes those to a file for each rank."""

    def __init__(self, model, folder):
        super().__init__()
        self.model, self.folder = model, folder
        self.losses = []

    def training_step(self, batch):
        loss = self.model(**batch).loss
        self.losses.append(loss.item())
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)

    def on_train_end(self):
        result = {"seen": self.model.seen, "losses": self.losses}
        (self.folder / f"rank-{self.global_rank}.json").write_text(json.dumps(result))
        self.trainer.strategy.barrier()


def data_module(folder, batch_size=8, **options):
    files = folder / "train.csv", folder / "val.csv", folder / "val.csv"
    options = {"length": 24, "overflow": "crop", "noise": "mlm", "batch_size": batch_size, **options}
    return DataModule(*files, tokenizer=folder / "esm", kind="protein", **options)


def main(folder, devices, steps):
    checkpoint = ModelCheckpoint(folder, save_last=True, every_n_train_steps=1, enable_version_counter=False)
    trainer = lightning.Trainer(devices=devices, max_steps=steps, callbacks=checkpoint, **QUIET)
    model, last = Recorder(), folder / "last.ckpt"
    trainer.fit(model, data_module(folder, 8 // devices), ckpt_path=last if last.exists() else None)
    (folder / f"{steps}-{trainer.global_rank}.json").write_text(json.dumps(model.trained))
    trainer.strategy.barrier()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
