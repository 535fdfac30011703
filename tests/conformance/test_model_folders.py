"""Real model folders, hub ids and tokenizer files against their references."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sentencepiece
import tiktoken
import tiktoken_ext.openai_public
import transformers

import tokenmill
from model_folders import NAMES, assert_like_transformers, write_random_folder
from random_texts import every_character, random_text
from random_tokenizers import random_configuration

load = tokenmill.Tokenizer.load
FOLDERS = ["deepseek-v3", "esm2", "gemma2", "llama2", "llama3", "mistral-v1", "mistral-v3", "opt", "qwen2"]
FOLDERS += ["qwen2.5", "qwen3"]
HUB = ["bert", "bert-cased", "esm2-hub", "gpt2", "roberta", "smollm2", "t5", "xlmr"]
# Both read jobs of [path, texts] and print the ids of each text, or null where they cannot load the path.
SLOW = """
import json, sys, transformers
def run(path, texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(path, use_fast=False)
    return [tokenizer.encode(text) for text in texts]
print(json.dumps([run(*job) for job in json.load(sys.stdin)]))
"""
FORMAT_2 = """
import json, sys, tokenizers
def run(path, texts):
    try:
        tokenizers.Tokenizer.from_file(path).save(path + "2.json")
        tokenizer = tokenizers.Tokenizer.from_file(path + "2.json").compile()
        return [list(tokenizer.encode(text).ids) for text in texts]
    except Exception:
        return None
print(json.dumps([run(*job) for job in json.load(sys.stdin)]))
"""


def run_jobs(python, script, jobs):
    text = json.dumps([(str(path), texts) for path, texts in jobs])
    return json.loads(
        subprocess.run([python, "-c", script], input=text, text=True, stdout=-1, check=True).stdout
    )


def assert_rows(ours, texts, rows):
    for text, row in zip(texts, rows, strict=True):
        assert ours.encode(text) == row, ascii(text[:300])


def random_texts(extra, count=500):
    rng = random.Random(0)
    return [random_text(rng, extra) for _ in range(count)]


@pytest.fixture(scope="module")
def real_texts(data_file):
    texts = [data_file("ptb/ptb.test.txt").read_text()[:30_000]]
    for name in ["web/c4-sample.jsonl", "multilingual/multilingual.jsonl"]:
        texts += [json.loads(line)["text"] for line in data_file(name).read_bytes().split(b"\n")[:40]]
    return texts


@pytest.fixture(scope="module")
def characters():
    """Every code point, between letters."""
    every = every_character()
    return ["a".join(every[at : at + 40]) for at in range(0, len(every), 40)]


@pytest.mark.parametrize("name", FOLDERS + HUB)
def test_a_model_equals_auto_tokenizer(name, tokenizer_folder, hub_models, real_texts):
    source = hub_models.get(name) or tokenizer_folder(name)
    reference = transformers.AutoTokenizer.from_pretrained(source)
    assert_like_transformers(load(source), reference, random_texts(reference.get_added_vocab()) + real_texts)


@pytest.mark.parametrize("name", FOLDERS + HUB)
def test_a_model_equals_auto_tokenizer_on_every_code_point(name, tokenizer_folder, characters):
    folder = tokenizer_folder(name)
    assert_rows(
        load(folder), characters, transformers.AutoTokenizer.from_pretrained(folder)(characters).input_ids
    )


@pytest.mark.parametrize(
    ("name", "vectors"),
    [
        ("bert", "bert-bge"),
        ("gpt2", "gpt-2"),
        ("llama3", "llama-bpe"),
        ("llama2/tokenizer.model", "llama-spm"),
        ("gpt-neox", "mpt"),
        ("qwen2.5", "qwen2"),
    ],
)
def test_published_vectors(name, vectors, tokenizer_folder, data_file):
    folder, _, file = name.partition("/")
    ours = load(tokenizer_folder(folder) / file)
    stem = f"tokenizer-vectors/ggml-vocab-{vectors}.gguf"
    texts = data_file(f"{stem}.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    for text, line in zip(texts, data_file(f"{stem}.out").read_text().splitlines(), strict=True):
        assert ours.encode(text, add_special_tokens=False) == list(map(int, line.split())), ascii(text)


@pytest.mark.parametrize("name", ["cl100k_base", "o200k_base"])
def test_a_known_rank_file_equals_tiktoken(name, tokenizer_folder, real_texts, characters, monkeypatch):
    path = tokenizer_folder(name) / f"{name}.tiktoken"
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    ranks = tiktoken.load.load_tiktoken_bpe(str(path))
    monkeypatch.setattr(tiktoken_ext.openai_public, "load_tiktoken_bpe", lambda *_, **__: ranks)
    reference = tiktoken.Encoding(**getattr(tiktoken_ext.openai_public, name)())
    ours = load(path)
    assert (ours.eos_token_id, len(ours)) == (reference.eot_token, reference.n_vocab)
    texts = random_texts(sorted(reference.special_tokens_set), 5000) + real_texts + characters
    assert_rows(ours, texts, (reference.encode(text, allowed_special="all") for text in texts))


def test_llama_3s_rank_file_alone_has_the_folders_tokens(tokenizer_folder):
    folder = tokenizer_folder("llama3")
    listed = json.loads((folder / "tokenizer_config.json").read_text())["added_tokens_decoder"]
    assert load(folder / "tokenizer.model").get_added_vocab() == {
        t["content"]: int(i) for i, t in listed.items()
    }


@pytest.mark.parametrize("name", ["llama2", "mistral-v1", "mistral-v3", "t5", "xlmr"])
def test_a_sentencepiece_file_equals_that_library(name, tokenizer_folder, real_texts, characters):
    (path,) = tokenizer_folder(name).glob("*.model")
    texts = random_texts(["<s>", "[REFERENCE_DOC_1]", " " * 11], 5000) + real_texts + characters
    texts.append("".join(real_texts))
    assert_rows(load(path), texts, sentencepiece.SentencePieceProcessor(str(path)).encode(texts))


def test_slow_tokenizers_equal_transformers_4(tokenizer_folder, transformers4_python, real_texts, tmp_path):
    names = [
        "llama2",
        "mistral-v1",
        "opt",
        "gpt2",
        "smollm2",
        "qwen2.5",
        "t5",
        "deepseek-v3",
        "esm2",
        "esm2-hub",
        "bert",
        "bert-cased",
        "roberta",
    ]
    folders = [tokenizer_folder(name) for name in names]
    folders.append(shutil.copytree(folders[0], tmp_path / "not-legacy"))
    (folders[-1] / "tokenizer_config.json").write_text(
        '{"tokenizer_class": "LlamaTokenizer", "legacy": false}'
    )
    texts = random_texts(["<s>", "</s>", "<unk>", "<|endoftext|>", "<extra_id_1>", " " * 11])
    jobs = [(folder, without_departures(texts) + real_texts[:30]) for folder in folders]
    classes = [
        ("LlamaTokenizer", "bpe", "tokenizer.model", ["legacy", "add_prefix_space"]),
        ("GemmaTokenizer", "bpe", "tokenizer.model"),
        ("T5Tokenizer", "unigram", "spiece.model"),
        ("GPT2Tokenizer", "byte-level", "", ["add_prefix_space"]),
        ("Qwen2Tokenizer", "byte-level"),
        ("RobertaTokenizer", "byte-level", "", ["add_prefix_space"]),
        ("BertTokenizer", "word-piece", "", ["do_lower_case", "tokenize_chinese_chars", "strip_accents"]),
    ]
    for seed in range(210):
        rng = random.Random(seed)
        folder = write_random_folder(tmp_path / str(seed), rng, *classes[seed % len(classes)], slow=True)
        jobs.append(
            (folder, without_departures(random_text(rng, [*NAMES, "<extra_id_1>"]) for _ in range(100)))
        )
    for (folder, some), rows in zip(jobs, run_jobs(transformers4_python, SLOW, jobs), strict=True):
        try:
            assert_rows(load(folder, use_fast=False), some, rows)
        except tokenmill.TokenizerError as error:
            assert folder.name.isdigit() and "do_lower_case and the added token" in str(error)


PREFIX_SPACE = """
import json, sys, transformers
folder, use_fast, *texts = sys.argv[1:]
def load(space):
    options = {"use_fast": use_fast == "True", "add_prefix_space": space}
    return transformers.AutoTokenizer.from_pretrained(folder, **options)
print(json.dumps([load(space)(texts)["input_ids"] for space in (False, True)]))
"""


@pytest.mark.parametrize("use_fast", [True, False])
@pytest.mark.parametrize("name", ["gpt2", "roberta", "llama2", "t5"])
def test_add_prefix_space_as_an_argument(tokenizer_folder, transformers4_python, name, use_fast):
    texts = ["Hello world", " one", "a</s>b<|endoftext|>c."]
    python, folder = sys.executable if use_fast else transformers4_python, tokenizer_folder(name)
    expected = json.loads(
        subprocess.check_output([python, "-c", PREFIX_SPACE, folder, str(use_fast), *texts])
    )
    for space, rows in zip((False, True), expected, strict=True):
        assert_rows(load(folder, use_fast=use_fast, add_prefix_space=space), texts, rows)


def without_departures(texts):
    """Drops the characters that are newer than one side's Unicode tables, and never ends a text in an EOS."""
    return [text.replace("\u07fd", "").replace("\U000323b0", "") + "." for text in texts]


@pytest.mark.parametrize(("name", "count"), [("gpt2", 287_644), ("opt", 287_645), ("llama2", 341_469)])
def test_wikitext_has_the_published_length_with_slow_tokenizers(name, count, tokenizer_folder, data_file):
    import pyarrow.parquet

    rows = pyarrow.parquet.read_table(data_file("wikitext2/rebuilt-test.parquet"))["text"].to_pylist()
    assert len(load(tokenizer_folder(name), use_fast=False).encode("\n\n".join(rows))) == count


def test_format_2_equals_tokenizers_1(tokenizer_folder, repository, real_texts, tmp_path):
    python = Path(os.environ.get("PEERS_PYTHON", repository / ".venv-peers/bin/python"))
    names = ["gpt2", "roberta", "smollm2", "qwen2", "deepseek-v3", "llama2", "t5", "bert"]
    texts = without_departures(random_texts(["<s>", "<mask>", "<|endoftext|>"]))
    jobs = [
        (shutil.copy(tokenizer_folder(n) / "tokenizer.json", tmp_path / n), texts + real_texts) for n in names
    ]
    for seed in range(300):
        configuration = random_configuration(random.Random(seed))
        if configuration["normalizer"] and '"first"' in json.dumps(configuration["pre_tokenizer"]):
            continue  # A departure.
        if "{2}?" in json.dumps(configuration):
            continue  # Another.
        (tmp_path / str(seed)).write_text(json.dumps(configuration))
        jobs.append((tmp_path / str(seed), texts[:40]))
    results = run_jobs(python, FORMAT_2, jobs)
    assert all(results[: len(names)])
    compared = 0
    for (path, some), rows in zip(jobs, results, strict=True):
        if rows is None:
            continue
        try:
            ours = load(f"{path}2.json")
        except tokenmill.TokenizerError as error:
            assert path.name.isdigit() and "is not supported" in str(error)
            continue
        assert_rows(ours, some, rows)
        compared += 1
    assert compared > 100
