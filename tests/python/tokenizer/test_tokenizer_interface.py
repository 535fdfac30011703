"""What the tokenizer object takes and refuses, and its life among threads and processes."""

import array
import copy
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizers

import tokenmill
from compare_calls import assert_streams_as_it_decodes


@pytest.fixture
def tok(sample_tokenizer):
    return tokenmill.Tokenizer.load(sample_tokenizer)


@pytest.fixture(scope="module")
def reference(sample_tokenizer):
    return tokenizers.Tokenizer.from_file(str(sample_tokenizer / "tokenizer.json"))


@pytest.fixture(scope="module")
def expected(reference, sample_texts):
    return [encoding.ids for encoding in reference.encode_batch(sample_texts)]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4", object])
def test_decode_takes_any_integer_array(tok, reference, dtype):
    ids = np.arange(40, 120).astype(dtype)
    for given in (ids, ids[::-3], list(ids)):
        assert tok.decode(given) == reference.decode([int(index) for index in given])
    assert tok.decode(ids.reshape(2, 40).T) == reference.decode_batch(ids.reshape(2, 40).T.tolist())


def test_decode_takes_other_containers(tok, reference):
    text = reference.decode([70, 71])
    for ids in (array.array("H", [70, 71]), range(70, 72), (70, 2**40, 71), {"input_ids": [70, 71]}):
        assert tok.decode(ids) == text
    assert tok.decode(tok.encode_batch(["a", "b c"])) == ["a", "b c"]
    assert tok.batch_decode(tok(["a", "b c d"], return_tensors="np").input_ids) == ["a", "b c d"]


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda tok: tok.encode("ab\ud83d"), ValueError, "character 2 of the text is a lone surrogate"),
        (lambda tok: tok.encode_batch(["a", "\udc80"]), ValueError, "item 1 .* lone surrogate"),
        (lambda tok: tok(["a", None]), TypeError, "item 1 .* a str, not NoneType"),
        (lambda tok: tok(b"a"), TypeError, "not bytes"),
        (lambda tok: tok.encode_batch("abc"), TypeError, "a list of texts, not str"),
        (lambda tok: tok("a", is_split_into_words=True), TypeError, "a list of words"),
        (lambda tok: tok(["a"], ["b", "c"]), ValueError, "text_pair has 2"),
        (lambda tok: tok("a", pad_to_max_length=True), TypeError, "pad_to_max_length"),
        (lambda tok: tok.encode("a", add_prefix_space=True), TypeError, "add_prefix_space"),
        (lambda tok: tok("a", return_tensors="tf"), ValueError, "return_tensors='tf'"),
        (lambda tok: tok("a", truncation="left"), ValueError, "truncation='left'"),
        (lambda tok: tok("a", max_length=-1), ValueError, "max_length=-1"),
        (lambda tok: tok("a", padding=True), ValueError, "pad_token = tokenizer.eos_token"),
        (
            lambda tok: tok("a b c d", max_length=2, stride=2, return_overflowing_tokens=True),
            ValueError,
            "stride=2",
        ),
        (lambda tok: tok.decode([1, -100]), ValueError, "-100 is not a token id"),
        (lambda tok: tok.decode(np.ones(2)), TypeError, "float"),
        (lambda tok: tok.decode("12"), TypeError, "not str"),
        (lambda tok: tok.add_special_tokens({"pad": "x"}), ValueError, "'pad' is no role"),
        (lambda tok: setattr(tok, "pad_token_id", 10**7), ValueError, "no token has the id"),
    ],
)
def test_wrong_arguments_are_named(tok, call, kind, words):
    with pytest.raises(kind, match=words):
        call(tok)


def test_limits_of_a_layout(tok):
    tok.pad_token = tok.eos_token
    tok.add_eos_token = True
    with pytest.raises(ValueError, match="no room for the 1 special"):
        tok("a", max_length=0)
    with pytest.raises(ValueError, match="the limit is"):
        tok("a", padding="max_length", max_length=10**15)
    assert tok([], padding=True).data == {"input_ids": [], "attention_mask": []}


def test_rows_view_one_buffer_and_outlive_their_batch(tok, sample_texts, expected):
    rows = tok.encode_batch(sample_texts * 8, threads=3)
    assert np.shares_memory(rows[-1], rows.ids)
    assert np.diff(rows.offsets).tolist() == [len(ids) for ids in expected] * 8
    kept = list(rows)
    del rows
    tok.encode_batch(sample_texts[::-1] * 8)
    assert [row.tolist() for row in kept] == expected * 8


def test_numpy_is_imported_only_for_arrays(sample_tokenizer):
    script = """import sys, tokenmill
tok = tokenmill.Tokenizer.load(sys.argv[1])
tok.pad_token = tok.eos_token
tok.decode(tok.encode("a")), tok.pad(tok(["a", "b c"])), tok.encode_batch(["a"]).tolist()
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, sample_tokenizer], check=True)


def test_pickle_needs_no_files_and_keeps_changes(sample_tokenizer, tmp_path):
    tok = tokenmill.Tokenizer.load(shutil.copytree(sample_tokenizer, tmp_path / "model"))
    shutil.rmtree(tmp_path / "model")
    tok.add_special_tokens({"mask_token": "[P]"})
    tok.pad_token, tok.padding_side, tok.add_eos_token, tok.template = "he", "left", True, ["mine"]
    before = pickle.dumps(tok)
    batch = tok(["the [P]", ""], padding=True)
    # `datasets` recognizes a function's cached results by this pickle.
    assert pickle.dumps(tok) == before
    for twin in (pickle.loads(before), copy.deepcopy(tok), copy.copy(tok)):
        assert twin(["the [P]", ""], padding=True) == batch
        assert (twin.template, twin.name_or_path, twin._fingerprint()) == (
            ["mine"],
            tok.name_or_path,
            tok._fingerprint(),
        )
        twin.add_tokens("[T]")
        assert len(twin) == len(tok) + 1


def test_fingerprint_follows_changes(tok):
    seen = [tok._fingerprint()]
    tok.eos_token = tok.eos_token
    assert tok._fingerprint() == seen[0]
    for change in (lambda: tok.add_tokens("[T]"), lambda: setattr(tok, "eos_token", "[T]")):
        change()
        assert tok._fingerprint() not in seen
        seen.append(tok._fingerprint())


def test_a_pickled_batch_keeps_what_was_asked_for(tok):
    batch = tok(["one two", "three"])
    words = batch.word_ids(0)
    twin = pickle.loads(pickle.dumps(batch))
    assert (twin, twin.word_ids(0), copy.deepcopy(batch).tokens(1)) == (batch, words, batch.tokens(1))
    with pytest.raises(ValueError, match="pickled without its tokens"):
        twin.tokens()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_the_same_ids(tok, sample_texts, expected, method):
    assert tok(sample_texts * 8).input_ids == expected * 8
    with multiprocessing.get_context(method).Pool(4) as pool:
        batches = pool.map_async(tok, [sample_texts * 8] * 4, chunksize=1).get(timeout=120)
    assert [batch.input_ids for batch in batches] == [expected * 8] * 4


def test_threads_share_it_while_it_changes(tok, sample_texts, expected):
    def work(number):
        tok.add_tokens(f"<unused {number}>")
        cut = tok(sample_texts, max_length=number + 1).input_ids
        return cut == [ids[: number + 1] for ids in expected] and tok.batch_decode(expected) == sample_texts

    size = len(tok)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(24)))
    assert len(tok) == size + 24


@pytest.mark.parametrize("method", ["encode_batch", "__call__"])
def test_ctrl_c_stops_a_batch(tok, method):
    # Minutes of work, with few ids to keep. The timer runs only if the GIL is released.
    tok.add_tokens(tokenmill.AddedToken("[T]", lstrip=True))
    texts = [" " * 1_000_000 + "[T]"] * 500_000
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        getattr(tok, method)(texts)


def test_stream_holds_back_part_of_a_character(tok):
    *start, last = tok.encode("\U0001f642")
    stream = tok.decode_stream()
    assert start
    assert (stream.step(start), stream.step(last)) == ("", "\U0001f642")
    assert (stream.step(start), stream.finish(), stream.finish()) == ("", "\ufffd", "")


def test_stream_of_any_ids_equals_decode(tok):
    rng = np.random.default_rng(0)
    for _ in range(200):
        assert_streams_as_it_decodes(tok, rng.integers(0, 300, 40).tolist())
    assert_streams_as_it_decodes(tok, tok.encode("\U0001f642")[:1] * 20_000)


def test_a_dataset_is_built_with_the_changed_tokenizer_and_carries_it(tok, tmp_path):
    tok.add_tokens("[T]")
    tok.add_special_tokens({"eos_token": "<stop>"})
    tok.split_special_tokens = True
    (tmp_path / "in.jsonl").write_text('{"text": "a [T] <stop>"}\n')
    dataset = tokenmill.build(tmp_path / "in.jsonl", tok, tmp_path / "out")
    ids = dataset[0]["input_ids"].tolist()
    assert ids == [*tok.encode("a [T] <stop>"), len(tok) - 1]
    assert (ids.count(len(tok) - 2), ids.count(len(tok) - 1)) == (1, 1)
    assert (dataset.decode(0), dataset.tokenizer.eos_token_id) == ("a [T] <stop>", len(tok) - 1)
