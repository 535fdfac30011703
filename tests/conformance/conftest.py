"""Fixtures for the suite that needs heavy references, the model hub and the data in TOKENMILL_DATA."""

import functools
import os
import shutil
from pathlib import Path

import pyarrow
import pytest

HUB_MODELS = {
    "bert": "google-bert/bert-base-uncased",
    "bert-cased": "google-bert/bert-base-cased",
    "esm2-hub": "facebook/esm2_t6_8M_UR50D",
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "t5": "google-t5/t5-small",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
TOKENIZER_FILES = ["config.json", "*token*.json", "vocab.*", "merges.txt", "*.model", "*.jinja"]


def copy_unpacked(source, folder):
    if source.suffix != ".zst":
        return Path(shutil.copyfile(source, folder / source.name))
    with (
        pyarrow.input_stream(source, compression="zstd") as packed,
        open(folder / source.stem, "wb") as plain,
    ):
        shutil.copyfileobj(packed, plain)
    return folder / source.stem


def data_folder():
    if not os.environ.get("TOKENMILL_DATA"):
        pytest.skip("set TOKENMILL_DATA to the folder of test data")
    return Path(os.environ["TOKENMILL_DATA"]).resolve(strict=True)


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and tokenizers. Tests that use it are skipped where it is not set."""
    return data_folder()


@pytest.fixture(scope="session")
def data_file(data, tmp_path_factory):
    """data_file("web/web-00.jsonl") gives that file, unpacked if the data holds it as .zst."""

    @functools.cache
    def find(name):
        if (data / name).exists():
            return data / name
        return copy_unpacked(data / f"{name}.zst", tmp_path_factory.mktemp("data"))

    return find


@pytest.fixture(scope="session")
def hub_models():
    """Hub ids by short name."""
    return HUB_MODELS


@pytest.fixture(scope="session")
def tokenizer_folder(tmp_path_factory):
    """tokenizer_folder("qwen3") gives an unpacked folder, for a name in the data or in HUB_MODELS."""

    @functools.cache
    def find(name):
        if name in HUB_MODELS:
            from huggingface_hub import hf_hub_download, model_info

            names = [file.rfilename for file in model_info(HUB_MODELS[name]).siblings]
            wanted = [
                each for each in names if "/" not in each and any(map(Path(each).match, TOKENIZER_FILES))
            ]
            paths = [hf_hub_download(HUB_MODELS[name], each) for each in wanted]
            return Path(paths[0]).parent
        folder = tmp_path_factory.mktemp(name)
        for file in (data_folder() / "tokenizers" / name).iterdir():
            copy_unpacked(file, folder)
        return folder

    return find


@pytest.fixture(scope="session")
def transformers4_python(repository):
    """An interpreter with transformers 4.57.6, for the slow tokenizers."""
    return Path(os.environ.get("TRANSFORMERS4_PYTHON", repository / ".venv-transformers4/bin/python"))


@pytest.fixture(scope="session")
def swift_python(repository):
    """An interpreter with ms-swift 4.5.2."""
    return Path(os.environ.get("SWIFT_PYTHON", repository / ".venv-swift/bin/python"))
