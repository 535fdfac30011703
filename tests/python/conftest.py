"""The quick tests need no model hub and no shared data. Their fixtures are in tests/conftest.py."""

import os
import sys

import pytest

from building import Builder
from prompt_tokenizers import write_models

# Set before any test imports a hub client, so that a download fails here and not only on a closed network.
os.environ["HF_HUB_OFFLINE"] = "1"


def pytest_runtest_setup(item):
    if sys.version_info < (3, 11) and item.get_closest_marker("pinned_transformers"):
        pytest.skip("the reference version of transformers needs Python 3.11")


@pytest.fixture
def build(tmp_path):
    """build(inputs, ...) and build.file(name, content, ...) make a dataset with the sample tokenizer."""
    return Builder(tmp_path)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """No test touches the user's own cache."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("TOKENMILL_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def prompt_models(tmp_path_factory, sample_tokenizer, sample_texts):
    """Small folders of "bert", "roberta" and "gpt2"."""
    return write_models(tmp_path_factory.mktemp("models"), sample_tokenizer, sample_texts)
