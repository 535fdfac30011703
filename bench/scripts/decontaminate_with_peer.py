"""Finds the documents in JSON Lines that overlap an evaluation set, with a peer, on one thread."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from task import TASK, cpu_timed, save

OUTPUT = Path(TASK["output"])
(FILE,) = map(Path, TASK["files"])
with open(dict(TASK["arguments"])["against"], "rb") as records:
    ITEMS = [json.loads(record)["text"] for record in records]


def ngrams(text: str) -> Iterator[str]:
    words = text.lower().split()
    return map(" ".join, zip(*(words[i:] for i in range(13)), strict=False))


def with_a_set() -> list[int]:
    import orjson

    kept = []
    with cpu_timed(), FILE.open("rb") as lines, (OUTPUT / "kept.jsonl").open("wb") as out:
        known = {ngram for item in ITEMS for ngram in ngrams(item)}
        for number, line in enumerate(lines):
            if known.isdisjoint(ngrams(orjson.loads(line)["text"])):
                kept.append(number)
                out.write(line)
    return kept


def with_decon() -> list[int]:
    """It only writes a report."""
    os.environ["RAYON_NUM_THREADS"] = "1"
    import decon

    training, evals, report = (OUTPUT / name for name in ["training", "evals", "report"])
    training.mkdir()
    (training / FILE.name).symlink_to(FILE)
    evals.mkdir()
    with (evals / "items.jsonl").open("w") as out:
        for number, item in enumerate(ITEMS):
            names = {"eval_key": "items", "split": "test", "eval_instance_index": number, "doc_id": number}
            print(json.dumps({**names, "question": item, "answer": ""}), file=out)
    folders = {"training_dir": str(training), "evals_dir": str(evals), "report_output_dir": str(report)}
    with cpu_timed():
        decon.detect(decon.Config(**folders, worker_threads=1))
    lines = (line for file in report.rglob("*.jsonl") for line in file.read_bytes().splitlines())
    found = {json.loads(line)["training_line"] for line in lines}
    return [number for number in range(FILE.read_bytes().count(b"\n")) if number not in found]


save([{"set": with_a_set, "decon": with_decon}[TASK["side"]]()])
