"""Trains a small masked protein model under Lightning, and goes on from its last checkpoint.

python examples/protein_mlm.py SEQUENCES.csv|.fasta FOLDER [TOKENIZER] [STEPS]
"""

import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from transformers import EsmConfig, EsmForMaskedLM

from tokenmill.lightning import DataModule


class MaskedModel(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
        self.esm = EsmForMaskedLM(
            EsmConfig(vocab_size=33, pad_token_id=1, position_embedding_type="rotary", **sizes)
        )

    def training_step(self, batch):
        loss = self.esm(batch["input_ids"], batch["attention_mask"], labels=batch["labels"]).loss
        self.print(f"step {self.global_step} loss {loss:.4f}")
        return loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=3e-3)


def main(sequences, folder, tokenizer="facebook/esm2_t6_8M_UR50D", steps="100"):
    lightning.seed_everything(0)
    data = DataModule(
        sequences, tokenizer=tokenizer, kind="protein", batch_size=8, length=128, overflow="crop", noise="mlm"
    )
    trainer = lightning.Trainer(
        max_steps=int(steps),
        callbacks=ModelCheckpoint(
            folder, every_n_train_steps=10, save_last=True, enable_version_counter=False
        ),
        logger=False,
        enable_progress_bar=False,
    )
    last = Path(folder, "last.ckpt")
    trainer.fit(MaskedModel(), data, ckpt_path=last if last.exists() else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
