"""Files of many zstd frames or bgzip blocks, which all threads decompress."""

import json
import random

import pytest
import zstandard

import tokenmill
from building import bgzip_block, dropped_of, texts_of

WORDS = [f"w{number * number}" for number in range(300)]


def zstd_frame(content):
    return zstandard.ZstdCompressor(write_checksum=True).compress(content)


def streamed_zstd_frame(content):
    return zstandard.ZstdCompressor(write_content_size=False).compress(content)


def pzstd_frame(content):
    frame = zstd_frame(content)
    return b"\x50\x2a\x4d\x18\4\0\0\0" + len(frame).to_bytes(4, "little") + frame


PACKERS = [zstd_frame, streamed_zstd_frame, pzstd_frame, bgzip_block]


@pytest.fixture(scope="module")
def texts():
    rng = random.Random(1)
    sizes = [rng.choice([3, 30, 300]) for _ in range(4000)]
    return [*(" ".join(rng.choices(WORDS, k=size)) for size in sizes), "x " * 150_000, "last"]


def parts_of(texts, pack):
    """Cut anywhere, as the programs do."""
    rng = random.Random(2)
    content = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    parts = []
    while content:
        size = rng.choice([1, 500, 65_280] if pack is bgzip_block else [0, 1, 500, 70_000, 400_000])
        parts.append(content[:size])
        content = content[size:]
    return [*parts, b""]


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("pack", PACKERS)
def test_every_record_comes_in_order(build, texts, pack, threads):
    frames = [pack(part) for part in parts_of(texts, pack)]
    frames.insert(len(frames) // 2, bytes(7))
    dataset = build.file("a.jsonl", b"".join(frames), threads=threads)
    assert texts_of(dataset) == texts


@pytest.mark.parametrize("fault", ["damaged", "cut"])
@pytest.mark.parametrize("pack", PACKERS)
def test_a_fault_in_a_late_frame_loses_nothing_before_it(build, texts, pack, fault):
    parts = parts_of(texts, pack)
    at = next(i for i in range(len(parts) * 2 // 3, len(parts)) if len(parts[i]) == 500)
    frames = [pack(part) for part in parts]
    bad = frames[at][:24] if fault == "cut" else frames[at][:18] + b"\xff" * 40 + b"".join(frames[at:])[58:]
    whole_lines = b"".join(parts[:at]).count(b"\n")
    for threads in (1, 4):
        options = {"bad_records": "skip", "max_bad_share": 1, "threads": threads, "force": True}
        dataset = build.file("a.jsonl", b"".join(frames[:at]) + bad, **options)
        assert texts_of(dataset) == texts[:whole_lines]
        (entry,) = dropped_of(dataset)
        assert entry["line"] == whole_lines + 1
        assert entry["reason"] == ("cut_off" if fault == "cut" else "damaged_file")


def test_bgzip_without_its_end_mark_is_cut_off(build, texts):
    with pytest.raises(tokenmill.DataError, match=f":{len(texts) + 1}: the bgzip data is cut off"):
        build.file("a.jsonl.gz", b"".join(map(bgzip_block, parts_of(texts, bgzip_block)[:-1])), threads=4)
