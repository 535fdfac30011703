"""The published recipes, against `random` and `tokenizers`."""

import bz2
import functools
import gzip
import inspect
import lzma
import pickle
import random
import shutil
import sys

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import tokenizers
import zstandard

import gptq_recipes
import tokenmill
from building import TOKENIZER, jsonl, write
from calibrating import as_lists, digests_of, inputs_of, write_corpora, write_tokenizer_with_bos
from gptq_recipes import FILES, RECIPES
from tokenmill import calibration
from upstream_digests import digest, recorded

LENGTH = 24
C4_TRAIN, C4_VALIDATION = FILES["c4"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/datasets"


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    return write_corpora(tmp_path_factory.mktemp("corpora"))


@pytest.fixture
def folder(corpora, tmp_path):
    """A copy to change."""
    return shutil.copytree(corpora, tmp_path / "copy")


@pytest.fixture(scope="module")
def with_bos(tmp_path_factory):
    return write_tokenizer_with_bos(tmp_path_factory.mktemp("with_bos"))


@functools.cache
def encoder(model):
    tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    return functools.cache(lambda text: tokenizer.encode(text).ids)


def ours(name, folder, count=8, seed=0, length=LENGTH, model=TOKENIZER, **options):
    return calibration.get_loaders(
        name, count, seed, length, model, data_dir=folder, format="numpy", **options
    )


def theirs(name, folder, count=8, seed=0, length=LENGTH, model=TOKENIZER, **options):
    return gptq_recipes.load(name, folder, encoder(model), count, seed, length, **options)


@pytest.mark.parametrize("case", recorded("gptq")["small"])
def test_recipes_and_the_reference_give_what_the_upstream_programs_gave(case, corpora, with_bos):
    variant, name, model, *numbers = case.split()
    arguments = name, corpora, *map(int, numbers), {"sample": TOKENIZER, "with_bos": with_bos}[model]
    expected = recorded("gptq")["small"][case].split()
    if expected == ["ValueError"]:
        with pytest.raises(tokenmill.DataError, match="exactly"):
            ours(*arguments, variant=variant, strict=True)
        return
    assert digests_of(ours(*arguments, variant=variant)) == expected
    assert list(map(digest, theirs(*arguments, variant=variant))) == expected[::2]


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_equal_the_reference(name, corpora, with_bos):
    for model in TOKENIZER, with_bos:
        for seed, length in (0, LENGTH), (1, 1), (-42, 64), (2**32 + 5, 100), (7**9000, 7):
            arguments = name, corpora, 20, seed, length, model
            assert as_lists(ours(*arguments)) == theirs(*arguments), (model, length)


@pytest.mark.parametrize("variant", ["sparsegpt", "wanda"])
def test_variants_equal_the_reference_and_ignore_new(variant, corpora):
    for name in ["wikitext2", "c4", *["ptb"] * (variant == "sparsegpt")]:
        expected = theirs(name, corpora, variant=variant)
        assert as_lists(ours(name, corpora, variant=variant)) == expected != theirs(name, corpora)
        assert as_lists(ours(name + "-new", corpora, variant=variant)) == expected


def test_wanda_takes_a_tokenizer_object_with_its_changes(corpora):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZER, split_special_tokens=True)
    tokenizer.add_tokens(["the mill"])
    expected = gptq_recipes.load("c4", corpora, tokenizer.encode, 8, 0, LENGTH, "wanda")
    tokenizer("a call that leaves its settings in the backend", truncation=True, max_length=3)
    assert as_lists(ours("c4", corpora, model="", tokenizer=tokenizer, variant="wanda")) == expected
    assert expected != theirs("c4", corpora, variant="wanda")


def test_sparsegpt_forces_the_bos_of_a_model_named_llama(tmp_path):
    vocabulary = {"<unk>": 0, "<s>": 1, "</s>": 2, "a": 3}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "<unk> $A", special_tokens=[("<unk>", 0)]
    )
    write(tmp_path / "ptb.test.txt", "a a\n")
    for name, variant, bos in (
        ("LLaMA-7b", "sparsegpt", 1),
        ("other", "sparsegpt", 0),
        ("LLaMA-7b", "gptq", 0),
    ):
        model = tokenmill.Tokenizer.load(write(tmp_path / name / "tokenizer.json", tokenizer.to_str()))
        assert as_lists(ours("ptb-new", tmp_path, 0, 0, 2, model, variant=variant)) == ([], [bos, 3, 3])


@pytest.mark.parametrize(
    ("name", "recipe"),
    [
        ("wikitext2-new", "wikitext2"),
        ("c4+ptb+wikitext2", "wikitext2"),
        ("new_ptb", "ptb-new"),
        ("c4-ptb", "ptb"),
        ("allenai/c4", "c4"),
        ("c4news", "c4-new"),
    ],
)
def test_names_match_by_substring(name, recipe, corpora):
    assert as_lists(ours(name, corpora)) == theirs(recipe, corpora)


def test_star_import_gives_gptq_s_functions(corpora):
    names = {}
    exec("from tokenmill.calibration import *", names)
    parameters = inspect.signature(names["get_loaders"]).parameters
    assert [parameters[name].default for name in ("nsamples", "seed", "seqlen", "model")] == [
        128,
        0,
        2048,
        "",
    ]
    for name in RECIPES:
        get = names["get_" + name.replace("-", "_")]
        assert as_lists(get(8, 3, LENGTH, TOKENIZER, data_dir=corpora, format="numpy")) == theirs(
            name, corpora, seed=3
        )
    names["set_seed"](5)
    assert np.random.random() == np.random.RandomState(5).random()


@pytest.mark.parametrize("name", RECIPES)
def test_shapes_targets_and_evaluation_object(name, corpora):
    samples, evaluation = pickle.loads(pickle.dumps(ours(name, corpora)))
    assert type(samples) is list
    for inputs, target in samples:
        assert inputs.shape == target.shape == (1, LENGTH) and inputs.dtype == target.dtype == np.int64
        assert target[0].tolist() == [-100] * (LENGTH - 1) + [inputs[0, -1]]
    assert evaluation.input_ids.dtype == np.int64 and evaluation.input_ids.shape[0] == 1
    if name.startswith("c4"):
        assert not hasattr(evaluation, "attention_mask")
    else:
        assert list(evaluation) == ["input_ids", "attention_mask"]
        assert np.array_equal(evaluation["attention_mask"], np.ones_like(evaluation.input_ids))


def test_the_global_generator_is_left_alone(corpora):
    before = random.getstate()
    ours("c4", corpora)
    assert random.getstate() == before


@pytest.mark.parametrize(
    ("ending", "pack"),
    [(".gz", gzip.compress), (".zst", zstandard.compress), (".xz", lzma.compress), (".bz2", bz2.compress)],
)
def test_compressed_copies_in_their_own_folders(ending, pack, corpora, tmp_path):
    for name, below in ("wikitext2", "wikitext-2-raw"), ("ptb", "ptb"), ("c4", "c4/en"):
        for file in FILES[name]:
            write(tmp_path / below / (file + ending), pack((corpora / file).read_bytes()))
        assert as_lists(ours(name, tmp_path)) == theirs(name, corpora)


def test_the_hub_s_parquet_files(corpora, tmp_path):
    (tmp_path / "wikitext-2-raw-v1").mkdir()
    for split in "train", "test":
        table = pyarrow.table({"text": gptq_recipes.read_rows(corpora / f"wiki.{split}.raw")})
        pyarrow.parquet.write_table(table, tmp_path / f"wikitext-2-raw-v1/{split}-00000-of-00001.parquet")
    assert as_lists(ours("wikitext2", tmp_path)) == theirs("wikitext2", corpora)


@pytest.mark.parametrize("name", ["wikitext2", "ptb"])
@pytest.mark.parametrize(
    "text",
    [
        "\n\n a \n\n",
        " a \r\n \r\n b \r\n",
        " a \n no line end ",
        "\x1c\xa0a\u2003\n\x85\u3000\nb\u2028c\x0c\n \t",
    ],
)
def test_raw_lines_become_the_hub_s_rows(name, text, folder):
    write(folder / FILES[name][1], text)
    assert as_lists(ours(name, folder, length=1)) == theirs(name, folder, length=1)


def test_a_document_of_exactly_the_length_is_drawn_again_or_fails_if_strict(folder):
    texts = ["a b c d e f g h", "a b c"]
    length = len(encoder(TOKENIZER)(texts[1]))
    write(folder / C4_TRAIN, jsonl(texts))
    assert as_lists(ours("c4-new", folder, length=length)) == theirs("c4-new", folder, length=length)
    with pytest.raises(tokenmill.DataError, match=f"exactly {length} tokens") as caught:
        ours("c4-new", folder, length=length, strict=True)
    assert caught.value.line == 2


def test_too_little_text_is_an_error_with_the_numbers(folder):
    encode = encoder(TOKENIZER)
    lengths = [len(encode(row)) for row in gptq_recipes.read_rows(folder / C4_TRAIN)]
    with pytest.raises(tokenmill.DataError, match=f"the longest of 1,300, has {max(lengths)}\n") as caught:
        ours("c4", folder, length=max(lengths))
    assert (caught.value.file, caught.value.line) == (str(folder / C4_TRAIN), lengths.index(max(lengths)) + 1)

    tokens = len(encode("a b c"))
    write(folder / "ptb.valid.txt", "a b c\n")
    assert len(ours("ptb", folder, length=tokens)[1].input_ids[0]) == tokens
    with pytest.raises(tokenmill.DataError, match=f"evaluation stream has {tokens} tokens.* of {tokens + 1}"):
        ours("ptb", folder, length=tokens + 1)

    write(folder / "ptb.train.txt", "a b c\n")
    assert inputs_of(ours("ptb", folder, 2, length=tokens - 1)[0]) == [encode("a b c")[:-1]] * 2
    with pytest.raises(tokenmill.DataError, match=f"stream has {tokens} tokens, but a window of {tokens} "):
        ours("ptb", folder, length=tokens)

    for name in "ptb", "c4":
        write(folder / FILES[name][0], "")
        with pytest.raises(tokenmill.DataError, match="no rows"):
            ours(name, folder)


@pytest.mark.parametrize("line", [b'{"text": "cut', b'{"text": null}', b'{"body": "a"}', b'{"text": "\xff"}'])
def test_a_damaged_record_is_never_left_out(line, folder):
    write(folder / C4_TRAIN, jsonl(["a " * 50] * 2) + line + b"\n")
    with pytest.raises(tokenmill.DataError, match="needs the published file") as caught:
        ours("c4", folder)
    assert caught.value.line == 3


def test_each_set_needs_only_its_own_file(corpora, folder):
    samples, stream = theirs("wikitext2", corpora)
    (folder / "wiki.train.raw").rename(folder / "away")
    assert as_lists(ours("wikitext2", folder, 0)) == ([], stream)
    with pytest.raises(
        tokenmill.DataError, match=r"train-00000-of-00001\.parquet.*wiki\.train\.raw, into .*copy"
    ):
        ours("wikitext2", folder)

    (folder / "away").rename(folder / "wiki.train.raw")
    (folder / "wiki.test.raw").unlink()
    got, nothing = ours("wikitext2", folder, evaluation=False)
    assert (inputs_of(got), nothing) == (samples, None)
    with pytest.warns(UserWarning, match=r"wiki\.test\.raw"):
        got, missing = ours("wikitext2", folder)
    assert inputs_of(got) == samples
    with pytest.raises(tokenmill.DataError, match=r"wiki\.test\.raw"):
        _ = missing.input_ids


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"name": "wikitext-2"}, ValueError, '"wikitext2", "ptb-new", "ptb", "c4-new", "c4"'),
        ({"name": "C4"}, ValueError, "unknown recipe"),
        ({"name": "ptb", "variant": "wanda"}, ValueError, 'those of wanda are "wikitext2", "c4"'),
        ({"variant": "awq"}, ValueError, '"gptq", "sparsegpt", "wanda"'),
        ({"variant": "wanda", "strict": True}, ValueError, "only the gptq variant"),
        ({"model": ""}, ValueError, "model is empty"),
        ({"model": 3}, TypeError, "not int"),
        ({"model": "", "tokenizer": TOKENIZER}, TypeError, 'variant="wanda"'),
        ({"count": -1}, ValueError, "nsamples"),
        ({"length": 0}, ValueError, "seqlen"),
        ({"seed": 0.5}, TypeError, "integer"),
        ({"count": 2**19, "length": 2**19}, ValueError, "pass the limit"),
    ],
)
def test_bad_arguments(arguments, error, message, corpora):
    with pytest.raises(error, match=message):
        ours(**{"name": "c4", "folder": corpora, **arguments})


def test_without_torch_the_error_offers_numpy(corpora, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match='format="numpy"'):
        calibration.get_loaders("ptb", model=TOKENIZER, data_dir=corpora)


def test_the_cache_goes_by_content(folder, cache, with_bos):
    def entries():
        return {path.name: path.stat().st_ino for path in cache.iterdir()}

    expected = as_lists(ours("c4", folder))
    first = entries()
    folder = shutil.copytree(folder, folder.with_name("moved"))
    assert as_lists(ours("c4", folder)) == expected and entries() == first

    ours("c4", folder, seed=1)
    assert len(entries()) == 3, "the evaluation stream does not depend on the seed"
    write(folder / C4_VALIDATION, (folder / C4_VALIDATION).read_bytes().replace(b"mill", b"till"))
    assert as_lists(ours("c4", folder)) == theirs("c4", folder) != expected
    assert as_lists(ours("c4", folder, model=with_bos)) == theirs("c4", folder, model=with_bos)


def test_a_damaged_or_unwritable_cache_costs_no_result(corpora, cache, monkeypatch):
    expected = as_lists(ours("ptb", corpora))
    files = list(cache.glob("*/input_ids.bin"))
    assert len(files) == 2
    for file in files:
        write(file, bytes(file.stat().st_size))
    write(files[0].with_name("manifest.json"), "")
    assert as_lists(ours("ptb", corpora)) == expected
    assert all(any(file.read_bytes()) for file in files)

    monkeypatch.setenv("TOKENMILL_CACHE", str(corpora / "ptb.test.txt/below"))
    assert as_lists(ours("ptb", corpora)) == expected
