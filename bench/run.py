"""Times tokenmill and its peers side by side. docs/benchmarks.md gives the method."""

import argparse
import json
import sys
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from cases import CASES
from inputs import Corpus, Failure, Model
from jobs import PEERS, Build
from matrix import against_peers
from measure import Case, Timing, check_outputs, ratio, time_jobs


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", default=["*"], metavar="CASE", help="a name or a pattern, such as 'gpt2-*'")
    add("--list", action="store_true", help="name the cases, and run none")
    add("-r", "--repeats", type=int, default=5, metavar="N", help="timed runs of each job [5]")
    add("--json", type=Path, metavar="FILE", help="also write every timing there")
    add = parser.add_argument_group("your own corpus, instead of the cases").add_argument
    add("--corpus", nargs="+", type=Path, metavar="FILE", help='JSON Lines with the field "text"')
    add("-t", "--tokenizer", help="a hub id, a model folder or a tokenizer.json")
    add("--eod", metavar="TOKEN", help="the token that ends a document, where the tokenizer names none")
    add("--peers", nargs="*", choices=PEERS, default=["gigatoken", "tokenizers"])
    return parser


def own_case(arguments: argparse.Namespace) -> Case:
    corpus = Corpus("corpus", tuple(str(file.absolute()) for file in arguments.corpus))
    model = Model(Path(arguments.tokenizer).name, arguments.tokenizer, eod=arguments.eod)
    return against_peers("corpus", Build(corpus, model), [], arguments.peers)


def print_timings(timings: list[Timing]) -> None:
    subject = timings[0]
    width = max(len(timing.job) for timing in timings)
    print(f"  {'':{width}}  total s (min-max)          net s  peak MiB    total      net")
    for timing in timings:
        spread = f"({min(timing.runs):.3f}-{max(timing.runs):.3f})"
        row = (
            f"  {timing.job:{width}} {timing.total:8.3f} {spread:16} {timing.net:7.3f} {timing.peak_mib:9.0f}"
        )
        if timing is not subject:
            row += f" {ratio(timing.total, subject.total):7.2f}x {ratio(timing.net, subject.net):7.2f}x"
        print(row)


def verdicts(case: Case, timings: list[Timing]) -> list[str]:
    rows = []
    for target in case.targets:
        value, met = target.judge(timings[: 1 + len(case.rivals)])
        rows.append(f"| {case.name} | {target.measure} | {value:.3g} | {target} | {'yes' if met else 'NO'} |")
    return rows


def main() -> int:
    parser = argument_parser()
    arguments = parser.parse_args()
    if bool(arguments.corpus) != bool(arguments.tokenizer):
        parser.error("--corpus and --tokenizer go together")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    for pattern in arguments.cases:
        if not any(fnmatch(case.name, pattern) for case in CASES):
            parser.error(f"no case matches {pattern}; --list shows their names")
    cases = [case for case in CASES if any(fnmatch(case.name, pattern) for pattern in arguments.cases)]
    if arguments.corpus:
        cases = [own_case(arguments)]
    if arguments.list:
        print(*(case.name for case in cases), sep="\n")
        return 0

    results = {}
    table = []
    for case in cases:
        print(case.name, flush=True)
        try:
            checked, notes = check_outputs(case)
            timings = time_jobs(checked, arguments.repeats)
        except Failure as failure:
            print(f"error: {failure}", file=sys.stderr)
            continue
        print_timings(timings)
        for note in notes:
            print(f"  not timed: {note}")
        table += verdicts(checked, timings)
        results[case.name] = {"timings": [asdict(timing) for timing in timings], "not timed": notes}
        if arguments.json:  # After each case, since a whole run takes over an hour.
            arguments.json.write_text(json.dumps(results, indent=2) + "\n")
    if table:
        print(
            "\n| Case | Measure | Value | Target | Met |\n| --- | --- | --- | --- | --- |", *table, sep="\n"
        )
    return 0 if len(results) == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
