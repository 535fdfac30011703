"""Runs other tests again, with the lowest release that pyproject.toml allows of each dependency."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from installing import conda_environment

ROOT = Path(__file__).parents[2]
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

# There are two environments, since transformers needs a recent hub client.
LEFT_OUT = {
    "inputs": {"lightning", "torch", "transformers"},
    "training": {"gcsfs", "huggingface-hub", "ray", "s3fs"},
}

# A core test file runs again if it names a dependency, or the mock servers that the clients talk to.
USES_A_DEPENDENCY = re.compile(
    r"aiohttp|fsspec|huggingface_hub|jinja2|numpy|pyarrow|PIL|web_servers|README\.md"
)
# Also through a helper, or for safetensors, which comes with it.
USES_TRANSFORMERS = re.compile(
    r"(from|import) (transformers|safetensors|compare_calls|prompt_reference)|prompt_models"
)

# Tests whose own means are missing beside the floors.
CANNOT_RUN = [
    # tokenmill is on the path there, not installed.
    "python/project/test_package.py::test_version_is_the_installed_one",
    # pyarrow has no JSON type yet and writes no string_view to Parquet, and Pillow has no AVIF.
    "python/encoders/test_chat_fields.py::test_values_of_arrows_json_type_are_read_as_what_they_spell",
    "python/records/test_readers.py::test_parquet_and_arrow_files_are_known_by_content[text_type3-<lambda>]",
    "python/encoders/test_media.py::test_an_image_is_turned_once[avif]",
    # transformers' models and collators need a newer torch.
    "conformance/test_lightning.py::test_a_collator_gets_the_rows_that_a_data_loader_would_give_it",
    "conformance/test_training.py::test_a_batchs_loss_is_that_of_its_rows_alone",
    "conformance/test_training.py::test_a_dataset_trains_under_the_trainer",
    "conformance/test_training.py::test_the_example_learns_and_resumes_on_other_ranks",
]


def by_name(lines):
    parsed = [Requirement(line) for line in lines if line.strip() and not line.startswith("#")]
    return {
        canonicalize_name(each.name): each for each in parsed if not each.marker or each.marker.evaluate()
    }


DECLARED = by_name(sum(PROJECT["optional-dependencies"].values(), PROJECT["dependencies"]))
# Its extra allows one minor version, whose first release is the one in requirements/conformance.txt.
del DECLARED["trl"]


def core_files(environment):
    for file in sorted((ROOT / "tests/python").rglob("test_*.py")):
        text = file.read_text()
        if USES_A_DEPENDENCY.search(text) and bool(USES_TRANSFORMERS.search(text)) == (
            environment == "training"
        ):
            yield str(file.relative_to(ROOT / "tests"))


@functools.cache
def floor_of(name):
    """The lowest release that is allowed, is not yanked and has a wheel for this Python."""
    allowed = DECLARED[name].specifier
    assert any(each.operator == ">=" for each in allowed), f"pyproject.toml gives {name} no floor"
    # The pinned pip, since older ones list source releases too.
    ask = [ROOT / ".venv/bin/python", "-m", "pip", "index", "versions", "--json", "--only-binary=:all:", name]
    return min(allowed.filter(map(Version, json.loads(subprocess.check_output(ask))["versions"])))


def create(folder, torch):
    if not torch:
        subprocess.run([ROOT / "scripts/make_venv.sh", sys.executable, folder], check=True)
        return
    # PyPI's old torch comes with gigabytes of CUDA.
    conda_environment(folder, f"python={PYTHON}", "pip", f"pytorch={torch}=cpu_generic*")


def install(environment):
    """Made anew whenever a pin changes."""
    floors = {name: floor_of(name) for name in DECLARED if name not in LEFT_OUT[environment]}
    texts = [(ROOT / f"requirements/{name}.txt").read_text() for name in ("test", "floors")]
    references = by_name("\n".join(texts).splitlines())
    pins = [str(pin) for name, pin in references.items() if name not in {*DECLARED, *LEFT_OUT[environment]}]
    # conda-forge's torch calls itself a post-release.
    pins += [f"{name}=={floor}{'.*' if name == 'torch' else ''}" for name, floor in floors.items()]

    folder = ROOT / f"build/floors/{environment}-{PYTHON}"
    stamp, wanted = folder / "installed", "\n".join(sorted(pins))
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        create(folder, floors.get("torch"))
        pip = [folder / "bin/python", "-m", "pip"]
        subprocess.run([*pip, "install", "--quiet", "--only-binary=:all:", *pins], check=True)
        stamp.write_text(wanted)
    return folder


@pytest.fixture(scope="module")
def inputs():
    return install("inputs")


@pytest.fixture(scope="module")
def training():
    return install("training")


def variables_of(folder):
    """The tests start the command of .venv, where this path puts the floors before its own packages."""
    return {**os.environ, "PYTHONPATH": f"{ROOT}/python:{folder}/lib/python{PYTHON}/site-packages"}


def run_tests(folder, files, *wrapper):
    command = [*wrapper, folder / "bin/python", "-m", "pytest", "-q", *(f"tests/{file}" for file in files)]
    command += [f"--deselect=tests/{test}" for test in CANNOT_RUN]
    subprocess.run(command, env=variables_of(folder), cwd=ROOT, check=True, timeout=3600)


@pytest.mark.parametrize("name", DECLARED)
def test_the_floor_is_what_is_installed(name, request):
    folders = [request.getfixturevalue(each) for each, left_out in LEFT_OUT.items() if name not in left_out]
    assert folders, f"no environment has {name}"
    code = f"import importlib.metadata; print(importlib.metadata.version({name!r}))"
    for folder in folders:
        for python in (folder / "bin/python", ROOT / ".venv/bin/python"):
            found = subprocess.check_output([python, "-c", code], env=variables_of(folder), text=True)
            assert Version(found).release == floor_of(name).release, python


@pytest.mark.parametrize(
    ("environment", "file"),
    [("inputs", None), ("training", None), ("training", "lightning"), ("training", "training")],
    ids=["inputs", "transformers", "lightning", "training"],
)
def test_at_the_floors(environment, file, request):
    files = [f"conformance/test_{file}.py"] if file else core_files(environment)
    # The clients of S3 and GCS would ask cloud metadata addresses.
    run_tests(request.getfixturevalue(environment), files, ROOT / "scripts/only_loopback.sh")


@pytest.mark.parametrize("cases", ["stores", "uploads", "ray"])
def test_clusters_at_the_floors(cases, inputs):
    """That test leaves the network itself, once it has installed SeaweedFS."""
    run_tests(inputs, [f"conformance/test_clusters.py::test_isolated[{cases}]"])
