"""The quick tests need no model hub and no shared data. Their fixtures are in tests/conftest.py."""

import os

import pytest

from building import Builder
from prompt_tokenizers import write_models

# Set before any test imports a hub client, so that a download fails here and not only on a closed network.
os.environ["HF_HUB_OFFLINE"] = "1"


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
