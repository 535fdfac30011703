"""The cases for `decontaminate`. Their seconds are CPU seconds."""

import functools
import json
from dataclasses import dataclass, replace
from pathlib import Path

import zstandard

from curation_jobs import Curate
from inputs import Corpus, corpus_files, in_data
from measure import Case, Target
from process import Command, Environment
from subjects import GPT2, WEB

EVERY = 100


@functools.cache
def items() -> list[str]:
    """WikiText-2's test paragraphs of 20 words or more, and BoolQ's passages."""
    with zstandard.open(in_data("wikitext2/wiki.test.raw.zst")[0], "rt", encoding="utf-8") as lines:
        paragraphs = [line.strip() for line in lines if len(line.split()) >= 20]
    with in_data("glue/boolq-validation.jsonl")[0].open("rb") as records:
        return paragraphs + [json.loads(record)["passage"] for record in records]


@functools.cache
def contaminated() -> list[str]:
    """The web documents, of which every hundredth ends in an item."""
    planted = iter(items()[::5])
    texts = filter(None, WEB.texts())
    return [text if row % EVERY else f"{text}\n{next(planted)}" for row, text in enumerate(texts)]


def drops_the_planted(_: Corpus, kept: set[int]) -> str | None:
    rows = range(len(contaminated()))
    missed, others = len(kept.intersection(rows[::EVERY])), sum(row % EVERY > 0 for row in set(rows) - kept)
    if missed > 0.1 * len(rows) / EVERY or others > 0.01 * len(rows):
        return f"kept {missed} documents with an item, and dropped {others} others"
    return None


@dataclass(frozen=True)
class Decontaminate(Curate):
    def command(self, output: Path) -> Command:
        arguments = (("against", str(corpus_files(Corpus("items", items))[0])),)
        options = (("operation", "decontaminate"), ("arguments", arguments))
        return Curate.command(replace(self, options=options), output)


def against_peer(peer: str, environment: Environment, ratio: float) -> list[Case]:
    ours = Decontaminate(Corpus("contaminated", contaminated), GPT2, "curate", check=drops_the_planted)
    theirs = replace(ours, name="decontaminate_with_peer", side=peer, environment=environment)
    target = Target("total", at_least=ratio)
    return [
        Case(f"decontaminate-{peer}", replace(ours, reads_dataset=True), [theirs], [target]),
        Case(f"decontaminate-{peer}-with-build", ours, [theirs]),
    ]


DECONTAMINATE_CASES = [*against_peer("set", "curation", 15), *against_peer("decon", "decon", 30)]
