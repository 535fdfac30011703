"""Corpora and tokenizers, and the local files that stand for them."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import tokenmill
from forms import FORMS, read_texts, unpack, write_texts

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / "build" / "bench" / "inputs"
TOKENIZER_FILES = ["config.json", "*token*.json", "vocab.json", "merges.txt", "vocab.txt"]


class Failure(Exception):
    """Ends one case, and lets the others run."""


@dataclass(frozen=True)
class Corpus:
    name: str
    # JSON Lines with the field "text", as absolute paths or as patterns under TOKENMILL_DATA.
    # Or a function that gives the documents.
    source: tuple[str, ...] | Callable[[], Iterable[str]]
    # A key of FORMS. Without one, the files are taken as they are.
    form: str | None = None
    # Repeated text only hits the caches, so copies serve to measure memory, not speed.
    copies: int = 1

    def __str__(self) -> str:
        return self.name + (f".{self.form}" if self.form else "") + (f" x{self.copies}" * (self.copies > 1))

    def texts(self) -> Iterator[str]:
        for file in corpus_files(replace(self, form=None)):
            yield from read_texts(file)


@dataclass(frozen=True)
class Model:
    name: str
    # A path, "tokenizers/NAME" under TOKENMILL_DATA or a hub id.
    source: str
    # Whether tokenmill gets the folder's tokenizer.json, as the peers do, and not the folder.
    bare_file: bool = False
    # Whether all get the tokenizer.json that tokenmill writes for it.
    converted: bool = False
    eod: str | None = None


# A job's time on this is its start-up.
ONE_SHORT_DOCUMENT = Corpus("short", lambda: ["One short document."])


def in_data(pattern: str) -> list[Path]:
    if not os.environ.get("TOKENMILL_DATA"):
        raise Failure(f"set TOKENMILL_DATA to the folder that holds {pattern}, or pass --corpus")
    folder = Path(os.environ["TOKENMILL_DATA"]).resolve()
    if found := sorted(folder.glob(pattern)):
        return found
    raise Failure(f"nothing matches {pattern} in {folder}")


def converted(source: Path, name: str, convert: Callable[[Path, Path], None]) -> Path:
    """Made once, and again when the source changes."""
    target = CACHE.joinpath(*source.parent.parts[1:], name)
    if not target.exists() or target.stat().st_mtime < source.stat().st_ctime:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name("partial")
        convert(source, partial)
        # Writing back later would slow the first timed jobs.
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.rename(target)
    return target


@functools.cache
def corpus_files(corpus: Corpus) -> list[Path]:
    folder = CACHE / corpus.name
    folder.mkdir(parents=True, exist_ok=True)
    if corpus.copies > 1:
        files = corpus_files(replace(corpus, copies=1)) * corpus.copies
        links = [folder / f"{number}-{file.name}" for number, file in enumerate(files)]
        for link, file in zip(links, files, strict=True):
            link.unlink(missing_ok=True)
            link.symlink_to(file)
        return links
    if form := corpus.form:
        files = corpus_files(replace(corpus, form=None))
        return [converted(file, f"{file.name.split('.jsonl')[0]}.{form}", FORMS[form]) for file in files]
    if callable(corpus.source):
        write_texts(corpus.source(), folder / "made.jsonl")
        os.sync()
        return [folder / "made.jsonl"]
    return [
        file for name in corpus.source for file in ([Path(name)] if os.path.isabs(name) else in_data(name))
    ]


@functools.cache
def model_path(model: Model) -> Path:
    """A local folder or file, so that no job spends time on the network."""
    path = Path(model.source).resolve()
    if model.source.startswith("tokenizers/") and not path.exists():
        for file in in_data(f"{model.source}/*"):
            path = converted(file, file.name.removesuffix(".zst"), unpack).parent
    elif not path.exists():
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        disable_progress_bars()
        try:
            path = Path(snapshot_download(model.source, allow_patterns=TOKENIZER_FILES))
        except (OSError, ValueError) as error:
            raise Failure(f"{model.source} is no local path, and the hub did not give it: {error}") from error
    if model.converted:
        tokenmill.Tokenizer.load(path).save_pretrained(path := CACHE / model.name)
    return path / "tokenizer.json" if model.bare_file or model.converted else path
