"""The kinds of job. Each is one process, which writes into an empty folder."""

import functools
import hashlib
import json
import os
import sys
import tempfile
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import tokenmill
from forms import read_texts
from inputs import CACHE, ONE_SHORT_DOCUMENT, ROOT, Corpus, Failure, Model, corpus_files, model_path
from process import Command, Environment, interpreter, run_measured

SCRIPTS = ROOT / "bench" / "scripts"
PEERS = sorted(script.stem.removeprefix("build_with_") for script in SCRIPTS.glob("build_with_*.py"))
TOKENMILL = Path(os.environ.get("TOKENMILL_COMMAND", Path(sys.executable).with_name("tokenmill")))


@dataclass(frozen=True)
class Job(ABC):
    corpus: Corpus
    model: Model

    @abstractmethod
    def command(self, output: Path) -> Command: ...

    def product(self) -> Hashable:
        """In a case, jobs with the same product must have the same digest."""
        return "dataset", self.corpus.source, self.corpus.copies, self.model

    def digest(self, output: Path) -> str:
        return digest_of([output / "dataset" / "input_ids.idx", output / "dataset" / "input_ids.bin"])


@dataclass(frozen=True)
class Build(Job):
    options: tuple[str, ...] = ()
    # Whether the cache is empty, and so lacks the compiled tokenizer.
    is_first_run: bool = False

    def __str__(self) -> str:
        return " ".join(["tokenmill build", str(self.corpus), *self.options])

    def command(self, output: Path) -> Command:
        options = [*self.options, *(["--eod", self.model.eod] if self.model.eod else [])]
        files, model = corpus_files(self.corpus), model_path(self.model)
        cache = ["env", f"TOKENMILL_CACHE={output}/cache"] if self.is_first_run else []
        return [*cache, TOKENMILL, "build", *files, "-t", model, "-o", output / "dataset", *options]


@dataclass(frozen=True)
class UnpackThenBuild(Build):
    """Bare decompression on all cores, whose text is thrown away, and then a build of the plain files."""

    def __str__(self) -> str:
        return f"decompress {self.corpus}, then build it plain"

    def command(self, output: Path) -> Command:
        build = Build(replace(self.corpus, form="jsonl"), self.model).command(output)
        task = task_of(self, output, then=build)
        return [interpreter("peers"), SCRIPTS / "unpack_then_run.py", task]


@dataclass(frozen=True)
class PeerBuild(Job):
    # The NAME of scripts/build_with_NAME.py.
    peer: str

    def __str__(self) -> str:
        return f"{self.peer} {self.corpus}"

    def command(self, output: Path) -> Command:
        (output / "dataset").mkdir()
        task = task_of(self, output / "dataset", **frame(self.model))
        return [interpreter("peers"), SCRIPTS / f"build_with_{self.peer}.py", task]


@dataclass(frozen=True)
class Decode(Job):
    def __str__(self) -> str:
        return f"tokenmill decode {self.corpus}"

    def command(self, output: Path) -> Command:
        return [TOKENMILL, "decode", built(self.corpus, self.model), "-o", output / "back.jsonl"]

    def product(self) -> Hashable:
        return "texts", self.corpus.source, self.corpus.copies, self.model

    def digest(self, output: Path) -> str:
        # Up to NFC, which some tokenizers apply, and without empty documents, which a build drops.
        nfc = functools.partial(unicodedata.normalize, "NFC")
        given, back = filter(None, self.corpus.texts()), read_texts(output / "back.jsonl")
        for row, (one, other) in enumerate(zip_longest(given, back, fillvalue="")):
            if nfc(one) != nfc(other):
                raise Failure(f"{self} did not give document {row} back")
        return digest_of([output / "back.jsonl"])


@dataclass(frozen=True)
class PeerDecode(Decode):
    peer: str

    def __str__(self) -> str:
        return f"{self.peer} decode {self.corpus}"

    def command(self, output: Path) -> Command:
        dataset = built(self.corpus, self.model)
        task = task_of(self, output, side=self.peer, dataset=dataset, **frame(self.model))
        return [interpreter("peers"), SCRIPTS / "decode_with_peer.py", task]

    def digest(self, output: Path) -> str:
        return digest_of([output / "back.jsonl"])


@dataclass(frozen=True)
class IoBaseline(Job):
    """Moves the bytes of a build or of its decoding, and does nothing with them."""

    decodes: bool = False

    def __str__(self) -> str:
        return "read, decompress and write"

    def command(self, output: Path) -> Command:
        ends = [corpus_files(self.corpus), list(built(self.corpus, self.model).glob("input_ids.*"))]
        read, written = ends[:: -1 if self.decodes else 1]
        size = sum(file.stat().st_size for file in written)
        task = task_of(self, output, read=read, written=size, syncs=not self.decodes)
        return [interpreter("peers"), SCRIPTS / "io_baseline.py", task]


@dataclass(frozen=True)
class Inspect(Job):
    def __str__(self) -> str:
        return f"tokenmill inspect {self.corpus}"

    def command(self, output: Path) -> Command:
        return [TOKENMILL, "inspect", built(self.corpus, self.model), "--html", output / "page.html"]

    def digest(self, output: Path) -> str:
        """That of the dataset, if the page gives its count of tokens."""
        folder = built(self.corpus, self.model)
        if f"<dd>{tokenmill.open(folder).tokens:,}," not in (output / "page.html").read_text("utf-8"):
            raise Failure(f"{self} did not count every token")
        return super().digest(folder.parent)


@dataclass(frozen=True)
class Shuffle(Job):
    def __str__(self) -> str:
        return f"tokenmill select --shuffle {self.corpus}"

    def command(self, output: Path) -> Command:
        return [TOKENMILL, "select", built(self.corpus, self.model), "--shuffle", "-o", output / "shuffled"]

    def digest(self, output: Path) -> str:
        """That of the dataset, if the result has its rows in another order."""
        folder = built(self.corpus, self.model)
        given, shuffled = (
            [hash(ids.tobytes()) for ids in tokenmill.open(path)["input_ids"]]
            for path in (folder, output / "shuffled")
        )
        if given == shuffled or sorted(given) != sorted(shuffled):
            raise Failure(f"{self} did not give the same rows in another order")
        return super().digest(folder.parent)


@dataclass(frozen=True)
class Script(Job):
    """Runs scripts/NAME.py, which times its own work and saves its results: see scripts/task.py."""

    name: str
    # Whose way of doing the work the script takes.
    side: str = "tokenmill"
    environment: Environment = "own"
    # More entries for the script's task.
    options: tuple[tuple[str, Any], ...] = ()
    # Whether the task's "dataset" names what tokenmill builds from the corpus.
    reads_dataset: bool = False

    def __str__(self) -> str:
        return " ".join([self.side, self.name, str(self.corpus), *(f"{k}={v}" for k, v in self.options)])

    def command(self, output: Path) -> Command:
        dataset = built(self.corpus, self.model) if self.reads_dataset else None
        task = task_of(self, output, side=self.side, dataset=dataset, **dict(self.options))
        return [interpreter(self.environment), SCRIPTS / f"{self.name}.py", task]

    def product(self) -> Hashable:
        return self.name, self.corpus.source, self.corpus.copies, self.model

    def digest(self, output: Path) -> str:
        if not (output / "results").stat().st_size:
            raise Failure(f"{self} saved nothing to compare")
        return digest_of([output / "results"])


@dataclass(frozen=True)
class IsolatedScript(Script):
    """With no network but loopback."""

    def command(self, output: Path) -> Command:
        return [ROOT / "scripts" / "only_loopback.sh", *super().command(output)]


def digest_of(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as content:
            while block := content.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def task_of(job: Job, output: Path, **more: Any) -> str:
    model = model_path(job.model)
    tokenizer_file = model / "tokenizer.json" if model.is_dir() else model
    task = {"files": corpus_files(job.corpus), "model": model, "tokenizer_file": tokenizer_file}
    return json.dumps({**task, "output": output, **more}, default=str)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    # Not in the system's temporary folder, which is often memory.
    CACHE.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=CACHE.parent)


@functools.cache
def kept_until_exit(build: Build) -> tempfile.TemporaryDirectory[str]:
    folder = scratch_folder()
    run_measured(build.command(Path(folder.name)))
    return folder


def built(corpus: Corpus, model: Model) -> Path:
    return Path(kept_until_exit(Build(replace(corpus, form=None), model)).name) / "dataset"


@functools.cache
def frame(model: Model) -> dict[str, Any]:
    """The type of the ids, and the special ids around each document. The peers are told these."""
    (text,) = ONE_SHORT_DOCUMENT.texts()
    row = tokenmill.open(built(ONE_SHORT_DOCUMENT, model))[0]["input_ids"]
    ids = row.tolist()
    inner = tokenmill.Tokenizer.load(str(model_path(model))).encode(text, add_special_tokens=False)
    start = ids.index(inner[0])
    return {"dtype": row.dtype.name, "before": ids[:start], "after": ids[start + len(inner) :]}
