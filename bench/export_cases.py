"""Exports, against a copy of as many bytes and against the formats' own writers."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from inputs import ROOT, Corpus, Failure
from jobs import IsolatedScript, Script
from measure import Case, Target
from process import Command, interpreter
from subjects import GPT2, SHORT_ROWS, WEB

WEB_TWICE = Corpus("web", WEB.source, "jsonl", copies=2)


@dataclass(frozen=True)
class OwnWriter(IsolatedScript):
    def command(self, output: Path) -> Command:
        python = f"CONFORMANCE_PYTHON={interpreter('conformance')}"
        if subprocess.call(["make", "-s", python, "build/trainers/installed"], cwd=ROOT):
            raise Failure("could not install requirements/trainers.txt")
        return super().command(output)


def export(corpus: Corpus, to: str, side: str = "tokenmill", layout: str | None = None) -> Script:
    options = (("to", to), *([("layout", layout)] if layout else []))
    if side == "writer":
        return OwnWriter(corpus, GPT2, "export", side, "conformance", options, reads_dataset=True)
    return Script(corpus, GPT2, "export", side, options=options, reads_dataset=True)


def against_copy(name: str, corpus: Corpus, to: str) -> Case:
    # Parquet's encoding and compression take longer than any copy.
    speed = [] if to in ("parquet", "bridge") else [Target("total", at_least=0.5)]
    return Case(name, export(corpus, to), [export(corpus, to, "copy")], speed)


def against_writer(name: str, corpus: Corpus, to: str, layout: str | None = None) -> Case:
    subject, rival = (export(corpus, to, side, layout) for side in ("tokenmill", "writer"))
    return Case(name, subject, [rival], [Target("total", at_least=10)])


EXPORT_CASES = [
    *(
        against_copy(f"export-{to}", WEB_TWICE, to)
        for to in ("datasets", "parquet", "nanogpt", "llmc", "olmo", "datatrove", "mds", "litdata", "bridge")
    ),
    *(against_copy(f"export-rows-{to}", SHORT_ROWS, to) for to in ("datasets", "olmo", "litdata")),
    against_writer("export-writer-mds-windows", WEB, "mds"),
    against_writer("export-writer-mds", WEB, "mds", "padded"),
    against_writer("export-writer-litdata", WEB, "litdata"),
]
