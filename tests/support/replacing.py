"""Ways in which one remote output replaces another, and what readers must find meanwhile."""

import contextlib
import itertools
import random
import re
import shutil
import threading
from pathlib import Path

import fsspec

import tokenmill
from building import TOKENIZER, jsonl, write
from tokenmill import _core
from tokenmill._io import uploads

# The functions that change a store.
CHANGES = ("put", "write", "copy", "remove", "begin", "send", "join", "abort")
SPLITS = ("train", "validation", "test")


class Outputs:
    """Each public method is a kind of output, of which it writes the version "old" or "new"."""

    KINDS = ("single", "validation", "splits", "select", "select_splits", "append", "shards")

    def __init__(self, folder, words=40):
        self.folder = Path(folder)
        self.tokenizers = {
            version: tokenmill.Tokenizer.load(self._prepare(version, words)) for version in ("old", "new")
        }

    def _prepare(self, version, words):
        """Both versions have files of the same sizes, so that only their content tells a mix."""
        tokenizer = self.folder / f"{version}-tokenizer"
        if tokenizer.exists():
            return tokenizer
        pick = random.Random(version)
        texts = [" ".join(pick.choices("bcdfg", k=words)) for _ in range(150)]
        write(self.folder / f"{version}.jsonl", jsonl(["", *texts]))
        for split, some in (("train", texts[9:]), ("validation" if version == "old" else "test", texts[:9])):
            write(self.folder / version / f"{split}.jsonl", jsonl(some))
        shutil.copytree(TOKENIZER, tokenizer)
        with (tokenizer / "tokenizer.json").open("a") as file:
            file.write(" " if version == "old" else "\n")
        for source, name in ((f"{version}.jsonl", "dataset"), (version, "datasets")):
            tokenmill.build(self.folder / source, tokenizer, self.folder / f"{version}-{name}")
        return tokenizer

    def _build(self, version, output, **options):
        tokenmill.build(self.folder / f"{version}.jsonl", self.tokenizers[version], output, **options)

    def single(self, version, output):
        self._build(version, output)

    def validation(self, version, output):
        self._build(version, output, validation_share=0.3)

    def splits(self, version, output):
        tokenmill.build(self.folder / version, self.tokenizers[version], output)

    def select(self, version, output):
        tokenmill.select(self.folder / f"{version}-dataset", output, shuffle=True, validation_share=0.3)

    def select_splits(self, version, output):
        tokenmill.select(self.folder / f"{version}-datasets", output, min_length=1)

    def append(self, version, output):
        tokenmill.build(self.folder / f"{version}.jsonl", self.tokenizers["old"], output, append=True)

    def shards(self, version, output):
        for index in range(2):
            self._build(version, f"{output}/{index}", shard=(index, 2))
        _core.merge_in_place(str(output))


def seen_at(output):
    """What readers find at an output and in its splits."""

    def read(location):
        try:
            dataset = tokenmill.open(location)
        except (tokenmill.DatasetError, FileNotFoundError) as error:
            if "folder of splits" in str(error):
                return str(error).partition("folder of splits")[2]
            assert "is not a dataset" in str(error) or "No such file" in str(error), error
            return None
        if "://" in location:
            dataset.verify()
        ends = (0, len(dataset) - 1)
        rows = [(dataset[row]["input_ids"].tolist(), dataset.origin(row)) for row in ends]
        return len(dataset), rows, dataset.manifest["tokenizer"]["files"]

    return [read(location) for location in (str(output), *(f"{output}/{split}" for split in SPLITS))]


def files_at(output):
    """As any client would copy them."""
    files, path = fsspec.core.url_to_fs(str(output), use_listings_cache=False)
    names = files.find(path) if files.exists(path) else []
    return {name.removeprefix(f"{path}/"): files.cat_file(name) for name in names}


def assert_same_files(output, local):
    found, expected = files_at(output), files_at(local)
    assert sorted(found) == sorted(expected)
    assert [name for name in found if found[name] != expected[name]] == []


def copy_of(output, folder):
    shutil.rmtree(folder, ignore_errors=True)
    for name, content in files_at(output).items():
        write(folder / name, content)
    return folder


@contextlib.contextmanager
def after_each_change(call):
    """Calls `call(function, arguments)` after each change to a store. Changes then come one at a time."""
    turn, inner = threading.RLock(), []
    originals = {name: getattr(uploads, name) for name in CHANGES}

    def watched(name):
        def change(*arguments):
            with turn:
                inner.append(name)
                try:
                    result = originals[name](*arguments)
                finally:
                    inner.pop()
                if not inner:
                    call(name, arguments)
                return result

        return change

    vars(uploads).update({name: watched(name) for name in CHANGES})
    try:
        yield
    finally:
        vars(uploads).update(originals)


def check_every_moment(outputs, before, after, url, folder):
    """Replaces one kind of output, or none, by another, and reads it after each step that could show."""
    local = folder / "local"
    for output in (local, url) if before else ():
        getattr(outputs, before)("old", output)
    old = seen_at(local)
    getattr(outputs, after)("new", local)
    seen = []

    def look(change, arguments):
        if change in ("begin", "send", "copy") or re.search("tokenmill-(pieces|whole)", str(arguments)):
            return
        seen.append(seen_at(url))
        if change == "write":
            assert seen_at(copy_of(url, folder / "copy")) == seen[-1]

    with after_each_change(look):
        getattr(outputs, after)("new", url)
    assert [state for state, _ in itertools.groupby(seen)] == [old, seen_at(local)]
    assert_same_files(url, local)


def bytes_below(folder):
    sizes = []
    for path in Path(folder).rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            sizes.append(path.stat().st_size if path.is_file() else 0)
    return sum(sizes)
