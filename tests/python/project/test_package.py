import pickle
import subprocess
import sys
from importlib import metadata

import pytest

import tokenmill


def test_version_is_the_installed_one():
    assert tokenmill.__version__ == metadata.version("tokenmill")


def test_import_brings_no_slow_module():
    script = "import sys, tokenmill; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pyarrow", "huggingface_hub", "jinja2", "fsspec", "torch"} & set(loaded)


@pytest.mark.skipif(sys.platform != "linux", reason="reads an ELF symbol table")
def test_extension_exports_only_its_entry_points():
    table = subprocess.check_output(["nm", "-D", "--defined-only", tokenmill._core.__file__], text=True)
    names = [line.split()[-1] for line in table.splitlines()]
    assert names == ["PyInit__core", "tokenmill_run_without_python"]


@pytest.mark.parametrize("name", ["Error", "DataError", "TokenizerError", "DatasetError"])
def test_errors_share_a_base_and_survive_pickling(name):
    error = pickle.loads(pickle.dumps(getattr(tokenmill, name)("the cause")))
    assert isinstance(error, tokenmill.Error)
    assert (type(error).__name__, str(error)) == (name, "the cause")


@pytest.mark.parametrize("order", ["tokenmill, pyarrow", "pyarrow, tokenmill"])
def test_works_beside_the_libraries_that_pyarrow_brings(
    order, sample_corpus, sample_tokenizer, sample_texts, tmp_path
):
    script = f"""
import {order}, pathlib, sys
with pyarrow.output_stream("corpus.jsonl.zst") as packed:
    packed.write(pathlib.Path(sys.argv[1]).read_bytes())
print(len(tokenmill.build(["corpus.jsonl.zst"], tokenizer=sys.argv[2], output="dataset")))
"""
    rows = subprocess.check_output(
        [sys.executable, "-c", script, sample_corpus, sample_tokenizer], cwd=tmp_path
    )
    assert int(rows) == len(sample_texts)
