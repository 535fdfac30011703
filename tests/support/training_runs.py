"""Training runs for the tests to launch on two ranks: KIND FOLDER [ARGUMENT...].

Each rank writes what it trained on to FOLDER/rank-RANK.json.
"""

import json
import os
import sys
from pathlib import Path

import torch
import transformers

import tokenmill


def note_lines(model, _, batch):
    model.seen += batch["input_ids"].tolist()


class Recorder(transformers.LlamaForCausalLM):
    def __init__(self):
        torch.manual_seed(0)
        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
        super().__init__(transformers.LlamaConfig(vocab_size=3000, attention_dropout=0.1, **sizes))
        self.seen = []
        self.register_forward_pre_hook(note_lines, with_kwargs=True)


class Wrapped(torch.utils.data.IterableDataset):
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        for batch in self.loader:
            yield {name: values[0] for name, values in batch.items()}


def arguments(folder, **options):
    quiet = {
        "report_to": [],
        "disable_tqdm": True,
        "use_cpu": True,
        "ddp_backend": "gloo" if "RANK" in os.environ else None,
    }
    return transformers.TrainingArguments(
        folder, per_device_train_batch_size=2, logging_steps=1, **quiet, **options
    )


def trainer(folder, layout, workers, checkpoint=None):
    model = Recorder()
    mix = {folder / "text": 1, folder / "chats": 1}
    data = tokenmill.Sequences(
        mix if layout == "mix" else folder / "text", 16, "packed" if layout == "mix" else layout
    )
    options = {
        "num_train_epochs": 2,
        "learning_rate": 1e-2,
        "save_steps": 1,
        "dataloader_num_workers": int(workers),
        "dataloader_persistent_workers": int(workers) == 1,
    }
    run = transformers.Trainer(
        model, arguments(folder / "run", **options), train_dataset=data, data_collator=data.collate
    )
    run.train(resume_from_checkpoint=checkpoint)
    losses = [entry["loss"] for entry in run.state.log_history if "loss" in entry]
    return run.args.process_index, {"seen": model.seen, "losses": losses}


def wrapped_trainer(folder, dispatch):
    data = Wrapped(tokenmill.Loader(folder / "text", 1, 16, format="torch"))
    options = {"max_steps": 2, "accelerator_config": {"dispatch_batches": dispatch == "dispatch"}}
    transformers.Trainer(Recorder(), arguments(folder / "run", **options), train_dataset=data).train()


def accelerated(folder, source):
    from accelerate import Accelerator

    loader = tokenmill.Loader(folder / "text", 2, 16, "padded", format="torch")
    accelerator, model = Accelerator(cpu=True), Recorder()
    if source == "sequences":
        data = tokenmill.Sequences(folder / "text", 16, "packed")
        loader = torch.utils.data.DataLoader(data, 2, shuffle=True, collate_fn=data.collate)
    trained, loader = accelerator.prepare(model, loader)
    losses = []
    for batch in loader:
        losses.append(trained(**batch).loss)
        accelerator.backward(losses[-1])
    return accelerator.process_index, {"seen": model.seen, "losses": [loss.item() for loss in losses]}


def under_lightning(folder, strategy):
    import lightning

    from lightning_run import LanguageModel

    loader = tokenmill.Loader(folder / "text", 2, 16, "padded", format="torch")
    run = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy=strategy,
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
    )
    run.fit(LanguageModel(Recorder(), folder), loader)
    return None, None


def late_group(folder):
    """Nothing in the environment tells of the ranks."""
    torch.multiprocessing.spawn(join_group, (folder, tokenmill.Loader(folder / "text", 2, 16, "padded")), 2)
    return None, None


def join_group(rank, folder, loader):
    len(loader)
    torch.distributed.init_process_group("gloo", f"file://{folder}/group", rank=rank, world_size=2)
    seen = [line for batch in loader for line in batch["input_ids"].tolist()]
    torch.distributed.destroy_process_group()
    (folder / f"rank-{loader.rank}.json").write_text(json.dumps({"seen": seen, "losses": []}))


def launched(folder):
    """For a launcher that starts no process group."""
    loader = tokenmill.Loader(folder / "text", 2, 16, "padded")
    return loader.rank, {
        "seen": [line for batch in loader for line in batch["input_ids"].tolist()],
        "losses": [],
    }


if __name__ == "__main__":
    place = Path(sys.argv[2])
    rank, result = globals()[sys.argv[1]](place, *sys.argv[3:])
    if result:
        (place / f"rank-{rank}.json").write_text(json.dumps(result))
    # Gloo's threads may abort a process that ends with its group still open.
    if torch.distributed.is_initialized():
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
