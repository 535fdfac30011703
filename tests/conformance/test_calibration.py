"""The recipes on real corpora, against `random` and transformers 4's slow tokenizers."""

import os
import pickle
import subprocess
import sys

import pytest
import torch
import transformers

import gptq_recipes
import tokenmill
from calibrating import PTB_PATH, as_lists, digests_of, serving
from gptq_recipes import FILES, RECIPES
from tokenmill.calibration import get_loaders, set_seed
from upstream_digests import recorded

# WikiText-2's training split is not in the test data, and a sample of C4 stands in for both its shards.
SOURCES = {
    "wiki.train.raw": "wikitext2/wiki.valid.raw",
    "wiki.test.raw": "wikitext2/wiki.test.raw",
    **{f"ptb.{split}.txt": f"ptb/ptb.{split}.txt" for split in ("train", "valid", "test")},
    FILES["c4"][0]: "web/c4-sample.jsonl",
    FILES["c4"][1]: "web/c4-sample.jsonl",
}
DRAWS = [
    (128, 0, 2048),
    (128, 1, 2048),
    (32, -42, 4096),
    (32, 2**32 + 5, 512),
    *((8, s, 2048) for s in range(2, 14)),
]
CASES = [
    *((name, *draw, "gptq") for name in RECIPES for draw in DRAWS),
    *((name, *DRAWS[0], "sparsegpt") for name in ("wikitext2", "ptb", "c4")),
    *((name, *DRAWS[0], "wanda") for name in ("wikitext2", "c4")),
]
REFERENCE = """
import functools, pathlib, pickle, sys, gptq_recipes, numpy, transformers
model, folder, cases = pickle.load(sys.stdin.buffer)
tokenizer = transformers.AutoTokenizer.from_pretrained(model, use_fast=False)
assert not tokenizer.is_fast
encode = functools.cache(lambda text: tokenizer(text).input_ids)
gptq_recipes.read_rows = functools.cache(gptq_recipes.read_rows)
sets = (gptq_recipes.load(name, folder, encode, *rest) for name, *rest in cases)
pickle.dump([[numpy.array(ids, numpy.int32) for ids in both] for both in sets], sys.stdout.buffer)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def corpora(data_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    for name, source in SOURCES.items():
        (folder / name).symlink_to(data_file(source))
    return folder


@pytest.fixture(scope="module")
def in_transformers4(transformers4_python, repository):
    def run(code, given):
        variables = {**os.environ, "PYTHONPATH": f"{repository}/tests/support:{repository}/python"}
        command = [transformers4_python, "-c", code]
        done = subprocess.run(command, input=pickle.dumps(given), env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    return run


@pytest.mark.parametrize("name", ["gpt2", "opt", "llama2"])
def test_tensors_equal_the_slow_tokenizer_s(name, corpora, tokenizer_folder, in_transformers4):
    model = str(tokenizer_folder(name))
    expected = pickle.loads(in_transformers4(REFERENCE, (model, corpora, CASES)))
    for (*arguments, variant), (windows, stream) in zip(CASES, expected, strict=True):
        samples, evaluation = get_loaders(*arguments, model, data_dir=corpora, variant=variant)
        for (inputs, target), window in zip(samples, torch.from_numpy(windows).long(), strict=True):
            assert inputs.dtype == target.dtype == torch.int64
            assert torch.equal(inputs, window[None]), arguments
            window[:-1] = -100
            assert torch.equal(target, window[None])
        assert evaluation.input_ids.dtype == torch.int64
        assert torch.equal(evaluation.input_ids, torch.from_numpy(stream)[None]), arguments


@pytest.mark.parametrize("case", recorded("gptq")["real"])
def test_tensors_are_those_that_the_upstream_programs_gave(case, corpora, tokenizer_folder):
    variant, name, model, *numbers = case.split()
    loaded = get_loaders(name, *map(int, numbers), tokenizer_folder(model), data_dir=corpora, variant=variant)
    assert digests_of(loaded) == recorded("gptq")["real"][case].split()


def test_a_slow_tokenizer_object_keeps_its_settings(corpora, tokenizer_folder, in_transformers4):
    code = """
import pickle, sys, calibrating, gptq_recipes, transformers, tokenmill.calibration
model, folder = pickle.load(sys.stdin.buffer)
tokenizer = transformers.AutoTokenizer.from_pretrained(model, use_fast=False, add_bos_token=False)
options = {"tokenizer": tokenizer, "variant": "wanda", "data_dir": folder, "format": "numpy"}
expected = gptq_recipes.load("wikitext2", folder, tokenizer.encode, 128, 0, 2048, "wanda")
assert calibrating.as_lists(tokenmill.calibration.get_loaders("wikitext2", **options)) == expected
"""
    for name in "opt", "llama2":
        in_transformers4(code, (tokenizer_folder(name), corpora))


@pytest.mark.parametrize(("name", "tokens"), [("gpt2", 287_644), ("opt", 287_645), ("llama2", 341_469)])
def test_wikitext2_s_test_stream(name, tokens, data, tokenizer_folder, tmp_path):
    (tmp_path / "test-00000-of-00001.parquet").symlink_to(data / "wikitext2/rebuilt-test.parquet")
    raw, table = (
        get_loaders("wikitext2", 0, model=tokenizer_folder(name), data_dir=folder)[1].to("cpu")
        for folder in (data, tmp_path)
    )
    assert raw.input_ids.shape == (1, tokens) and torch.equal(raw.input_ids, table["input_ids"])
    assert torch.equal(raw.attention_mask, torch.ones(1, tokens, dtype=torch.int64))


def test_ptb_is_downloaded_with_its_published_checksums(cli, corpora, tokenizer_folder, tmp_path):
    files = {
        f"{PTB_PATH}/{name}": (corpora / name).read_bytes() for name in SOURCES if name.startswith("ptb")
    }
    model = tokenizer_folder("gpt2")
    with serving(files, tmp_path / "downloads") as (variables, fetched):
        for name in "ptb", "ptb-new":
            cli("calibrate", name, "-t", model, "-o", tmp_path / name, env=variables)
            samples, stream = (
                [row["input_ids"].tolist() for row in tokenmill.open(tmp_path / name / part)]
                for part in ("calibration", "evaluation")
            )
            assert (samples, *stream) == as_lists(get_loaders(name, model=model, data_dir=corpora))
    assert sorted(fetched) == sorted(files)


def test_set_seed_seeds_torch():
    set_seed(5)
    assert torch.rand(1) == torch.rand(1, generator=torch.Generator().manual_seed(5))


def test_the_example_computes_gptq_s_perplexity(repository, corpora, tokenizer_folder, tmp_path):
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_layer=1, n_head=1, n_embd=8, n_positions=64, initializer_range=0.5)
    model = transformers.GPT2LMHeadModel(config).eval()
    model.save_pretrained(tmp_path)
    for name in "vocab.json", "merges.txt":
        (tmp_path / name).symlink_to(tokenizer_folder("gpt2") / name)
    (tmp_path / "ptb.test.txt").write_text(
        "".join((corpora / "ptb.test.txt").read_text().splitlines(True)[:20])
    )
    text = " ".join(gptq_recipes.read_rows(tmp_path / "ptb.test.txt"))
    ids = transformers.AutoTokenizer.from_pretrained(tokenizer_folder("gpt2"))(
        text, return_tensors="pt"
    ).input_ids
    windows = [window for window in ids.split(64, dim=1) if window.shape[1] == 64]
    expected = torch.stack([model(window, labels=window).loss for window in windows]).mean().exp().item()

    command = [
        sys.executable,
        repository / "examples/perplexity.py",
        tmp_path,
        "ptb-new",
        "--data-dir",
        tmp_path,
    ]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(printed.split()[0]) == pytest.approx(expected, rel=1e-4)
