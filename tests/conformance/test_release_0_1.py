"""What release 0.1.0 stored still opens and resumes, and what it documented still gives the same."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import release_0_1
import tokenmill

PAGES = """README building calibration chat clusters comparing inspecting lightning media megatron-samples
    named-templates pretraining prompts proteins tokenizer-object tokenizers training"""

# For each difference that is allowed, a pattern of its place and the words with which the changelog names it.
VALIDATION = "`--validation-share` assigns a record by a hash of its content"
ALLOWED = {
    "built again: data/split/": VALIDATION,
    "docs/pretraining.md: (data/web/|line 25: batch|line 42: |line 53: state: data)": VALIDATION,
    "docs/pretraining.md: line 53: state: (version|bookmark|options: overflow)": "These apply to new runs",
    "docs/prompts.md: line 18: batch: labels": "`labels` of a prompt build are its classes",
}


class Release:
    def __init__(self, checkout, old, tools):
        """Its command is a script in `tools`, since the old one is not installed."""
        (tools / "tokenmill").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m tokenmill "$@"\n')
        (tools / "tokenmill").chmod(0o755)
        self.variables = {
            "PATH": os.pathsep.join([str(tools), os.path.dirname(sys.executable), os.environ["PATH"]]),
            "PYTHONPATH": str(checkout / "python"),
            "RELEASE_FOLDER": str(old),
            "SLURM_ARRAY_TASK_ID": "0",
        }

    def python(self, folder, *arguments):
        variables = {**os.environ, **self.variables, "TOKENMILL_CACHE": str(folder / "cache")}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    def __call__(self, folder, *program):
        done = self.python(folder, release_0_1.ROOT / "tests/support/release_programs.py", *program)
        assert done.returncode == 0, done.stderr[-4000:]
        return json.loads((folder / "seen.json").read_text())


@pytest.fixture(scope="module")
def checkout():
    if not release_0_1.is_in_history():
        pytest.skip(f"this clone lacks the commit {release_0_1.COMMIT}: git fetch --unshallow")
    return release_0_1.build()


@pytest.fixture(scope="module")
def old(checkout, tmp_path_factory):
    return Release(checkout, checkout, tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def new(repository, checkout, tmp_path_factory):
    return Release(repository, checkout, tmp_path_factory.mktemp("new"))


@pytest.fixture(scope="module")
def inputs(old, tmp_path_factory):
    old(folder := tmp_path_factory.mktemp("inputs"), "inputs")
    return folder


@pytest.fixture(scope="module")
def stored(old, inputs, tmp_path_factory):
    old(folder := shutil.copytree(inputs, tmp_path_factory.mktemp("stored") / "a"), "build")
    return folder


@pytest.fixture
def folder(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "a")


def differences(old, new, place):
    """Keys may be added, and nothing else may change."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key), f"{place}: {key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and old != new:
        for one, other in zip(old, new, strict=True):
            yield from differences(one, other, place)
    elif old is not None and old != new:
        yield place, f"{str(old)[:200]} became {str(new)[:200]}"


def assert_same(old, new, what):
    assert old
    found = dict(differences(old, new, what))
    allowed = [pattern for pattern in ALLOWED if pattern.startswith(what)]
    others = {place: found[place] for place in found if not any(re.match(each, place) for each in allowed)}
    assert not others, "\n".join(f"{place}: {change}" for place, change in others.items())
    assert all(any(re.match(each, place) for place in found) for each in allowed), "remove it from ALLOWED"


def test_the_changelog_names_each_difference(repository):
    changelog = (repository / "CHANGELOG.md").read_text()
    assert [words for words in ALLOWED.values() if words not in changelog] == []


def test_datasets_open_whole(old, new, folder):
    expected = old(folder, "read")
    assert len(expected) == 21
    assert_same(expected, new(folder, "read"), "opened")
    for path in expected:
        tokenmill.open(folder / path).verify()


def test_operations_take_them(old, new, folder, cli):
    expected = old(folder, "read")
    del expected["data/shards/0"], expected["data/shards/1"]
    for path in expected:
        cli("inspect", folder / path)
        cli("select", folder / path, "-o", folder / "selected" / path.replace("/", "-"))
    found = new(folder, "read")
    assert_same(
        expected, {path: found[f"selected/{path.replace('/', '-')}"] for path in expected}, "selected"
    )


def test_the_same_commands_replace_them(old, new, folder):
    expected = old(folder, "read")
    new(folder, "build")
    assert_same(expected, new(folder, "read"), "built again")


def test_loaders_resume(old, new, folder):
    old(folder, "save_loaders")
    assert_same(old(folder, "resume_loaders"), new(folder, "resume_loaders"), "loaders")


def test_megatrons_samples_resume(old, new, folder):
    assert_same(old(folder, "megatron"), new(folder, "megatron"), "megatron")


def in_turn(old, new, folder, run):
    """Each release goes on from the same files, at the same path."""
    saved = shutil.copytree(folder, folder.with_name("saved"))
    expected = run(old)
    shutil.rmtree(folder)
    saved.rename(folder)
    return expected, run(new)


def test_lightning_resumes(old, new, folder):
    old(folder, "lightning", 3)
    expected, found = in_turn(old, new, folder, lambda release: release(folder, "lightning", 16))
    assert {len(batches) for batches in expected.values()} == {13}
    assert_same(expected, found, "lightning")


@pytest.mark.parametrize(
    "example", ["pretrain_gpt.py run {steps}", "protein_mlm.py proteome.fasta.gz run esm {steps}"]
)
def test_an_example_resumes_with_the_same_losses(old, new, folder, example):
    def losses(release, steps=20):
        done = release.python(folder, *f"examples/{example}".format(steps=steps).split())
        assert done.returncode == 0, done.stderr
        return re.findall(r"step \d+ loss .+", done.stdout)

    losses(old, steps=10)
    expected, found = in_turn(old, new, folder, losses)
    assert len(expected) == 10 and found == expected


def test_the_chat_example_still_learns(new, folder):
    done = new.python(folder, "examples/fine_tune_chat.py", "run")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith("It grinds grain into flour.")


def test_these_are_all_its_pages_with_commands(old, checkout):
    code = "import doc_pages; print(*doc_pages.pages_with_commands())"
    pages = old.python(checkout / "tests/support", "-c", code).stdout
    assert re.findall(r"([\w-]+)\.md", pages) == PAGES.split()


@pytest.mark.parametrize("name", PAGES.split())
def test_a_page_gives_the_same(old, new, inputs, name, tmp_path):
    page = "README.md" if name == "README" else f"docs/{name}.md"
    folder = shutil.copytree(inputs, tmp_path / "a")
    assert_same(*in_turn(old, new, folder, lambda release: release(folder, "page", page)), page)
    shutil.rmtree(folder)
