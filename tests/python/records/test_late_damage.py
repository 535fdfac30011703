"""A checksum comes after the text that it covers, so a build that skips damage must take rows back."""

import bz2
import gzip
import io
import json
import lzma
import random
import zipfile

import pytest
import zstandard

import tokenmill
from building import column_files, dropped_of, jsonl, texts_of, write

SKIP = {"bad_records": "skip", "max_bad_share": 1}
PACKERS = {
    "gzip": gzip.compress,
    "zstd": zstandard.ZstdCompressor(write_checksum=True).compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "bzip2": bz2.compress,
}


def noise(rng, count):
    return [rng.randbytes(100).hex() for _ in range(count)]


def flipped(rng, packed):
    at = rng.randrange(len(packed) // 4, len(packed) * 3 // 4)
    return packed[:at] + bytes([packed[at] ^ 1 << rng.randrange(8)]) + packed[at + 1 :]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", PACKERS)
def test_no_altered_text_is_kept(build, tmp_path, name, seed):
    rng, pack = random.Random(seed), PACKERS[name]
    kept, faults = [], []
    for number in range(5):
        first, second = noise(rng, rng.choice([0, 3, 300])), noise(rng, rng.choice([20, 1500]))
        is_damaged = number == 2 or rng.random() < 0.4
        last = flipped(rng, pack(jsonl(second))) if is_damaged else pack(jsonl(second))
        path = write(tmp_path / f"in/{number}.jsonl", (pack(jsonl(first)) if first else b"") + last)
        kept += first if is_damaged else first + second
        faults += [(str(path), len(first) + 1, "damaged_file")] * is_damaged
    write(tmp_path / "in/5.jsonl", jsonl(["last"]))
    dataset = build(tmp_path / "in", threads=4, **SKIP)
    assert texts_of(dataset) == [*kept, "last"]
    assert [(entry["file"], entry["line"], entry["reason"]) for entry in dropped_of(dataset)] == faults
    alone = build(tmp_path / "in", threads=1, output=tmp_path / "alone", **SKIP)
    assert column_files(alone.path) == column_files(dataset.path)
    dataset.verify()


def altered_gzip(texts):
    return gzip.compress(jsonl(texts), 0).replace(b"seven", b"sXven")


def test_it_goes_back_past_checkpoints_inside_the_file(build, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")
    rng = random.Random(0)
    sound = noise(rng, 5000)
    write(tmp_path / "in/0.jsonl", jsonl(sound))
    write(tmp_path / "in/1.jsonl", altered_gzip(["seven", *noise(rng, 9000)]))
    assert texts_of(build(tmp_path / "in", threads=2, **SKIP)) == sound


def test_a_zip_and_a_second_layer(build, tmp_path):
    texts = ["seven", *noise(random.Random(0), 2000)]
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("a.jsonl", jsonl(texts))
    write(tmp_path / "in/0.jsonl.zip", zipped.getvalue().replace(b"seven", b"sXven"))
    write(tmp_path / "in/1.jsonl.gz", gzip.compress(altered_gzip(texts)))
    write(tmp_path / "in/2.jsonl", jsonl(["sound"]))
    assert texts_of(build(sorted((tmp_path / "in").iterdir()), **SKIP)) == ["sound"]


def test_the_whole_frame_counts_as_lost(build, tmp_path):
    write(tmp_path / "in/0.jsonl", jsonl(["sound"] * 100))
    write(tmp_path / "in/1.jsonl", altered_gzip(["seven"] * 100))
    with pytest.raises(tokenmill.DataError, match=r"1\.jsonl: about 5\d% of the input is lost"):
        build(tmp_path / "in", bad_records="skip")


def test_a_pipe_cannot_go_back(cli, sample_tokenizer, tmp_path):
    arguments = ["build", "-", "-t", sample_tokenizer, "-o", tmp_path / "out", "--bad-records", "skip"]
    done = cli(*arguments, input=altered_gzip(["seven"] * 100), encoding=None, status=1)
    assert b"may be corrupt" in done.stderr


def test_damage_that_ends_an_array_early(build, tmp_path):
    records = [{"text": text} for text in ["seven", "eight", *noise(random.Random(0), 9000)]]
    packed = gzip.compress(json.dumps(records).encode(), 0)
    write(tmp_path / "in/0.json", packed.replace(b"seven", b"sXven").replace(b'eight"},', b'eight"}]'))
    write(tmp_path / "in/1.json", jsonl(["sound"]))
    assert texts_of(build(tmp_path / "in", **SKIP)) == ["sound"]


def test_other_commands_do_not_use_altered_text(cli, sample_tokenizer, tmp_path):
    file = write(tmp_path / "a.jsonl", altered_gzip(["seven " * 20] * 30))
    for command in [
        ["count", file, "-t", sample_tokenizer],
        ["calibrate", "documents", file, "-t", sample_tokenizer, "--length", 4, "-o", tmp_path / "samples"],
        ["train-tokenizer", file, "--vocab-size", 300, "-o", tmp_path / "tokenizer"],
    ]:
        assert "may be corrupt" in cli(*command, "--bad-records", "skip", status=1).stderr
