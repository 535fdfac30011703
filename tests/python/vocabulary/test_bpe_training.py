"""Trained vocabularies and merges are those of `tokenizers`' BpeTrainer."""

import json
import random
import re

import pytest
from tokenizers import Regex, Tokenizer, models, normalizers
from tokenizers import pre_tokenizers as splits
from transformers import AutoTokenizer

import tokenmill
from bpe_training import FALLBACK_TOKENS, assert_same_model, described, reference_model, summary_of
from random_texts import random_text
from small_tokenizers import ROLES, write_model_folder

QWEN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
BYTES = splits.ByteLevel(add_prefix_space=False, use_regex=False)
NORMALIZERS = [
    None,
    normalizers.NFC(),
    normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()]),
    normalizers.BertNormalizer(),
    normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]),
]
SPLITS = [
    None,
    BYTES,
    splits.ByteLevel(add_prefix_space=True),
    splits.Sequence([splits.Split(Regex(QWEN), "isolated"), BYTES]),
    splits.Sequence([splits.Split(Regex(r"\w+|\s"), "isolated"), BYTES]),
    splits.Sequence([splits.Digits(True), splits.ByteLevel(add_prefix_space=False)]),
    splits.Sequence([splits.Punctuation("contiguous"), splits.ByteLevel(False), splits.Digits()]),
    splits.Metaspace(),
    splits.Metaspace(prepend_scheme="first", split=False),
    splits.Sequence([splits.WhitespaceSplit(), splits.Metaspace()]),
    splits.Whitespace(),
    splits.BertPreTokenizer(),
]


def random_corpus(rng):
    """Few letters make ties and runs common. Some texts are longer than the scanner's window."""
    if rng.random() < 0.3:
        letters = rng.choice(["ab", "aab ", "abc  "])
        return ["".join(rng.choices(letters, k=rng.choice([3, 40, 5000]))) for _ in range(rng.randint(1, 8))]
    texts = [random_text(rng, max_fragments=rng.choice([8, 60, 3000])) for _ in range(rng.randint(1, 25))]
    return [*rng.choices(texts, k=2 * len(texts)), "some text"]


def train_as_the_reference(rng, folder, special_tokens, base=None, /, **options):
    texts = random_corpus(rng)
    least = len(reference_model(texts, 0, special_tokens, base)["vocab"])
    expected = reference_model(texts, least + rng.choice([0, 1, 5, 30, 300, 3000]), special_tokens, base)
    size = len(expected["vocab"])
    tokenizer = tokenmill.train_tokenizer(iter(texts), folder, size, threads=rng.randint(1, 5), **options)
    assert_same_model(folder, expected)
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    for text in [*texts[:3], random_text(rng, special_tokens)]:
        assert tokenizer.encode(text) == reference.encode(text).ids


@pytest.mark.parametrize("seed", range(60))
def test_the_default_is_the_references_byte_level_bpe(seed, tmp_path):
    rng = random.Random(seed)
    special = rng.choices(["<|end|>", "<pad>", "[X]"], k=rng.randrange(4))
    train_as_the_reference(rng, tmp_path / "out", special, special_tokens=special)


@pytest.mark.parametrize("seed", range(120))
def test_like_trains_as_the_reference_does_with_those_stages(seed, tmp_path):
    rng = random.Random(seed)
    model = models.BPE({"[UNK]": 0, "old": 1}, [], unk_token="[UNK]", byte_fallback=rng.random() < 0.5)
    base = Tokenizer(model)
    base.normalizer, base.pre_tokenizer = rng.choice(NORMALIZERS), SPLITS[seed % len(SPLITS)]
    base.add_special_tokens(["[UNK]", "<|end|>"])
    base.add_tokens(["ordinary"])
    base.save(str(file := tmp_path / "tokenizer.json"))
    train_as_the_reference(
        rng, tmp_path / "out", ["[UNK]", "<|end|>"], described(tmp_path), like=file, split_at_spaces=False
    )


def test_the_files_are_the_same_for_any_count_of_threads(tmp_path):
    rng = random.Random(0)
    records = (json.dumps({"text": random_text(rng, max_fragments=400)}) + "\n" for _ in range(4000))
    (corpus := tmp_path / "corpus.jsonl").write_text("".join(records))
    results = []
    for threads in (1, 2, 7):
        tokenmill.train_tokenizer(corpus, tmp_path / "out", 3000, threads=threads)
        results.append({file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()})
    assert results[0] == results[1] == results[2]
    texts = [json.loads(line)["text"] for line in corpus.read_bytes().splitlines()]
    assert_same_model(tmp_path / "out", reference_model(texts, 3000))


def test_special_tokens_in_the_text_are_not_learned_from(sample_texts, tmp_path):
    texts = ["<|end|>".join(sample_texts), "<|end|>" * 1000]
    tokenizer = tokenmill.train_tokenizer(iter(texts), tmp_path / "out", 400, special_tokens="<|end|>")
    assert_same_model(tmp_path / "out", reference_model(sample_texts, 400, ["<|end|>"]))
    assert summary_of(tmp_path / "out")["records"]["counts"] == {
        "added_tokens_in_text": 999 + len(sample_texts)
    }
    assert tokenizer.encode("<|end|>") == [0]


def test_no_merge_makes_a_special_token_or_a_fallback_byte(tmp_path):
    base = Tokenizer(models.BPE(byte_fallback=True))
    base.normalizer, base.pre_tokenizer = normalizers.NFKC(), splits.WhitespaceSplit()
    base.add_special_tokens(["<s>"])
    base.save(str(file := tmp_path / "tokenizer.json"))
    texts = ["＜s＞ <0x41> <0xab>"] * 9 + ["qwertyuiop"]
    tokenizer = tokenmill.train_tokenizer(iter(texts), tmp_path / "out", 288, like=file)
    made = {left + right for left, right in described(tmp_path / "out")["model"]["merges"]}
    assert made and not made & {"<s>", "<0x41>", "<0xab>"}
    assert min(tokenizer.encode(texts[0])) > len(FALLBACK_TOKENS)


@pytest.mark.parametrize("family", ["roberta", "llama"])
def test_like_keeps_the_roles_the_frame_and_the_template(family, sample_texts, tmp_path):
    (tmp_path / "base").mkdir()
    base = tokenmill.Tokenizer.load(write_model_folder(family, sample_texts, tmp_path / "base"))
    base.chat_template = "{{ messages[0].content }}"
    ours = tokenmill.train_tokenizer(
        iter(sample_texts), tmp_path / "out", 550, like=base, special_tokens="<x>"
    )
    theirs = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert len(theirs) == len(ours) == 550
    assert {role: getattr(theirs, role) for role in ROLES} == ROLES
    assert theirs.chat_template == base.chat_template
    for text in [sample_texts[0], "नया <x> पाठ</s>"]:
        ids = theirs.encode(text)
        assert ours.encode(text) == ids and ids[0] == theirs.bos_token_id
    assert theirs.decode(theirs.encode("नया", add_special_tokens=False)).strip() == "नया"


def test_like_keeps_the_added_tokens_that_the_template_writes(sample_texts, sample_tokenizer, tmp_path):
    base = tokenmill.Tokenizer.load(sample_tokenizer)
    base.add_tokens(["<think>", "<unused>", "messages"])
    base.chat_template = "<think>{{ messages[0].content }}"
    tokenmill.train_tokenizer(iter(sample_texts), tmp_path / "out", 300, like=base)
    theirs = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert theirs.get_added_vocab() == {"<|endoftext|>": 0, "<think>": 1}
    assert theirs.decode([0, 1], skip_special_tokens=True) == "<think>"


def test_like_renumbers_the_ids_around_a_text(sample_texts, prompt_models, tmp_path):
    base = tokenmill.Tokenizer.load(prompt_models["roberta"])
    ours = tokenmill.train_tokenizer(iter(sample_texts), tmp_path / "out", 300, like=base)
    assert ours.convert_ids_to_tokens(ours.encode("")) == ["<s>", "</s>"]
    assert ours.encode("a", "b") == AutoTokenizer.from_pretrained(tmp_path / "out").encode("a", "b")


def test_a_base_without_a_split_can_be_kept_within_words(sample_texts, tmp_path):
    base = Tokenizer(models.BPE(byte_fallback=True))
    base.pre_tokenizer = splits.Metaspace(split=False)
    base.save(str(file := tmp_path / "tokenizer.json"))
    texts = [*sample_texts, "a   b   c"]
    tokenmill.train_tokenizer(iter(texts), tmp_path / "out", 600, like=file)
    assert described(tmp_path / "out")["pre_tokenizer"] == described(tmp_path)["pre_tokenizer"]
    words = [word for text in texts for word in re.findall(" +[^ ]*", " " + text)]
    assert_same_model(tmp_path / "out", reference_model(words, 600, base=described(tmp_path)))
