"""Pretrains a tiny GPT on the sample corpus. Run it again, on any number of ranks, and it resumes.

python examples/pretrain_gpt.py FOLDER [STEPS]
torchrun --nproc-per-node 2 examples/pretrain_gpt.py FOLDER [STEPS]
"""

import os
import sys
from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel

import tokenmill

SAMPLE = Path(__file__).parent / "sample"
GLOBAL_BATCH, LENGTH = 8, 64

folder, steps = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 60
ranks = int(os.environ.get("WORLD_SIZE", 1))
if ranks > 1:
    torch.distributed.init_process_group("gloo")

data = tokenmill.build(SAMPLE / "corpus.jsonl", SAMPLE / "tokenizer", folder / "data")
loader = tokenmill.Loader(data, batch_size=GLOBAL_BATCH // ranks, length=LENGTH, format="torch")

torch.manual_seed(0)
no_dropout = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
size = {
    "vocab_size": len(data.tokenizer),
    "n_positions": LENGTH,
    "n_embd": 64,
    "n_layer": 2,
    "n_head": 2,
}
model = GPT2LMHeadModel(GPT2Config(**size, **no_dropout, bos_token_id=None, eos_token_id=None))
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)

parts = {"model": model, "optimizer": optimizer, "loader": loader}
checkpoint = folder / "checkpoint.pt"
for name, state in (torch.load(checkpoint) if checkpoint.exists() else {}).items():
    parts[name].load_state_dict(state)

trained = torch.nn.parallel.DistributedDataParallel(model) if ranks > 1 else model
while loader.step < steps:
    for batch in loader:
        loss = trained(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if loader.rank == 0:
            print(f"epoch {loader.epoch} step {loader.step} loss {loss.item():.4f}")
        if loader.step == steps:
            break

if loader.rank == 0:
    torch.save({name: part.state_dict() for name, part in parts.items()}, checkpoint)
