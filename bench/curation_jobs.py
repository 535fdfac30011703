"""The corpora and the kind of job that the cases for dedup, decontaminate and filter share."""

import functools
import random
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from inputs import ROOT, Corpus, Failure
from jobs import Script
from process import Command
from subjects import WEB


@dataclass(frozen=True)
class Planted:
    """The first web documents, and then copies of a fifth of them with some of their words replaced."""

    documents: int | None = None

    @functools.cached_property
    def rows(self) -> list[tuple[str, float | None]]:
        """Each text, and for a copy the share of replaced words."""
        draw = random.Random(0)
        texts = list(islice(filter(None, WEB.texts()), self.documents))
        rows: list[tuple[str, float | None]] = [(text, None) for text in texts]
        for text in draw.sample(texts, len(texts) // 5):
            share, words = draw.choice([0, 0.01, 0.02, 0.05, 0.1]), text.split(" ")
            rows.append((" ".join(draw.choice(words) if draw.random() < share else w for w in words), share))
        return rows

    def __call__(self) -> list[str]:
        return [text for text, _ in self.rows]


PLANTED = Corpus("planted", Planted())
# datatrove would take a quarter of an hour for all of it.
FEW_PLANTED = Corpus("planted-2400", Planted(2400))


@dataclass(frozen=True)
class Curate(Script):
    """A script that reports CPU seconds, and saves the numbers of the documents that it kept.

    Tools differ in what they keep, so `check` judges each by itself, and says what is wrong.
    """

    check: Callable[[Corpus, set[int]], str | None] = lambda corpus, kept: None if kept else "kept nothing"

    def command(self, output: Path) -> Command:
        isolated: Command = [] if self.environment == "own" else [ROOT / "scripts" / "only_loopback.sh"]
        return [*isolated, *super().command(output)]

    def product(self) -> Hashable:
        return self

    def digest(self, output: Path) -> str:
        if fault := self.check(self.corpus, set(np.load(output / "results").tolist())):
            raise Failure(f"{self} {fault}")
        return ""
