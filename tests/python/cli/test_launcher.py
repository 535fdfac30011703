"""The command starts Python only when it may need it, and does the same either way."""

import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

import tokenmill

pytestmark = pytest.mark.unsanitized

TEXTS = ["A red fox.", "It sleeps."]
LINES = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS)


@pytest.fixture
def run(command, sample_tokenizer, tmp_path):
    """Runs a line in a folder of inputs. Gives the finished process, and whether it started Python."""
    (tmp_path / "model").symlink_to(sample_tokenizer)
    (tmp_path / "a.jsonl").write_text(LINES)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(LINES.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jsonl", LINES)
    pyarrow.feather.write_feather(pa.table({"text": TEXTS}), tmp_path / "arrow.jsonl")
    table = pa.table({"text": TEXTS, "inner": [{"text": text} for text in TEXTS]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    pyarrow.parquet.write_table(table, tmp_path / "gzip.parquet", compression="gzip")
    pyarrow.parquet.write_table(pa.table({"input_ids": [[1, 2], [3]]}), tmp_path / "ids.parquet")

    def run(line, program=command, **variables):
        environment = {**os.environ, "PYTHONPATH": "", "PYTHONPROFILEIMPORTTIME": "1", **variables}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run([program, *line.split()], input=LINES, **options)
        return done, "import time:" in done.stderr

    return run


@pytest.mark.parametrize(
    ("inputs", "needs_python"),
    [
        ("a.jsonl", False),
        ("a.jsonl.gz", False),
        ("-", False),
        ("a.parquet", False),
        ("a.parquet gzip.parquet", True),
        ("a.zip", True),
        ("- arrow.jsonl", True),
    ],
)
def test_a_build_starts_python_only_for_its_readers(run, tmp_path, inputs, needs_python):
    done, started = run(f"build {inputs} -t model -o data")
    assert (done.returncode, started) == (0, needs_python), done.stderr
    done, started = run("decode data")
    assert [json.loads(line)["text"] for line in done.stdout.splitlines()] == TEXTS * len(inputs.split())
    assert not started


@pytest.mark.parametrize(
    ("line", "needs_python"),
    [
        ("--version", False),
        ("build -h", False),
        ("encode -t model", False),
        ("count a.jsonl -t model -t byte-level --json", False),
        ("count a.jsonl -t model --field absent", False),
        ("count a.parquet -t model --field inner.text", True),
        ("count ids.parquet -t model", True),
        ("count a.jsonl -t model --as chat", True),
        ("count a.jsonl -t model --input-format arrow", True),
        ("count a.jsonl -t model --unknown", True),
        ("count a.jsonl -t model -t org/absent", True),
        ("build a.jsonl -t model --output=absent://bucket/data", True),
    ],
)
def test_the_result_is_that_of_the_module(run, command, line, needs_python):
    done, started = run(line)
    expected, _ = run(f"-m tokenmill {line}", command.with_name("python"))
    messages = [
        [line for line in one.stderr.splitlines() if not line.startswith("import time:")]
        for one in (done, expected)
    ]
    assert (done.returncode, done.stdout, messages[0]) == (expected.returncode, expected.stdout, messages[1])
    assert started == needs_python


def test_a_package_on_pythons_path_wins(run, repository, tmp_path):
    (tmp_path / "other/tokenmill").mkdir(parents=True)
    (tmp_path / "other/tokenmill/__init__.py").write_text("raise SystemExit(9)")
    assert run("--version", PYTHONPATH="absent:other")[0].returncode == 9
    assert run("--version", PYTHONPATH=f"absent:{repository}/python:other")[1] is False


def test_a_link_finds_the_environment_and_a_lone_copy_says_what_it_lacks(run, command, tmp_path):
    (tmp_path / "link").symlink_to(command)
    assert run("count a.zip -t model", "./link")[0].returncode == 0
    done, _ = run("count a.zip -t model", shutil.copy(command, tmp_path / "copy"))
    assert done.returncode == 127
    assert "cannot run tokenmill-python" in done.stderr


def test_an_environment_that_has_moved_or_links_into_a_cache_finds_its_python(run, command, tmp_path):
    folder = tmp_path / "moved/bin"
    folder.mkdir(parents=True)
    (folder / "tokenmill").symlink_to(shutil.copy(command, tmp_path / "cached"))
    (folder / "python").symlink_to(sys.executable)
    (folder / "../pyvenv.cfg").write_text(f"home = {sys.base_prefix}/bin\n")
    (folder / "tokenmill-python").write_text("#!/absent/bin/python\nimport sys; print(*sys.argv[1:])")
    assert run("verify data", folder / "tokenmill")[0].stdout == "verify data\n"


def test_a_large_tokenizer_is_copied_whole_or_the_build_fails(run, command, sample_tokenizer, tmp_path):
    """From these sizes on, it is read into pages of its own and written by another thread."""
    content = (sample_tokenizer / "tokenizer.json").read_bytes()
    content += bytes(random.Random(0).choices(b" \n\t", k=4099)) * 600
    (tmp_path / "large.json").write_bytes(content)
    (tmp_path / "limited").write_text(f'ulimit -f 1024; exec "{command}" "$@"')
    done, _ = run("limited build a.jsonl -t large.json -o data", "sh")
    assert (done.returncode, "File too large" in done.stderr) == (1, True), done.stderr
    assert not list(tmp_path.glob("*data*"))
    assert run("build a.jsonl -t large.json -o data")[0].returncode == 0
    assert (tmp_path / "data/tokenizer/tokenizer.json").read_bytes() == content
    assert run("verify data")[0].returncode == 0

    tokenizer = tokenmill.Tokenizer.load(tmp_path / "large.json")
    (tmp_path / "large.json").write_bytes(b"")
    tokenmill.build([tmp_path / "a.jsonl"], tokenizer=tokenizer, output=tmp_path / "later")
    assert (tmp_path / "later/tokenizer/tokenizer.json").read_bytes() == content
