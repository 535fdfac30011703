"""Real models on the batches."""

import subprocess
import sys

import pytest
import torch
import transformers
from torch.utils.data import DataLoader

import tokenmill
from made_datasets import counting_rows, write_dataset, write_pair


@pytest.fixture
def model():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=100, use_cache=False, **sizes))


@pytest.fixture
def rows(tmp_path):
    return tokenmill.open(write_pair(tmp_path / "pair", counting_rows([9, 3, 14, 5, 7, 2, 11, 6])))


@pytest.mark.parametrize("layout", ["padded", "packed"])
def test_a_batchs_loss_is_that_of_its_rows_alone(model, rows, layout):
    alone = [row["input_ids"][None] for row in rows.with_format("torch")]
    total = sum(model(ids, labels=ids).loss * (ids.numel() - 1) for ids in alone)
    expected = total / (rows.tokens - len(rows))
    (batch,) = tokenmill.Loader(rows, 8, 20, layout, format="torch")
    assert batch["input_ids"].dtype == torch.int64
    torch.testing.assert_close(model(**batch).loss, expected)

    (batch,) = tokenmill.Loader(rows, 8, 20, layout, format="torch", labels="next")
    labels = batch.pop("labels")
    torch.testing.assert_close(torch.nn.functional.cross_entropy(model(**batch).logits.mT, labels), expected)


def test_tensors_are_pinned_where_cuda_is_present(rows, monkeypatch):
    if not torch.cuda.is_available():
        pinned = []
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.Tensor, "pin_memory", lambda self: pinned.append(self) or self)
        monkeypatch.setattr(torch.Tensor, "is_pinned", lambda self: any(self is each for each in pinned))
    for choice, expected in [(None, True), (False, False)]:
        batch = next(iter(tokenmill.Loader(rows, 2, 4, format="torch", pin_memory=choice)))
        assert {tensor.is_pinned() for tensor in batch.values()} == {expected}


@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_a_dataset_serves_torchs_data_loader(tmp_path, start):
    ids = counting_rows([4] * 6)
    dataset = tokenmill.open(write_dataset(tmp_path, ids, labels=ids)).with_format("torch")
    batches = list(DataLoader(dataset, 2, num_workers=2 if start else 0, multiprocessing_context=start))
    assert torch.cat([batch["labels"] for batch in batches]).tolist() == ids
    assert batches[0]["input_ids"].dtype == torch.int64


def test_a_dataset_trains_under_the_trainer(model, sample_corpus, sample_tokenizer, tmp_path):
    dataset = tokenmill.build(sample_corpus, sample_tokenizer, tmp_path / "data", max_length=32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(sample_tokenizer, pad_token="<|endoftext|>")
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    options = {
        "max_steps": 30,
        "learning_rate": 1e-2,
        "logging_steps": 1,
        "save_strategy": "no",
        "use_cpu": True,
    }
    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments(tmp_path / "run", report_to=[], **options),
        data_collator=transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False),
        train_dataset=dataset.with_format("torch"),
    )
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert losses[-1] < losses[0] - 0.5


def test_the_example_learns_and_resumes_on_other_ranks(repository, tmp_path):
    def run(folder, steps, *launcher):
        command = [
            sys.executable,
            *launcher,
            repository / "examples/pretrain_gpt.py",
            tmp_path / folder,
            str(steps),
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [float(line.split()[-1]) for line in done.stdout.splitlines() if line.startswith("epoch")]

    unbroken = run("unbroken", 30)
    assert unbroken[-1] < unbroken[0] - 0.5
    run(
        "broken",
        13,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    )
    assert run("broken", 30) == pytest.approx(unbroken[13:], abs=0.01)
