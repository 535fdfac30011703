"""The tokenizer object against transformers', live, on small tokenizers of each family."""

import json
import random

import numpy as np
import pytest
import tokenizers
from transformers import AutoTokenizer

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
from small_tokenizers import FAMILIES, write_model_folder

TEXTS = [make_text(random.Random(seed), ["[P]", "[T] ", "</s>"]) for seed in range(60)]


@pytest.fixture(scope="module", params=FAMILIES)
def folder(request, sample_texts, tmp_path_factory):
    return write_model_folder(request.param, sample_texts, tmp_path_factory.mktemp(request.param))


@pytest.fixture
def ours(folder):
    return tokenmill.Tokenizer.load(folder)


@pytest.fixture
def reference(folder):
    return AutoTokenizer.from_pretrained(folder)


def test_random_calls(ours, reference):
    assert sum(check_random_call(ours, reference, seed) for seed in range(600)) > 400


def test_random_pads(ours, reference):
    for seed in range(100):
        check_random_pad(ours, reference, seed)
    row = {"input_ids": [7, 8, 9], "label": 1}
    assert ours.pad(row, "max_length", 5).data == reference.pad(row, "max_length", 5).data


def test_shared_ids_are_ordinary_integers():
    tokenizer = tokenmill.Tokenizer.load("byte-level")
    tokenizer.pad_token_id = 0
    values = [0, 1, 256, 257, 2**18 - 1, 2**18, -1]
    for _ in range(3):
        ids = tokenizer.pad({"input_ids": values})["input_ids"]
        assert (ids, repr(ids), hash(tuple(ids))) == (values, repr(values), hash(tuple(values)))
        assert [index + 1 for index in ids] == [value + 1 for value in values]
        assert all(index is value for index, value in zip(ids[:3], values, strict=False))


def test_other_ways_to_encode(ours, reference):
    for text in TEXTS:
        assert ours.encode(text) == reference.encode(text)
        assert ours.encode(text, "b", max_length=9) == reference.encode(text, "b", max_length=9)
        assert ours.tokenize(text) == reference.tokenize(text)
        assert np.array_equal(*(side.encode(text, return_tensors="np") for side in (ours, reference)))
    assert ours.encode_batch(iter(TEXTS)).tolist() == reference(TEXTS).input_ids
    options = {"text_target": TEXTS[::-1], "padding": True, "return_tensors": "np"}
    assert_same_columns(ours(TEXTS, **options), reference(TEXTS, **options))


def test_decoding(ours, reference):
    rows = reference(TEXTS, padding=True, return_tensors="np").input_ids
    for skip in (False, True):
        for clean in (None, True):
            options = {"skip_special_tokens": skip, "clean_up_tokenization_spaces": clean}
            for ids in (rows, rows.tolist(), list(rows), rows[3], rows[3, 2], 7, []):
                assert ours.decode(ids, **options) == reference.decode(ids, **options)
            assert ours.batch_decode(rows, **options) == reference.batch_decode(rows, **options)
        tokens = reference.convert_ids_to_tokens(rows[3], skip)
        assert ours.convert_ids_to_tokens(rows[3], skip) == tokens
        assert ours.convert_tokens_to_string(tokens) == reference.convert_tokens_to_string(tokens)
    assert ours.convert_tokens_to_ids([*tokens, "no such"]) == reference.convert_tokens_to_ids(
        [*tokens, "no such"]
    )
    masks = [
        side.get_special_tokens_mask(rows[3], already_has_special_tokens=True) for side in (ours, reference)
    ]
    assert masks[0] == masks[1]


def test_added_tokens(ours, reference):
    assert_same_tokens(ours, reference)
    change_both(ours, reference)
    assert_same_tokens(ours, reference)
    assert ours(TEXTS, padding=True).data == reference(TEXTS, padding=True).data
    for side in (ours, reference):
        side.add_tokens([tokenizers.AddedToken("[Y]", lstrip=True)], special_tokens=True)
        side.add_special_tokens({"additional_special_tokens": ["[K]", "[P]"]}, False)
        side.pad_token_id = side.eos_token_id
        side.bos_token = None
    assert_same_tokens(ours, reference)
    assert ours.extra_special_tokens == reference.extra_special_tokens == ["[P]", "[T]", "[K]"]


def test_switches_for_bos_and_eos(ours, reference):
    for add_bos, add_eos in [(True, True), (False, True), (True, False), (False, False)]:
        for side in (ours, reference):
            side.add_bos_token, side.add_eos_token = add_bos, add_eos
        assert (ours.add_bos_token, ours.add_eos_token) == (add_bos, add_eos)
        assert (ours(TEXTS).data, ours("a", "b").data) == (reference(TEXTS).data, reference("a", "b").data)


def test_special_token_text_as_plain_text(ours, reference):
    text = "x</s>y</s>"
    assert ours.encode_batch([text, "z"]).special_token_hits == 2
    ours.split_special_tokens = reference.split_special_tokens = True
    rows = ours.encode_batch([text])
    assert ours.encode(text) == ours(text).input_ids == rows[0].tolist() == reference.encode(text)
    assert rows.special_token_hits == 0


def test_saved_files_load_back(ours, reference, tmp_path):
    assert_loads_back(ours, tmp_path, TEXTS)
    change_both(ours, reference)
    ours.padding_side, ours.model_max_length, ours.chat_template = "left", 99, "{{ messages }}\n"
    ours.add_eos_token = True
    assert_loads_back(ours, tmp_path, TEXTS)


def test_saved_model_is_the_same_to_the_last_bit(ours, folder, tmp_path):
    ours.save_pretrained(tmp_path)
    read = [tokenizers.Tokenizer.from_file(str(place / "tokenizer.json")) for place in (folder, tmp_path)]
    assert json.loads(read[0].to_str()) == json.loads(read[1].to_str())


def test_streaming_gives_the_decoded_text(ours):
    for text in [*TEXTS, "a" + "\ufffd" * 200 + " b"]:
        assert_streams_as_it_decodes(ours, ours.encode(text))
    stream = ours.decode_stream()
    assert not any("\ufffd" in stream.step(index) for index in ours.encode("a 🙂🙂 東京 naïve"))
    assert stream.finish() == ""
