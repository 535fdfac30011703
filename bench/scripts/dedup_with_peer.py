"""Removes copies from one file of JSON Lines with a peer, on one thread. Imports are not timed."""

import importlib.machinery
import importlib.util
import json
import os
from collections.abc import Callable
from pathlib import Path

import orjson

from task import TASK, cpu_timed, save

OUTPUT = Path(TASK["output"])
(FILE,) = map(Path, TASK["files"])
BANDS, BAND_SIZE = 14, 8


def copy_lines(is_new: Callable[[int, str], bool]) -> list[int]:
    kept = []
    with cpu_timed(), FILE.open("rb") as lines, (OUTPUT / "kept.jsonl").open("wb") as out:
        for number, line in enumerate(lines):
            if is_new(number, orjson.loads(line)["text"]):
                kept.append(number)
                out.write(line)
    return kept


def with_a_set() -> list[int]:
    from xxhash import xxh3_128_intdigest

    firsts: dict[int, int] = {}
    return copy_lines(lambda row, text: firsts.setdefault(xxh3_128_intdigest(text.encode()), row) == row)


def with_rensa() -> list[int]:
    from rensa import RMinHash, RMinHashLSH

    index = RMinHashLSH(0.8, BANDS * BAND_SIZE, BANDS)

    def is_new(number: int, text: str) -> bool:
        words = text.lower().split()
        sketch = RMinHash(BANDS * BAND_SIZE, 1)
        sketch.update(list(map(" ".join, zip(*(words[i:] for i in range(5)), strict=False))) or [text])
        if index.query(sketch):
            return False
        index.insert(number, sketch)
        return True

    return copy_lines(is_new)


def with_datatrove() -> list[int]:
    from datatrove.pipeline import dedup
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter
    from datatrove.utils.text import split_into_words

    split_into_words("This loads spaCy.")
    reader = JsonlReader(str(FILE.parent), glob_pattern=FILE.name, add_file_path=False)
    signatures, buckets, removed, kept = (
        str(OUTPUT / name) for name in ["sig", "buckets", "removed", "kept"]
    )
    with cpu_timed():
        dedup.MinhashDedupSignature(signatures).run(reader.run())
        for band in range(BANDS):
            dedup.MinhashDedupBuckets(signatures, buckets).run(None, band, BANDS)
        dedup.MinhashDedupCluster(buckets, removed).run()
        written = JsonlWriter(kept, compression=None).run(dedup.MinhashDedupFilter(removed).run(reader.run()))
        return [int(document.id.rpartition("/")[2]) for document in written]


def with_dolma() -> list[int]:
    """It only marks repeated lines. The documents with a line that is not marked count as kept."""
    os.environ["RAYON_NUM_THREADS"] = "1"
    # The compiled module alone, since the package's other parts have many dependencies.
    package = importlib.util.find_spec("dolma")
    assert package and package.submodule_search_locations
    spec = importlib.machinery.PathFinder.find_spec("dolma", package.submodule_search_locations)
    assert spec
    engine = importlib.util.module_from_spec(spec)
    (OUTPUT / "documents").mkdir()
    (OUTPUT / "documents" / FILE.name).symlink_to(FILE)
    config = {
        "documents": [str(OUTPUT / "documents" / FILE.name)],
        "dedupe": {"name": "lines", "skip_empty": True, "paragraphs": {"attribute_name": "seen"}},
        "bloom_filter": {
            "file": str(OUTPUT / "filter"),
            "read_only": False,
            "size_in_bytes": 0,
            "estimated_doc_count": FILE.stat().st_size // 100,
            "desired_false_positive_rate": 1e-6,
        },
        "processes": 1,
        "work_dir": {"input": str(OUTPUT / "in"), "output": str(OUTPUT / "out")},
    }
    with cpu_timed():
        engine.deduper_entrypoint(json.dumps(config))
    with FILE.open("rb") as lines, (OUTPUT / "attributes" / "lines" / FILE.name).open("rb") as marks:
        return [
            number
            for number, (line, marked) in enumerate(zip(lines, marks, strict=True))
            if len(orjson.loads(marked)["attributes"].get("seen", []))
            < sum(bool(part.strip()) for part in orjson.loads(line)["text"].split("\n"))
        ]


save(
    [
        {"set": with_a_set, "rensa": with_rensa, "datatrove": with_datatrove, "dolma": with_dolma}[
            TASK["side"]
        ]()
    ]
)
