"""Training and extending on real corpora, with real tokenizers as bases."""

import json

import pytest
from transformers import AutoTokenizer

import tokenmill
from bpe_training import assert_same_model, described, new_tokens, reference_model, summary_of

WEB, C4, MULTILINGUAL = "web/web-00.jsonl", "web/c4-sample.jsonl", "multilingual/multilingual.jsonl"
BASES = ["gpt2", "smollm2", "roberta", "qwen3", "llama3", "deepseek-v3", "gpt-neox", "llama2", "gemma2"]


def texts_in(file):
    return [json.loads(line)["text"] for line in file.read_bytes().splitlines()]


@pytest.fixture(scope="module")
def mixed_texts(data_file):
    return texts_in(data_file(MULTILINGUAL))[:250] + texts_in(data_file(C4))[:250]


@pytest.mark.parametrize(("corpus", "size"), [(WEB, 65536), (MULTILINGUAL, 16384), (C4, 32768)])
def test_a_corpus_gives_the_references_model(corpus, size, data_file, tmp_path):
    texts = texts_in(data_file(corpus))
    expected = reference_model(texts, size, ["<|eos|>"])
    for threads in (1, 8):
        ours = tokenmill.train_tokenizer(
            data_file(corpus), tmp_path, size, special_tokens="<|eos|>", threads=threads
        )
        assert_same_model(tmp_path, expected)
    assert ours(texts[:300])["input_ids"] == AutoTokenizer.from_pretrained(tmp_path)(texts[:300])["input_ids"]


@pytest.mark.parametrize("name", BASES)
def test_like_a_real_tokenizer(name, tokenizer_folder, mixed_texts, tmp_path):
    ours = tokenmill.train_tokenizer(
        iter(mixed_texts), tmp_path, 7000, like=tokenizer_folder(name), split_at_spaces=False
    )
    old, new = map(AutoTokenizer.from_pretrained, (tokenizer_folder(name), tmp_path))
    assert old.special_tokens_map.items() <= new.special_tokens_map.items()
    assert old.chat_template == new.chat_template
    assert old.convert_ids_to_tokens(old.encode("")) == new.convert_ids_to_tokens(new.encode(""))
    special = [token["content"] for token in described(tmp_path)["added_tokens"]]
    assert set(old.all_special_tokens) <= set(special)
    stages = json.loads(old.backend_tokenizer.to_str())
    assert_same_model(tmp_path, reference_model(mixed_texts, 7000, special, stages))
    assert ours(mixed_texts)["input_ids"] == new(mixed_texts)["input_ids"]


@pytest.mark.parametrize("name", BASES)
def test_extending_a_real_tokenizer(name, tokenizer_folder, data_file, mixed_texts, tmp_path):
    old = AutoTokenizer.from_pretrained(tokenizer_folder(name))
    train = iter(texts_in(data_file(MULTILINGUAL))[250:1500])
    ours = tokenmill.train_tokenizer(
        train, tmp_path, len(old) + 8000, extend=tokenizer_folder(name), held_out=iter(mixed_texts)
    )
    new = AutoTokenizer.from_pretrained(tmp_path)
    assert len(new) == len(old) + 8000 and old.get_vocab().items() <= new.get_vocab().items()
    assert old.special_tokens_map.items() <= new.special_tokens_map.items()
    assert old.chat_template == new.chat_template
    texts = [*mixed_texts, " and ".join(old.get_added_vocab())]
    rows = new(texts)["input_ids"]
    assert ours(texts)["input_ids"] == rows
    old_ids = {token["id"]: token["old_ids"] for token in new_tokens(tmp_path)}
    for row, old_row in zip(rows, old(texts)["input_ids"], strict=True):
        assert [part for one in row for part in old_ids.get(one, [one])] == old_row
        assert new.decode(row) == old.decode(old_row)

    score = summary_of(tmp_path)["held_out"]
    counts = [sum(map(len, each(mixed_texts, add_special_tokens=False)["input_ids"])) for each in (new, old)]
    assert [score["tokens"], score["base_tokens"]] == counts
    assert score["tokens"] < 0.95 * score["base_tokens"]
