"""Prompts with answers or classes give the ids and the loss of the usual recipes, in the real models."""

import json

import datasets
import pytest
import torch
import transformers

import tokenmill

TINY = {"num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": 32}


@pytest.fixture(scope="module")
def records(data):
    """Questions on passages, with a part of the passage as the answer."""
    rows = map(json.loads, (data / "glue/boolq-validation.jsonl").read_text().splitlines()[:200])
    return [
        {"passage": row["passage"], "question": row["question"], "answer": row["passage"].split(".")[0][:80]}
        for row in rows
    ]


@pytest.fixture(scope="module")
def trl():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        import trl

        yield trl


def tiny(kind, family, tokenizer, **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **options)
    return kind.from_config(config).eval()


def batches(dataset):
    return tokenmill.Loader(dataset, 4, None, shuffle=False, format="torch")


def assert_trains_like(model, dataset, expected):
    """`expected` is the recipe's batch of the first four rows."""
    batch = next(iter(batches(dataset)))
    for name, values in expected.items():
        assert torch.equal(batch[name], values), name
    first = model(**batch).loss
    assert first.item() == pytest.approx(model(**expected).loss.item())
    optimizer = torch.optim.Adam(model.parameters(), 0.003)
    for _ in range(5):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    assert model(**batch).loss < first


def assert_trainer_takes(model, dataset, folder):
    lines = tokenmill.Sequences(dataset, length=None)
    arguments = transformers.TrainingArguments(
        folder, max_steps=2, per_device_train_batch_size=2, save_strategy="no", report_to=[]
    )
    result = transformers.Trainer(model, arguments, train_dataset=lines, data_collator=lines.collate).train()
    assert 0 < result.training_loss < 50


@pytest.mark.parametrize("name", ["gpt2", "llama2", "qwen3"])
def test_a_decoder_gets_the_rows_of_trls_prompts_and_completions(
    trl, records, tokenizer_folder, name, tmp_path
):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_folder(name))
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    prompt, target = "{passage}\nQuestion: {question}\nAnswer:", " {answer}"
    dataset = tokenmill.build(
        records, tokenizer, tmp_path / "data", kind="prompt", prompt=prompt, target=target
    )

    model = tiny(transformers.AutoModelForCausalLM, "gpt2", tokenizer, **TINY)
    texts = [{"prompt": prompt.format(**one), "completion": target.format(**one)} for one in records]
    arguments = trl.SFTConfig(tmp_path, max_length=None, bf16=False, report_to=[], loss_type="nll")
    trainer = trl.SFTTrainer(
        model, arguments, train_dataset=datasets.Dataset.from_list(texts), processing_class=tokenizer
    )
    for row, expected in zip(dataset, trainer.train_dataset, strict=True):
        for column, values in trainer.data_collator([expected]).items():
            assert column == "attention_mask" or row[column].tolist() == values[0].tolist()
    if name == "gpt2":
        assert_trains_like(model, dataset, trainer.data_collator(list(trainer.train_dataset)[:4]))
        assert_trainer_takes(model, dataset, tmp_path)


def test_a_space_after_the_prompt_does_not_cost_the_answers_first_token(tokenizer_folder, tmp_path):
    options = {"kind": "prompt", "prompt": "{q}: ", "target": "{a}"}
    dataset = tokenmill.build(
        [{"q": "Answer", "a": "yes"}], tokenizer_folder("gpt2"), tmp_path / "data", **options
    )
    assert dataset[0]["labels"].tolist() == [-100, -100, 3763, 50256]


@pytest.mark.parametrize("max_length", [None, 96])
@pytest.mark.parametrize("name", ["t5", "roberta"])  # BART has RoBERTa's tokenizer.
def test_an_encoder_decoder_gets_the_rows_of_text_target(
    records, tokenizer_folder, name, max_length, tmp_path
):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_folder(name))
    options = {
        "prompt": "summarize: {passage}",
        "target": "{answer}",
        "seq2seq": True,
        "max_length": max_length,
    }
    dataset = tokenmill.build(records, tokenizer_folder(name), tmp_path / "data", kind="prompt", **options)
    limit = {"truncation": True, "max_length": max_length} if max_length else {}
    rows = [tokenizer("summarize: " + one["passage"], text_target=one["answer"], **limit) for one in records]
    for column in ("input_ids", "labels"):
        assert [row[column].tolist() for row in dataset] == [row[column] for row in rows]
    if name != "t5":
        return
    sizes = {
        "d_model": 32,
        "d_kv": 8,
        "d_ff": 64,
        "num_layers": 1,
        "num_heads": 2,
        "decoder_start_token_id": 0,
    }
    model = tiny(transformers.AutoModelForSeq2SeqLM, "t5", tokenizer, **sizes)
    expected = transformers.DataCollatorForSeq2Seq(tokenizer)(rows[:4])
    assert_trains_like(model, dataset, expected)
    assert_trainer_takes(model, dataset, tmp_path)
    from_ids = tokenmill.build(
        datasets.Dataset.from_list(list(map(dict, rows))), tokenizer, tmp_path / "ids", seq2seq=True
    )
    assert_trains_like(model.eval(), from_ids, expected)


@pytest.mark.parametrize("name", ["bert", "roberta"])
@pytest.mark.parametrize("classes", [2, 1])
def test_a_classifier_gets_its_classes_or_scores(records, tokenizer_folder, name, classes, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_folder(name))
    pairs = [
        {"sentence1": one["question"], "sentence2": one["answer"], "label": i % 2 if classes == 2 else i / 4}
        for i, one in enumerate(records[:8])
    ]
    task = "glue/mrpc" if classes == 2 else "glue/stsb"
    dataset = tokenmill.build(pairs, tokenizer_folder(name), tmp_path / "data", kind="prompt", task=task)
    rows = [{**tokenizer(one["sentence1"], one["sentence2"]), "label": one["label"]} for one in pairs]
    expected = transformers.DataCollatorWithPadding(tokenizer)(rows[:4])
    kind = transformers.AutoModelForSequenceClassification
    model = tiny(kind, name, tokenizer, num_labels=classes, intermediate_size=64, **TINY)
    assert_trains_like(model, dataset, expected)
    assert_trainer_takes(model, dataset, tmp_path)
    from_ids = tokenmill.build(datasets.Dataset.from_list(rows).to_pandas(), tokenizer, tmp_path / "ids")
    assert torch.equal(next(iter(batches(from_ids)))["labels"], expected["labels"])


def test_a_classifier_predicts_unlabelled_rows_and_does_not_train_on_them(
    records, tokenizer_folder, tmp_path
):
    folder = tokenizer_folder("bert")
    texts = [{"text": one["question"]} for one in records[:5]]
    dataset = tokenmill.build(texts, folder, tmp_path / "data", kind="prompt", label_names=["a", "b"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    kind = transformers.AutoModelForSequenceClassification
    model = tiny(kind, "bert", tokenizer, num_labels=2, intermediate_size=64, **TINY).eval()
    expected = model(**tokenizer([one["text"] for one in texts], padding=True, return_tensors="pt")).logits
    data = tokenmill.Sequences(dataset, padding="longest")
    arguments = transformers.TrainingArguments(tmp_path / "run", use_cpu=True, report_to=[], max_steps=1)
    trainer = transformers.Trainer(model, arguments, train_dataset=data, data_collator=data.collate)
    assert torch.allclose(torch.from_numpy(trainer.predict(data).predictions), expected, atol=1e-5)
    with pytest.raises(ValueError, match="did not return a loss"):
        trainer.train()


def test_t5_needs_seq2seq_and_trains_with_label_smoothing(records, tokenizer_folder, tmp_path):
    folder = tokenizer_folder("t5")
    options = {"kind": "prompt", "prompt": "{question}", "target": "{answer}"}
    with pytest.raises(ValueError, match="encoder would read the answer"):
        tokenmill.build(records, folder, tmp_path / "data", **options)
    dataset = tokenmill.build(records, folder, tmp_path / "data", seq2seq=True, **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 2}
    model = tiny(transformers.AutoModelForSeq2SeqLM, "t5", tokenizer, decoder_start_token_id=0, **sizes)
    args = transformers.TrainingArguments(
        tmp_path / "run", max_steps=1, label_smoothing_factor=0.1, save_strategy="no", use_cpu=True
    )
    collator = transformers.DataCollatorForSeq2Seq(tokenizer, model=model)
    trainer = transformers.Trainer(model, args, collator, dataset.with_format("torch"))
    assert 0 < trainer.train().training_loss < 100
