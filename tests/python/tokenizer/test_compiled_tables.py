"""Large tokenizers load from compiled images, and must give the reference's ids either way."""

import base64
import json
import os
import random

import pytest
import tiktoken
import tokenizers

import tokenmill

SYLLABLES = [left + right for left in "bdfgklmnprstvzжд" for right in "aeiouя語"]


def words(count, seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(SYLLABLES, k=rng.randint(1, 4))) for _ in range(count)]


TEXT = " ".join(words(3000, seed=1)) + " Ünknown 🙂"


@pytest.fixture(scope="module", params=["bytes", "characters", "wordpiece", "unigram"])
def large_file(request, tmp_path_factory):
    models, trainers, splits = tokenizers.models, tokenizers.trainers, tokenizers.pre_tokenizers
    corpus = words(60_000, seed=0)
    options = {"vocab_size": 20_000, "special_tokens": ["<unk>"], "show_progress": False}
    if request.param == "unigram":
        rng = random.Random(2)
        pieces = [(word, -20 * rng.random()) for word in dict.fromkeys(["<unk>", "▁", *SYLLABLES, *corpus])]
        tokenizer = tokenizers.Tokenizer(models.Unigram(pieces, unk_id=0))
        tokenizer.pre_tokenizer = splits.Metaspace()
    elif request.param == "wordpiece":
        tokenizer = tokenizers.Tokenizer(models.WordPiece(unk_token="<unk>"))
        tokenizer.pre_tokenizer = splits.BertPreTokenizer()
        tokenizer.train_from_iterator(corpus, trainers.WordPieceTrainer(**options))
    else:
        tokenizer = tokenizers.Tokenizer(models.BPE(unk_token="<unk>"))
        is_bytes = request.param == "bytes"
        tokenizer.pre_tokenizer = splits.ByteLevel() if is_bytes else splits.Metaspace(split=False)
        alphabet = splits.ByteLevel.alphabet() if is_bytes else []
        tokenizer.train_from_iterator(corpus, trainers.BpeTrainer(initial_alphabet=alphabet, **options))
    file = tmp_path_factory.mktemp(request.param) / "tokenizer.json"
    tokenizer.save(str(file))
    return file


def images(cache):
    return {file: file.stat().st_ino for file in (cache / "tokenizers").iterdir()}


def expect_reference_ids(file):
    expected = tokenizers.Tokenizer.from_file(str(file)).encode(TEXT).ids
    assert tokenmill.Tokenizer.load(file).encode(TEXT) == expected


def test_the_second_load_uses_the_first_ones_images(large_file, cache):
    expect_reference_ids(large_file)
    written = images(cache)
    assert len(written) == 2
    expect_reference_ids(large_file)
    assert images(cache) == written


def test_a_damaged_or_open_image_is_made_again(large_file, cache):
    expect_reference_ids(large_file)
    rng = random.Random(3)
    for file in images(cache):
        whole = file.read_bytes()
        at = rng.randrange(len(whole))
        for damaged in (b"", whole[:70], whole[:-1], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            expect_reference_ids(large_file)
            assert file.read_bytes() == whole
        file.chmod(0o666)
        expect_reference_ids(large_file)
        assert file.stat().st_mode & 0o022 == 0


def test_a_change_of_the_same_size_and_time_is_noticed(large_file, tmp_path):
    content = json.loads(large_file.read_text())
    file = tmp_path / "tokenizer.json"
    for _ in range(2):
        file.write_text(json.dumps(content))
        os.utime(file, (0, 0))
        expect_reference_ids(file)
        model = content["model"]
        if model["type"] == "WordPiece":
            model["continuing_subword_prefix"] = "ba"
        else:
            model["merges" if model["type"] == "BPE" else "vocab"].reverse()


def test_a_cache_that_cannot_be_written_is_passed_over(large_file, cache):
    (cache / "tokenizers").touch()
    expect_reference_ids(large_file)


def test_a_rank_file_has_images_too(tmp_path, cache, cli):
    tokens = [bytes([byte]) for byte in range(256)]
    tokens += sorted({word.encode()[:end] for word in words(20_000, 0) for end in range(2, 13)}, key=len)
    ranks = {token: rank for rank, token in enumerate(dict.fromkeys(tokens))}
    file = tmp_path / "own.tiktoken"
    file.write_bytes(b"".join(b"%b %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items()))
    for pattern in (r"\S+|\s", r" ?\S+"):
        expected = tiktoken.Encoding("own", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
        assert tokenmill.Tokenizer.load(file, pattern=pattern).encode(TEXT) == expected.encode(TEXT)
        assert len(images(cache)) == 2
    cli("cache", "clear")
    assert not images(cache)
