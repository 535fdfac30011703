"""`cmake --install`, as a user of the C++ library and of the native command meets it."""

import json
import os
import subprocess

import pytest
import tokenizers

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def cmake(repository):
    tools = repository / ".venv/bin"
    variables = {**os.environ, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    return lambda *arguments: subprocess.run([tools / "cmake", *arguments], env=variables, check=True)


@pytest.fixture(scope="module")
def prefix(cmake, repository, tmp_path_factory):
    """Moved after the install, so that nothing in it can depend on where it was put."""
    folder = tmp_path_factory.mktemp("package")
    cmake("--install", repository / "build/release", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_the_example_builds_against_it(
    cmake, prefix, repository, sample_corpus, sample_tokenizer, sample_texts, tmp_path
):
    cmake("-S", repository / "examples/cpp", "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    cmake("--build", tmp_path)
    command = [tmp_path / "first_row", sample_corpus, sample_tokenizer, tmp_path / "dataset"]
    rows, ids, text = subprocess.check_output(command, encoding="utf-8").split("\n", 2)

    reference = tokenizers.Tokenizer.from_file(str(sample_tokenizer / "tokenizer.json"))
    assert rows == f"{len(sample_texts)} rows"
    assert list(map(int, ids.split())) == reference.encode(sample_texts[0] + "<|endoftext|>").ids
    assert text == sample_texts[0] + "\n"


def test_the_command_runs_from_it(prefix, sample_tokenizer):
    ids = subprocess.check_output([prefix / "bin/tokenmill", "encode", "-t", sample_tokenizer, "red fox"])
    reference = tokenizers.Tokenizer.from_file(str(sample_tokenizer / "tokenizer.json"))
    assert json.loads(ids) == reference.encode("red fox").ids


def test_nothing_in_it_leads_back_to_the_checkout(prefix, repository):
    loaded = subprocess.check_output(["ldd", prefix / "bin/tokenmill"], text=True)
    settings = [file.read_text() for file in prefix.rglob("*.cmake")]
    assert settings
    assert not any(str(repository) in text for text in [loaded, *settings])
