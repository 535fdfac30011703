"""What `build` takes besides paths and records: columns, generator functions and transformers' tokenizers."""

import functools

import numpy
import pyarrow
import pytest
import transformers
from tokenizers import normalizers

import tokenmill
from building import column_files, texts_of
from chats import CHATML, chat, save_tokenizer
from prompt_tokenizers import MODELS
from proteins import write_esm

TEXTS = ["the mill", "Turns <new> all DAY", "and newword[X] night"]


@pytest.mark.parametrize("convert", [list, tuple, numpy.array, pyarrow.array])
def test_a_dict_of_columns_gives_its_rows(build, convert):
    columns = {"text": convert(TEXTS), "n": convert([4, 5, 6])}
    dataset = build(columns, keep="n:int64")
    assert texts_of(dataset) == TEXTS and [row["n"] for row in dataset] == [4, 5, 6]
    assert [texts_of(build(columns, shard=(i, 3), force=True)) for i in range(3)] == [
        [text] for text in TEXTS
    ]


def test_other_mappings_are_refused(build):
    with pytest.raises(ValueError, match=r"differ in length: \{'text': 3, 'n': 1\}"):
        build({"text": TEXTS, "n": [1]})
    for mapping in ({"text": "one record"}, {"train": pyarrow.table({"text": TEXTS})}):
        with pytest.raises(TypeError, match="not of columns"):
            build(mapping)


def test_a_generator_function_is_called(build):
    def documents(count=3):
        yield from ({"text": text} for text in TEXTS[:count])

    dataset = build(documents)
    assert texts_of(dataset) == TEXTS and dataset.origin(1) == ("<documents>", 2)
    assert texts_of(build(functools.partial(documents, 1))) == TEXTS[:1]
    assert texts_of(build(lambda: TEXTS)) == TEXTS


@pytest.mark.pinned_transformers
@pytest.mark.parametrize("model", MODELS)
def test_a_transformers_tokenizer_counts_with_its_changes(build, prompt_models, model):
    given = transformers.AutoTokenizer.from_pretrained(prompt_models[model])
    given.add_tokens(["newword", transformers.AddedToken("[X]", rstrip=True, normalized=False)])
    given.add_special_tokens({"eos_token": "<end>", "pad_token": "<new>"})
    given.backend_tokenizer.normalizer = normalizers.Replace("DAY", "year")
    given(TEXTS, truncation=True, max_length=4, padding="max_length")
    dataset = build(iter(TEXTS), tokenizer=given)
    end = [given.eos_token_id] if model == "gpt2" else []
    assert [row["input_ids"].tolist() for row in dataset] == [given(text).input_ids + end for text in TEXTS]
    carried = tokenmill.open(dataset.path).tokenizer
    assert carried.get_vocab() == given.get_vocab() and carried.pad_token_id == given.pad_token_id
    assert dataset.manifest["tokenizer"]["name"] == given.name_or_path
    assert build(iter(TEXTS), tokenizer=given).manifest == dataset.manifest


@pytest.mark.pinned_transformers
def test_an_unchanged_object_gives_its_folders_dataset(build, prompt_models, tmp_path):
    for folder, records, options in [
        (save_tokenizer(tmp_path / "chat", CHATML), [chat("a", "b")], {"kind": "chat"}),
        (prompt_models["bert"], {"text": ["mill " * 200]}, {"kind": "prompt", "prompt_pair": "{text}"}),
        (write_esm(tmp_path / "esm"), {"sequence": ["LAGV"]}, {"kind": "protein"}),
    ]:
        expected = column_files(build(records, tokenizer=folder, **options).path)
        given = transformers.AutoTokenizer.from_pretrained(folder)
        assert column_files(build(records, tokenizer=given, **options).path) == expected


@pytest.mark.pinned_transformers
def test_an_object_whose_code_changes_the_ids_is_refused(build, prompt_models):
    class Shouting(transformers.GPT2Tokenizer):
        def __call__(self, text, **options):
            return super().__call__(text.upper(), **options)

    with pytest.raises(tokenmill.TokenizerError, match="gives other ids"):
        build(iter(TEXTS), tokenizer=Shouting.from_pretrained(prompt_models["gpt2"]))
