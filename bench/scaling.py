"""Prints how much faster each job gets with more cores. It needs no network, no peer and no test data."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import median

import tokenmill
from forms import write_texts
from inputs import CACHE, Corpus, Failure, Model, corpus_files
from jobs import TOKENMILL, Build, Job, Script, built
from made_up_text import made_up_documents
from process import Command, run_measured

# The forms of one large compressed file that can be split, and those of which it takes many files.
ONE_FILE = ["frames.jsonl.zst", "jsonl.bgz", "parquet"]
MANY_FILES = ["jsonl.zst", "jsonl.gz"]
FILE_COUNT = 16
EOD = "<|endoftext|>"


@dataclass(frozen=True)
class Dedup(Job):
    def command(self, output: Path) -> Command:
        return [TOKENMILL, "dedup", built(self.corpus, self.model), "-o", output / "dataset"]


def cores_in_order() -> list[int]:
    """Second threads of a core come last."""

    def place_among_siblings(cpu: int) -> int:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
        return int(cpu != int(siblings.replace("-", ",").split(",")[0]))

    return sorted(sorted(os.sched_getaffinity(0)), key=place_among_siblings)


def make_inputs(size: int) -> tuple[Corpus, Corpus, Model]:
    """The corpus as one file and as many, and a tokenizer that was trained on its start. All are kept."""
    folder = CACHE / f"made-up-{size}"
    whole, parts = folder / "whole.jsonl", [folder / f"part-{i:02}.jsonl" for i in range(FILE_COUNT)]
    if not (folder / "tokenizer").exists():
        print(f"Making {size / 1e9:g} GB of text in {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        write_texts(made_up_documents(size), whole)
        with whole.open("rb") as lines:
            count = sum(1 for _ in lines)
            lines.seek(0)
            for part in parts:
                part.write_bytes(b"".join(islice(lines, count // FILE_COUNT + 1)))
        tokenmill.train_tokenizer(parts[:2], folder / "tokenizer", 32_768, special_tokens=EOD, progress=False)
        os.sync()
    model = Model("made-up", str(folder / "tokenizer"), eod=EOD)
    return Corpus("whole", (str(whole),)), Corpus("parts", tuple(map(str, parts))), model


def run_on(
    cores: list[int], job: Job, folder: Path, check: Callable[[Job, Path], None]
) -> tuple[float, float]:
    """The job's seconds, and the share of a build's work that its threads did in turns."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        output, pinned = Path(name), ["taskset", "-c", ",".join(map(str, cores))]
        times = output / "times.json"
        seconds = run_measured(
            [*pinned, "env", f"TOKENMILL_WORK_TIMES={times}", *job.command(output)]
        ).seconds
        check(job, output)
        if isinstance(job, Script):
            seconds = float((output / "seconds").read_text())
        # The turns of different files overlap.
        if not times.exists() or len(corpus_files(job.corpus)) > 1:
            return seconds, 0
        parts = json.loads(times.read_text())
        return seconds, max(parts["reading in turn"], parts["writing in turn"]) / sum(parts.values())


def main() -> None:
    cores = cores_in_order()
    usual = sorted({*(1 << i for i in range(len(cores).bit_length())), len(cores)})
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cores", type=int, nargs="+", default=usual, metavar="N", help="the counts to try [1 2 4 ... all]")
    add("--gigabytes", type=float, default=len(cores) / 4, help="the corpus's size [a quarter for each core]")
    add("--output", type=Path, default=CACHE.parent, metavar="DIR", help="/dev/shm leaves the disk out")
    add("-r", "--repeats", type=int, default=3, metavar="N", help="timed runs of each [3]")
    arguments = parser.parse_args()
    counts = sorted({1, *arguments.cores})
    if counts[0] < 1 or counts[-1] > len(cores) or arguments.repeats < 1:
        parser.error(f"--cores must be from 1 to {len(cores)}, and --repeats at least 1")

    whole, parts, model = make_inputs(int(arguments.gigabytes * 1e9))
    jobs: dict[str, Job] = {
        "build, one .jsonl": Build(whole, model),
        **{f"build, one .{form}": Build(replace(whole, form=form), model) for form in ONE_FILE},
        **{f"build, {FILE_COUNT} .{form}": Build(replace(parts, form=form), model) for form in MANY_FILES},
        "Loader, a rank on each core": Script(whole, model, "loader_epoch", "ranks", reads_dataset=True),
        "Loader, threads of one rank": Script(whole, model, "loader_epoch", "threads", reads_dataset=True),
        "dedup": Dedup(whole, model),
    }
    digests: dict[object, str] = {}

    def check(job: Job, output: Path) -> None:
        digest = job.digest(output)
        if digests.setdefault(type(job), digest) != digest:
            raise Failure(f"{job} gave other output than the jobs before it")

    print("| Job | Seconds on one core |", *(f"{count} cores |" for count in counts[1:]), "In turns |")
    print("| --- " * (len(counts) + 2) + "|")
    for name, job in jobs.items():
        corpus_files(job.corpus)
        run_on(cores, job, arguments.output, check)
        rounds = [
            [run_on(cores[:count], job, arguments.output, check) for count in counts]
            for _ in range(arguments.repeats)
        ]
        one, *more = (median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
        in_turns = median(runs[-1][1] for runs in rounds)
        cells = [name, f"{one:.2f}", *(f"{one / seconds:.2f}x" for seconds in more)]
        print("|", " | ".join([*cells, f"{in_turns:.2%}" if in_turns else ""]), "|", flush=True)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
