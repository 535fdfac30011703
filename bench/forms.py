"""The forms in which a corpus can be stored. Each is written from JSON Lines, before anything is timed."""

import csv
import gzip
import io
import json
import random
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path

import pyarrow
import pyarrow.parquet

# Several groups to a file, so that every program can read it on threads.
PARQUET_GROUP_ROWS = 1000


def read_texts(file: Path) -> Iterator[str]:
    with pyarrow.input_stream(file) as stream:
        yield from (json.loads(line)["text"] for line in io.BufferedReader(stream) if line.strip())


def write_texts(texts: Iterable[str], file: Path, escaped: bool = False) -> None:
    with file.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps({"text": text}, ensure_ascii=escaped) + "\n" for text in texts)


def unpack(source: Path, target: Path) -> None:
    with pyarrow.input_stream(source) as plain, target.open("wb") as copy:
        shutil.copyfileobj(plain, copy)


def to_gzip(source: Path, target: Path) -> None:
    with pyarrow.input_stream(source) as plain, gzip.open(target, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed)


def to_zstd(source: Path, target: Path) -> None:
    """One frame at level 3, as the zstd command writes it."""
    with pyarrow.input_stream(source) as plain:
        target.write_bytes(zstd_frame(plain.read()))


def in_pieces(size: int, pack: Callable[[bytes], bytes]) -> Callable[[Path, Path], None]:
    def write(source: Path, target: Path) -> None:
        with pyarrow.input_stream(source) as plain, target.open("wb") as packed, ThreadPoolExecutor() as pool:
            while pieces := [piece for _ in range(64) if (piece := plain.read(size))]:
                packed.writelines(pool.map(pack, pieces))
            # Without an empty last block, a bgzip file counts as cut off.
            packed.write(pack(b""))

    return write


def bgzip_block(text: bytes) -> bytes:
    body = gzip.compress(text, 6)[10:]
    return b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\6\0BC\2\0" + (17 + len(body)).to_bytes(2, "little") + body


def zstd_frame(text: bytes) -> bytes:
    return bytes(pyarrow.Codec("zstd", 3).compress(text))


def to_csv(source: Path, target: Path) -> None:
    with target.open("w", encoding="utf-8", newline="") as table:
        csv.writer(table).writerows([text] for text in ["text", *read_texts(source)])


def to_parquet(source: Path, target: Path, compression: str = "snappy") -> None:
    """With FineWeb's columns, and made-up values of their usual sizes beside the text."""
    draw = random.Random(source.name)
    dump = "CC-MAIN-2024-10"
    rows = [
        {
            "text": text,
            "id": f"<urn:uuid:{uuid.UUID(int=draw.getrandbits(128))}>",
            "dump": dump,
            "url": f"https://{draw.getrandbits(40):x}.example/{'-'.join(text[:50].split())}",
            "date": datetime.fromtimestamp(1_708_000_000 + draw.getrandbits(20), timezone.utc).isoformat(),
            "file_path": f"s3://commoncrawl/crawl-data/{dump}/warc/{dump}-{draw.randrange(900):05}.warc.gz",
            "language": "en",
            "language_score": draw.uniform(0.65, 1),
            "token_count": len(text) // 4,
        }
        for text in read_texts(source)
    ]
    table = pyarrow.Table.from_pylist(rows)
    pyarrow.parquet.write_table(table, target, row_group_size=PARQUET_GROUP_ROWS, compression=compression)


# By the ending of the file that each writes.
FORMS: dict[str, Callable[[Path, Path], None]] = {
    "raw": unpack,
    "jsonl": unpack,
    "escaped.jsonl": lambda source, target: write_texts(read_texts(source), target, escaped=True),
    "jsonl.gz": to_gzip,
    "jsonl.bgz": in_pieces(65_280, bgzip_block),
    "jsonl.zst": to_zstd,
    # As pzstd cuts them at level 3.
    "frames.jsonl.zst": in_pieces(8 << 20, zstd_frame),
    "csv": to_csv,
    # For a source that is a compressed table.
    "plain.csv": unpack,
    "parquet": to_parquet,
    "zstd.parquet": lambda source, target: to_parquet(source, target, "zstd"),
}
