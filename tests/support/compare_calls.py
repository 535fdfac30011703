"""Comparisons with transformers' tokenizer object, on seeded random calls."""

import copy
import random
import warnings

import numpy as np
import pytest

import tokenmill
from random_texts import random_text

WORDS = [
    "The",
    "quick",
    "brown",
    "foxes",
    "don't",
    "jump",
    ",",
    ".",
    "naïve",
    "東京",
    "🙂",
    "12345",
    "  ",
    "\n",
]


def make_text(rng, special):
    if rng.random() < 0.15:
        return random_text(rng, special)[:60]
    return " ".join(rng.choices(WORDS + special[:2], k=rng.choice([0, 1, 3, 8, 20])))


def make_inputs(rng, special):
    are_words = rng.random() < 0.2

    def one():
        return make_text(rng, special).split(" ") if are_words else make_text(rng, special)

    count = rng.choice([None, 1, 2, 5])
    form = rng.choice(["single", "single", "two arguments", "tuples"])
    if count is None:
        return [one()] if form == "single" else [one(), one()], are_words
    first, second = ([one() for _ in range(count)] for _ in range(2))
    forms = {
        "single": [first],
        "two arguments": [first, second],
        "tuples": [list(zip(first, second, strict=True))],
    }
    return forms[form], are_words


def make_options(rng, tensors):
    choices = {
        "add_special_tokens": [False],
        "padding": [True, True, "longest", "max_length", "max_length", "do_not_pad"],
        "truncation": [True, True, False, "longest_first", "only_first", "only_second", "do_not_truncate"],
        "max_length": [4, 5, 8, 9, 12, 16, 24, 33, 64],
        "stride": [0, 1, 2],
        "pad_to_multiple_of": [1, 4, 8],
        "padding_side": ["left", "right"],
        "return_tensors": tensors,
        "return_token_type_ids": [True, True, False],
        "return_attention_mask": [True, False],
        "return_overflowing_tokens": [True],
        "return_special_tokens_mask": [True],
        "return_offsets_mapping": [True],
        "return_length": [True],
        "split_special_tokens": [True],
    }
    often = {"padding", "truncation", "max_length"}
    return {k: rng.choice(v) for k, v in choices.items() if rng.random() < (0.75 if k in often else 0.3)}


def assert_same_columns(ours, expected):
    assert list(ours) == list(expected)
    for name, column in expected.items():
        assert type(ours[name]) is type(column), name
        if isinstance(column, list):
            assert ours[name] == column, name
            continue
        assert ours[name].dtype == column.dtype, name
        assert [row.tolist() for row in ours[name]] == [row.tolist() for row in column], name


def assert_same_look_ups(ours, expected, rng):
    assert ours.n_sequences == expected.n_sequences
    for row, encoding in enumerate(expected.encodings):
        for method in ("tokens", "word_ids", "sequence_ids"):
            assert getattr(ours, method)(row) == getattr(expected, method)(row), method
        assert (ours[row].ids, ours[row].offsets) == (encoding.ids, encoding.offsets)
        for method in ("token_to_sequence", "token_to_word", "token_to_chars"):
            token = rng.randrange(len(encoding) + 1)
            assert getattr(ours, method)(row, token) == getattr(expected, method)(row, token), method
        for method in ("word_to_tokens", "char_to_token", "char_to_word"):
            place = row, rng.randrange(12), rng.randrange(encoding.n_sequences)
            assert getattr(ours, method)(*place) == getattr(expected, method)(*place), method
            if method == "word_to_tokens" and ours.word_to_tokens(*place):
                assert ours.word_to_chars(*place) == expected.word_to_chars(*place)


def check_random_call(ours, reference, seed, tensors=("np",)):
    """Returns whether the reference took the call. If it does not, tokenmill must refuse it too."""
    rng = random.Random(seed)
    inputs, are_words = make_inputs(rng, reference.all_special_tokens)
    options = make_options(rng, tensors) | {"is_split_into_words": are_words, "verbose": False}
    for side in ("padding_side", "truncation_side"):
        choice = rng.choice(["left", "right"])
        setattr(ours, side, choice)
        setattr(reference, side, choice)
    if not options.get("return_overflowing_tokens"):
        options.pop("stride", None)
    else:
        # The reference forgets its template's type ids in overflowing rows.
        zero_and_one = 1 in reference("a", "b", return_token_type_ids=True)["token_type_ids"]
        options["return_token_type_ids"] = zero_and_one and options.get("return_token_type_ids")
    try:
        try:
            expected = reference(*inputs, **options)
        except BaseException as error:  # A panic in Rust is no Exception.
            if isinstance(error, KeyboardInterrupt):
                raise
            if "stride set to" not in str(error):
                with pytest.raises(ValueError):
                    ours(*inputs, **options)
            return False
        if (
            options.get("return_tensors") == "pt"
            and not expected.input_ids.numel()
            and any(expected.encodings)
        ):
            # torch makes uneven rows an empty tensor if the first is empty.
            with pytest.raises(ValueError):
                ours(*inputs, **options)
            return False
        result = ours(*inputs, **options)
        if options.get("padding") in (True, "longest") and len(set(map(len, expected.encodings))) > 1:
            # The reference leaves overflowing rows out when it looks for the longest.
            assert len(set(map(len, result.encodings))) == 1
            return False
        assert_same_columns(result, expected)
        assert_same_look_ups(result, expected, rng)
    except BaseException as error:
        raise AssertionError(f"seed {seed}: {inputs!a}, {options}: {error}") from error
    return True


def check_random_pad(ours, reference, seed, tensors=("np",), row_types=(list, np.array)):
    rng = random.Random(seed)
    make_row = rng.choice(row_types)
    extra = rng.sample(["attention_mask", "token_type_ids", "special_tokens_mask"], rng.randrange(4))
    rows = []
    for _ in range(rng.randrange(1, 5)):
        size = rng.randrange(1, 12)
        row = {name: make_row(rng.choices([0, 1], k=size)) for name in extra}
        rows.append(
            {"input_ids": make_row(rng.choices(range(200), k=size)), "label": rng.randrange(3), **row}
        )
    given = rng.choice([rows, {name: [row[name] for row in rows] for name in rows[0]}])
    options = {
        "padding": rng.choice([True, "max_length"]),
        "max_length": rng.choice([12, 17]),
        "pad_to_multiple_of": rng.choice([None, 8]),
        "padding_side": rng.choice([None, "left", "right"]),
        "return_attention_mask": rng.choice([None, True]),
        "return_tensors": rng.choice(tensors if make_row is not list else [None, *tensors]),
        "verbose": False,
    }
    assert_same_columns(ours.pad(given, **options), reference.pad(copy.deepcopy(given), **options))


def assert_same_tokens(ours, reference):
    """The attributes that describe the vocabulary."""
    names = [
        f"{role}_token{end}"
        for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
        for end in ("", "_id")
    ]
    for name in [*names, "vocab_size", "special_tokens_map", "model_max_length", "model_input_names"]:
        assert getattr(ours, name) == getattr(reference, name), name
    assert sorted(ours.all_special_ids) == sorted(reference.all_special_ids)
    assert len(ours) == len(reference)
    assert ours.get_vocab() == reference.get_vocab()
    assert ours.added_tokens_decoder == reference.added_tokens_decoder


def change_both(ours, reference):
    """Makes the same additions, which must give the same counts."""
    from tokenizers import AddedToken

    for method, make in [
        ("add_tokens", lambda kind: ["quick brown", "Foxes", "The", "", "Foxes"]),
        ("add_tokens", lambda kind: "Foxes"),
        ("add_tokens", lambda kind: [kind("jump", single_word=True, lstrip=True)]),
        ("add_special_tokens", lambda kind: {"extra_special_tokens": ["[P]", kind("[T]", rstrip=True)]}),
        ("add_special_tokens", lambda kind: {"pad_token": "<|pad|>", "mask_token": "[T]"}),
    ]:
        count = getattr(reference, method)(make(AddedToken))
        assert getattr(ours, method)(make(tokenmill.AddedToken)) == count, make(AddedToken)


def assert_loads_back(ours, folder, texts):
    from transformers import AutoTokenizer

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ours.save_pretrained(folder)
    expected = ours(texts), ours(texts, texts[::-1])
    for loaded in (AutoTokenizer.from_pretrained(folder), tokenmill.Tokenizer.load(folder)):
        assert (dict(loaded(texts)), dict(loaded(texts, texts[::-1]))) == tuple(map(dict, expected))
        assert_same_tokens(ours, loaded)
        assert (loaded.padding_side, loaded.chat_template) == (ours.padding_side, ours.chat_template)
        back, own = (side.batch_decode(expected[0].input_ids, True) for side in (loaded, ours))
        # transformers' class for a bare SentencePiece file prints fallback bytes as <0x0A>, and strips text.
        assert back == own or type(loaded).__name__ == "SentencePieceBackend"


def assert_streams_as_it_decodes(ours, ids):
    for skip in (False, True):
        stream = ours.decode_stream(skip_special_tokens=skip)
        pieces = [stream.step(index) for index in ids]
        assert "".join(pieces) + stream.finish() == ours.decode(ids, skip, False), ids
