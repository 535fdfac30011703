"""The tokenizer object against transformers', on real tokenizers and with torch."""

import json
import pickle
import random
import subprocess

import datasets
import pytest
import tokenizers
import torch
import transformers

import tokenmill
from compare_calls import (
    assert_loads_back,
    assert_same_columns,
    assert_same_tokens,
    assert_streams_as_it_decodes,
    change_both,
    check_random_call,
    check_random_pad,
    make_text,
)

FAST = ["bert", "deepseek-v3", "gemma2", "gpt2", "llama2", "opt", "qwen3", "roberta", "t5", "xlmr"]
OTHERS = ["bert-cased", "esm2", "esm2-hub", "gpt-neox", "llama3", "mistral-v1", "qwen2", "qwen2.5", "smollm2"]
FILES = {
    "cl100k_base": "cl100k_base.tiktoken",
    "o200k_base": "o200k_base.tiktoken",
    "mistral-v3": "tokenizer.model",
}
TEXTS = [make_text(random.Random(seed), ["[P]", "[T] ", "</s>"]) for seed in range(200)]
SENTENCES = ["A short one.", "This sentence is somewhat longer than the first.", "Third!"]


@pytest.fixture
def load_both(tokenizer_folder):
    def load(name):
        folder = tokenizer_folder(name)
        return tokenmill.Tokenizer.load(folder), transformers.AutoTokenizer.from_pretrained(folder)

    return load


@pytest.mark.parametrize("name", FAST)
def test_calls_and_changes(load_both, name):
    ours, reference = load_both(name)
    assert_same_tokens(ours, reference)
    if reference.pad_token is None:
        ours.pad_token = reference.pad_token = reference.eos_token
    assert sum(check_random_call(ours, reference, seed, ["np", "pt"]) for seed in range(1000)) > 600
    for seed in range(50):
        check_random_pad(ours, reference, seed, ["np", "pt"], [list, torch.tensor])
    for text in TEXTS:
        assert_streams_as_it_decodes(ours, ours.encode(text))
    change_both(ours, reference)
    assert_same_tokens(ours, reference)
    batch = reference(TEXTS, padding=True, return_tensors="pt")
    assert_same_columns(pickle.loads(pickle.dumps(ours))(TEXTS, padding=True, return_tensors="pt"), batch)
    for ids in (batch.input_ids, list(batch.input_ids), batch.input_ids[0].int(), batch.input_ids[0, 0]):
        assert ours.decode(ids, True) == reference.decode(ids, True)


def test_proteins_are_cut_and_padded_as_by_the_slow_class(load_both):
    ours, reference = load_both("esm2-hub")
    rng = random.Random(0)
    for _ in range(200):
        first, second = (
            ["".join(rng.choices("ACDEFGHIK", k=rng.randrange(1, 20))) for _ in range(3)] for _ in "ab"
        )
        texts = rng.choice([[first], [first, second]])
        options = {
            "padding": True,
            "truncation": True,
            "max_length": rng.randrange(6, 30),
            "return_tensors": "pt",
        }
        assert_same_columns(ours(*texts, **options), reference(*texts, **options))


@pytest.mark.parametrize("name", [*FAST, *OTHERS, *FILES])
def test_saved_files_load_back(tokenizer_folder, name, tmp_path, sample_texts):
    ours = tokenmill.Tokenizer.load(tokenizer_folder(name) / FILES.get(name, ""))
    if name == "mistral-v3":
        # SentencePiece never finds its control pieces in text, but a loaded folder does.
        with pytest.warns(UserWarning, match="will be added tokens"):
            ours.save_pretrained(tmp_path / "as it is")
        ours.add_special_tokens(ours.special_tokens_map)
    ours.add_tokens(["Foxes"])
    ours.add_special_tokens({"extra_special_tokens": ["[P]", "[T]"]}, replace_extra_special_tokens=False)
    assert_loads_back(ours, tmp_path, TEXTS + sample_texts)


@pytest.mark.parametrize("name", ["t5", "xlmr"])
def test_saved_scores_survive_the_reference_s_rounding(tokenizer_folder, name, tmp_path):
    file = tokenizer_folder(name) / "tokenizer.json"
    tokenmill.Tokenizer.load(file).save_pretrained(tmp_path)
    original, saved = (tokenizers.Tokenizer.from_file(str(path)) for path in (file, tmp_path / file.name))
    assert json.loads(saved.to_str())["model"] == json.loads(original.to_str())["model"]


@pytest.mark.parametrize("name", ["bert", "bert-cased", "llama2", "opt", "roberta", "t5"])
def test_slow_tokenizers_keep_their_ids(tokenizer_folder, name, tmp_path):
    ours = tokenmill.Tokenizer.load(tokenizer_folder(name), use_fast=False)
    ours.add_special_tokens({"mask_token": "[P]"})
    ours.save_pretrained(tmp_path)
    for twin in (pickle.loads(pickle.dumps(ours)), tokenmill.Tokenizer.load(tmp_path, use_fast=False)):
        assert twin(TEXTS) == ours(TEXTS)


REPLACED_MASK = """
import json, sys, transformers
folder, saved, *texts = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(folder, use_fast=False)
tokenizer.add_special_tokens({"mask_token": "[P]"})
tokenizer.save_pretrained(saved)
twin = transformers.AutoTokenizer.from_pretrained(saved, use_fast=False)
print(json.dumps([side(texts)["input_ids"] for side in (tokenizer, twin)]))
"""


def test_slow_uncased_bert_no_longer_finds_a_replaced_mask(tokenizer_folder, transformers4_python, tmp_path):
    texts = ["a [MASK] b", "[mask][P] [p]", "x[MASK][SEP]É"]
    folder = tokenizer_folder("bert")
    changed, saved = json.loads(
        subprocess.check_output([transformers4_python, "-c", REPLACED_MASK, folder, tmp_path, *texts])
    )
    ours = tokenmill.Tokenizer.load(folder, use_fast=False)
    before = ours(texts)["input_ids"]
    ours.add_special_tokens({"mask_token": "[P]"})
    assert ours(texts)["input_ids"] == changed
    assert tokenmill.Tokenizer.load(tmp_path, use_fast=False)(texts)["input_ids"] == saved
    ours.mask_token = "[MASK]"
    assert ours.encode(texts[0]) == before[0]


def test_gpt2_cases(tokenizer_folder):
    tok = tokenmill.Tokenizer.load(tokenizer_folder("gpt2"))
    stream = tok.decode_stream()
    assert [stream.step(8582), stream.step(torch.tensor(25081))] == ["", "\U0001f642"]
    assert tok.encode("x<|endoftext|>y") == [87, 50256, 88]
    assert tok.encode("x<|endoftext|>y", split_special_tokens=True) == [
        87,
        27,
        91,
        437,
        1659,
        5239,
        91,
        29,
        88,
    ]


def test_a_model_takes_the_batch(load_both):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    model = transformers.BertModel(transformers.BertConfig(**sizes)).eval()
    batches = [
        side(SENTENCES, SENTENCES, padding=True, return_tensors="pt").to("cpu") for side in load_both("bert")
    ]
    assert torch.equal(*(model(**batch).last_hidden_state for batch in batches))
    assert batches[0].to("meta").input_ids.is_meta


@pytest.mark.parametrize("name", ["bert", "roberta"])
@pytest.mark.parametrize(
    ("collator", "options"),
    [
        ("DataCollatorWithPadding", {"pad_to_multiple_of": 8}),
        ("DataCollatorForLanguageModeling", {"mlm_probability": 0.5}),
        ("DataCollatorForLanguageModeling", {"mlm": False, "return_tensors": "np"}),
        ("DataCollatorForLanguageModeling", {"mlm_probability": 0.5, "whole_word_mask": True}),
        ("DataCollatorForTokenClassification", {}),
        ("DataCollatorForSeq2Seq", {}),
    ],
)
def test_collators(load_both, name, collator, options):
    batches = []
    for side in load_both(name):
        # `pad` leaves offsets as they are, in transformers too.
        whole = {"return_offsets_mapping": True, "padding": "max_length", "max_length": 16}
        rows = [side(text, **(whole if "whole_word_mask" in options else {})) for text in SENTENCES]
        for row in rows:
            if collator == "DataCollatorWithPadding":
                row["label"] = 0.5
            elif collator != "DataCollatorForLanguageModeling":
                row["labels"] = row["input_ids"]
        transformers.set_seed(0)
        batches.append(getattr(transformers, collator)(side, **options)(rows))
    assert_same_columns(*batches)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_data_loader_workers(load_both, method):
    ours, reference = load_both("bert")
    collate = transformers.DataCollatorWithPadding(ours)
    rows = [ours(text) for text in TEXTS]
    loader = torch.utils.data.DataLoader(
        rows, 100, num_workers=2, collate_fn=collate, multiprocessing_context=method
    )
    for batch, at in zip(loader, (0, 100), strict=True):
        assert_same_columns(batch, reference(TEXTS[at : at + 100], padding=True, return_tensors="pt"))


def test_datasets_map(load_both):
    ours, reference = load_both("bert")
    rows = datasets.Dataset.from_dict({"text": TEXTS[:8], "label": [0, 1] * 4})
    mapped = rows.map(lambda batch: ours(batch["text"], truncation=True), batched=True, num_proc=2)
    assert list(mapped["input_ids"]) == reference(TEXTS[:8]).input_ids
    assert ours(rows["text"]).input_ids == reference(TEXTS[:8]).input_ids
