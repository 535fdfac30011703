"""Training a byte-level BPE, against the peers' trainers. All must learn the same merges, in order."""

import json
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from forms import read_texts
from inputs import ONE_SHORT_DOCUMENT, converted, corpus_files
from jobs import SCRIPTS, TOKENMILL, Job, digest_of
from measure import Case, Target
from process import Command, interpreter
from subjects import GPT2, WEB

BYTES = 256


def to_lines(source: Path, target: Path) -> None:
    """gigabpe keeps each line's ending and tokenmill does not. With no space before it, it is in no pair."""
    lines = (line.rstrip() for text in read_texts(source) for line in text.splitlines())
    target.write_text("".join(f"{line}\n" for line in lines if line), "utf-8")


@dataclass(frozen=True)
class Train(Job):
    """The model is not used."""

    size: int
    # Whether the corpus is given as plain text, with a document on each line.
    as_lines: bool = False

    def __str__(self) -> str:
        return f"tokenmill train-tokenizer {self.corpus}" + " as lines" * self.as_lines

    def files(self) -> list[Path]:
        files = corpus_files(self.corpus)
        return [converted(file, f"{file.stem}.txt", to_lines) for file in files] if self.as_lines else files

    def entries(self) -> int:
        """The text that start-up is timed on has few pairs."""
        return BYTES + 1 if self.corpus.name == ONE_SHORT_DOCUMENT.name else self.size

    def command(self, output: Path) -> Command:
        options = ["--vocab-size", str(self.entries()), *["--input-format", "lines"] * self.as_lines]
        return [TOKENMILL, "train-tokenizer", *self.files(), "-o", output / "model", *options]

    def product(self) -> Hashable:
        return "merges", self.corpus.source, self.size, self.as_lines

    def merges(self, output: Path) -> list[list[str]]:
        model = json.loads((output / "model" / "tokenizer.json").read_bytes())["model"]
        return list(model["merges"])

    def digest(self, output: Path) -> str:
        # gigabpe has only the bytes that it has seen, and so learns some more merges.
        (output / "compared").write_text(json.dumps(self.merges(output)[: self.size - BYTES]))
        return digest_of([output / "compared"])


@dataclass(frozen=True)
class PeerTrain(Train):
    peer: str = "tokenizers"

    def __str__(self) -> str:
        return f"{self.peer} {self.corpus}" + " as lines" * self.as_lines

    def command(self, output: Path) -> Command:
        # The peers' tokenizers 1.0 has no trainer.
        python = interpreter("conformance" if self.peer == "tokenizers" else "peers")
        script = SCRIPTS / "train_with_peer.py"
        return [python, script, self.peer, str(self.entries()), output / "merges.json", *self.files()]

    def merges(self, output: Path) -> list[list[str]]:
        return list(json.loads((output / "merges.json").read_bytes()))


def training(size: int, peer: str, at_least: float) -> Case:
    as_lines = peer == "gigabpe"
    return Case(
        f"train-{size}-{peer}",
        Train(WEB, GPT2, size, as_lines),
        [PeerTrain(WEB, GPT2, size, as_lines, peer)],
        [Target("total", at_least=at_least), Target("peak MiB", at_most=200)],
    )


TRAINING_CASES = [
    training(size, peer, at_least)
    for size in (32768, 65536)
    for peer, at_least in [("tokenizers", 15), ("gigatoken", 2.5), ("gigabpe", 1.5)]
]
