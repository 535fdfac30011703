"""`model(**batch)` is right as it stands: the test is the model's logits and loss."""

import copy

import pytest
import torch
import transformers

import tokenmill
from flash_stand_in import use_flash_attention
from made_datasets import counting_rows, write_dataset

SIZES = {
    "vocab_size": 200,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
GROUPED = {"num_key_value_heads": 1, "head_dim": 16}
FAMILIES = {
    "llama": GROUPED,
    "qwen3": GROUPED,
    "mistral": GROUPED | {"sliding_window": 4},
    "gemma3_text": GROUPED | {"sliding_window": 4},
    "mixtral": GROUPED | {"num_local_experts": 4},
    "gpt2": {},
    "gpt_neox": {},
}
ESM = {"token_dropout": True, "mask_token_id": 32, "pad_token_id": 1, "position_embedding_type": "rotary"}
LENGTHS = [9, 3, 14, 5, 7, 2, 11, 6, 20, 4]


def tiny(family, kind=transformers.AutoModelForCausalLM, **options):
    torch.manual_seed(0)
    ids = {"bos_token_id": None, "eos_token_id": None}
    config = transformers.AutoConfig.for_model(
        family, **SIZES | ids | (FAMILIES | {"esm": ESM}).get(family, {}) | options
    )
    return kind.from_config(config, attn_implementation="eager").eval()


def with_attention(model, attention, monkeypatch):
    model = copy.deepcopy(model)
    if attention == "flash" and model.config.model_type == "gpt2" and model.dtype == torch.float32:
        # For float32, transformers asks the attention's first Linear for its type, and GPT-2 has none.
        for block in model.transformer.h:
            block.attn.unused = torch.nn.Linear(1, 1)
    if attention == "flash":
        return use_flash_attention(model, monkeypatch)
    model.set_attn_implementation(attention)
    return model


def run(model, batch):
    with torch.no_grad():
        return model(**{name: value.to(model.device) for name, value in batch.items()})


def assert_close(found, expected, model):
    tolerance = 2e-5 if model.dtype == torch.float32 else 1e-2
    torch.testing.assert_close(found.float().cpu(), expected, atol=tolerance, rtol=tolerance)


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    rows = counting_rows(LENGTHS)
    labels = [[-100] * (len(row) // 2) + row[len(row) // 2 :] for row in rows]
    return tokenmill.open(write_dataset(tmp_path_factory.mktemp("chats"), rows, labels=labels))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("attention", ["eager", "sdpa", "flash"])
@pytest.mark.parametrize("batch_size", [1, 2, 5])
@pytest.mark.parametrize(
    "options",
    [{}, {"layout": "packed"}, {"max_tokens": 40}, {"layout": "windows", "isolate_rows": True}],
    ids=str,
)
def test_each_row_has_the_logits_and_the_loss_that_it_has_alone(
    chats, monkeypatch, family, attention, batch_size, options
):
    reference = tiny(family)
    model = with_attention(reference, attention, monkeypatch)
    loader = tokenmill.Loader(chats, batch_size, 20, format="torch", shuffle=False, **options)
    for step, batch in enumerate(loader):
        result, losses, filled = run(model, batch), [], {}
        for traced in loader.trace(step):
            row = chats.with_format("torch")[traced["row"]]
            ids, labels = (row[name][traced["start"] : traced["stop"]] for name in ("input_ids", "labels"))
            logits = run(reference, {"input_ids": ids[None]}).logits[0]
            start = filled.get(traced["line"], 0)
            filled[traced["line"]] = start + len(ids)
            assert_close(result.logits[traced["line"], start : start + len(ids)], logits, model)
            losses.append(
                torch.nn.functional.cross_entropy(logits[:-1], labels[1:], reduction="none")[
                    labels[1:] != -100
                ]
            )
        if len(torch.cat(losses)):
            assert_close(result.loss, torch.cat(losses).mean(), model)


@pytest.mark.parametrize("attention", ["eager", "sdpa", "flash"])
@pytest.mark.parametrize("source", ["loader", "sequences"])
def test_editing_one_packed_row_moves_no_other(chats, monkeypatch, attention, source):
    model = with_attention(tiny("llama"), attention, monkeypatch).train()
    if source == "loader":
        batch = next(iter(tokenmill.Loader(chats, 3, 30, "packed", format="torch")))
    else:
        sequences = tokenmill.Sequences(chats, 30, "packed")
        batch = sequences.collate(list(sequences))
    before, edited = run(model, batch).logits.cpu(), batch["seq_idx"] == 0
    batch["input_ids"][edited] += 100
    after = run(model, batch).logits.cpu()
    assert torch.equal(after[~edited], before[~edited]) and not torch.equal(after[edited], before[edited])


@pytest.mark.parametrize(
    "move",
    [
        lambda batch: {name: value.to("cpu", non_blocking=True) for name, value in batch.items()},
        lambda batch: {name: value.to("cpu") for name, value in batch.items() if torch.is_tensor(value)},
        lambda batch: {name: torch.as_tensor(value) for name, value in batch.items()},
        lambda batch: pytest.importorskip("accelerate").utils.send_to_device(batch, "cpu"),
        lambda batch: pytest.importorskip("lightning.fabric.utilities").move_data_to_device(batch, "cpu"),
    ],
)
def test_a_loop_that_moves_a_batch_keeps_its_rows_apart(chats, move):
    model = tiny("llama")
    (padded,) = tokenmill.Loader(chats, 10, 20, format="torch")
    (packed,) = tokenmill.Loader(chats, 10, 30, "packed", format="torch")
    assert packed["max_seqlen"] == 20 and isinstance(packed["max_seqlen"], int)
    torch.testing.assert_close(model(**move(packed)).loss, model(**padded).loss)


def test_packed_items_cannot_reach_a_model_without_their_collate(chats):
    batch = next(iter(torch.utils.data.DataLoader(tokenmill.Sequences(chats, 30, "packed"), 2)))
    with pytest.raises(RuntimeError, match="ambiguous"):
        tiny("llama")(**batch)


def test_a_compiled_model_keeps_rows_apart(chats):
    model = tiny("llama")
    (padded,) = tokenmill.Loader(chats, 10, 20, format="torch")
    (packed,) = tokenmill.Loader(chats, 10, 30, "packed", format="torch")
    torch.testing.assert_close(torch.compile(model, backend="eager")(**packed).loss, model(**padded).loss)


@pytest.mark.parametrize("name", ["gpt2", "smollm2"])
def test_a_pretrained_models_loss_on_packed_chats_is_that_of_the_chats(
    repository, hub_models, tmp_path, name
):
    sample = repository / "examples/sample"
    data = tokenmill.build(
        sample / "chats.jsonl",
        hub_models[name],
        tmp_path / "chats",
        kind="chat",
        chat_template=sample / "chat_template.jinja" if name == "gpt2" else None,
    )
    model = transformers.AutoModelForCausalLM.from_pretrained(hub_models[name], dtype="float32")
    tokenmill.check_packing(model)
    (padded,) = tokenmill.Loader(data, len(data), None, format="torch")
    (packed,) = tokenmill.Loader(data, len(data), 192, "packed", format="torch")
    assert len(packed["input_ids"]) < len(data)
    assert run(model, packed).loss.item() == pytest.approx(run(model, padded).loss.item(), abs=1e-4)
    tokenmill.check_packing(model.bfloat16())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("attention", ["eager", "sdpa", "flash"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_check_passes_models_that_keep_rows_apart_and_leaves_them_as_they_were(
    monkeypatch, family, attention, dtype
):
    model = with_attention(tiny(family).to(dtype), attention, monkeypatch).train()
    model.get_input_embeddings().eval()
    modes, random = [module.training for module in model.modules()], torch.get_rng_state()
    tokenmill.check_packing(model)
    assert [module.training for module in model.modules()] == modes and torch.equal(
        torch.get_rng_state(), random
    )


@pytest.mark.parametrize(
    ("family", "kind", "words"),
    [
        ("bloom", transformers.AutoModelForCausalLM, "attend to each other"),
        ("mpt", transformers.AutoModelForCausalLM, "attend to each other"),
        ("mamba", transformers.AutoModelForCausalLM, "attend to each other"),
        ("esm", transformers.AutoModelForMaskedLM, "attend to each other"),
        ("t5", transformers.AutoModelForSeq2SeqLM, "encoder and a decoder"),
        ("roberta", transformers.AutoModelForMaskedLM, "attend to each other|positions"),
        ("bert", transformers.AutoModelForSequenceClassification, "no output for each token"),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_check_refuses_those_that_do_not(family, kind, words, dtype):
    with pytest.raises(ValueError, match=f'({words})(.|\n)*layout="padded"'):
        tokenmill.check_packing(tiny(family, kind).to(dtype))


def trainer_of(model, data, collate, folder, **options):
    arguments = transformers.TrainingArguments(
        folder, per_device_train_batch_size=2, use_cpu=True, report_to=[], save_strategy="no", **options
    )
    return transformers.Trainer(model, arguments, train_dataset=data, data_collator=collate)


def test_the_trainer_groups_sequences_by_length(tmp_path):
    rows = counting_rows(LENGTHS)
    data = tokenmill.Sequences(write_dataset(tmp_path / "data", rows), 32, "padded", padding="longest")
    seen = []

    def collate(items):
        batch = data.collate(items)
        seen.extend(line[line != 0].tolist() for line in batch["input_ids"])
        return batch

    options = {"num_train_epochs": 1, "train_sampling_strategy": "group_by_length"}
    assert trainer_of(tiny("llama"), data, collate, tmp_path / "run", **options).train().training_loss > 0
    assert sorted(seen) == rows and len(seen[0]) == max(LENGTHS)


def test_the_trainer_classifies_sequences_with_its_own_collator(tmp_path):
    rows, classes = counting_rows(LENGTHS), torch.arange(len(LENGTHS)) % 2
    folder = write_dataset(tmp_path / "data", rows, label=classes.numpy())
    data = tokenmill.Sequences(folder, 32, "padded", labels="none", shuffle=False)
    model = tiny("bert", transformers.AutoModelForSequenceClassification)
    trainer = trainer_of(model, data, transformers.default_data_collator, tmp_path / "run")
    with torch.no_grad():
        alone = torch.cat([model(torch.tensor([row])).logits for row in rows])
    result = trainer.predict(data)
    assert result.label_ids.tolist() == classes.tolist()
    torch.testing.assert_close(torch.from_numpy(result.predictions), alone)
    assert trainer.train().training_loss > 0
