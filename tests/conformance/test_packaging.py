"""Each way to get tokenmill, tried as an unprivileged user who has only a compiler and Python."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
import tomllib

from doc_pages import blocks_of
from release_0_1 import UNOPTIMIZED

VERSION = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["version"]
SYSTEM_LIBRARIES = re.compile(r"(libc|libm|libdl|librt|libpthread|libgcc_s|libstdc\+\+|ld-linux.*)\.so")
INHERITED_FROM_MAKE = ("CCACHE_", "CMAKE_CXX_", "MAKE", "MFLAGS", "PYTHON", "VIRTUAL_ENV", "XDG_")


class BareMachine:
    def __init__(self, home):
        self.home = home
        # Its builds show that all they need is found, and the wheel that optimized code works.
        self.compiler = home / "quick-c++"
        self.compiler.write_text(f'#!/bin/sh\nexec c++ "$@" {UNOPTIMIZED}\n')
        self.compiler.chmod(0o755)

    def run(self, script):
        subprocess.run(["chown", "-R", "nobody:nogroup", self.home], check=True)
        environment = {
            key: value for key, value in os.environ.items() if not key.startswith(INHERITED_FROM_MAKE)
        }
        return subprocess.check_output(
            [Path(__file__).with_name("bare_machine.sh"), "sh", "-ec", script],
            cwd=self.home,
            env={**environment, "HOME": str(self.home), "CXX": str(self.compiler)},
            text=True,
        )

    def run_main_job(self):
        """With the installed command, once the checkout is gone. Gives the texts that came back."""
        self.run("""
            cp -r checkout/examples/sample . && rm -rf checkout
            gzip < sample/corpus.jsonl > corpus.jsonl.gz
            venv/bin/tokenmill build corpus.jsonl.gz -t sample/tokenizer -o dataset
        """)
        # auditwheel and installers must leave the command a program that can do without Python.
        job = "venv/bin/tokenmill build sample/corpus.jsonl -t sample/tokenizer -o quick"
        assert "import time:" not in self.run(f"PYTHONPROFILEIMPORTTIME=1 {job} 2>&1")
        code = "import tokenmill; print(next(iter(tokenmill.Loader('dataset', 2, 8)))['input_ids'].shape)"
        assert self.run(f'venv/bin/python -c "{code}"') == "(2, 8)\n"
        assert self.run("venv/bin/tokenmill --version") == f"tokenmill {VERSION}\n"
        return texts_of(self.run("venv/bin/tokenmill decode dataset"))


def texts_of(lines):
    return [json.loads(line)["text"] for line in lines.split("\n") if line.startswith('{"text"')]


@pytest.fixture
def machine(repository):
    """Its user's home holds `checkout`, a git repository of the working tree."""
    if os.geteuid() != 0 or not shutil.which("dpkg"):
        pytest.skip("hiding packages and changing user take root, on Debian or Ubuntu")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    # Not under pytest's temporary folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as home:
        for name in subprocess.check_output(listing, cwd=repository, text=True).splitlines():
            if (repository / name).exists():
                Path(home, "checkout", name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(repository / name, Path(home, "checkout", name))
        machine = BareMachine(Path(home))
        machine.run("""
            cd checkout && git init -q && git add -A
            git -c user.name=test -c user.email=test@example.org commit -qm snapshot
        """)
        yield machine


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(["make", "-C", repository, "wheel", f"DIST={folder}"], check=True)
    (file,) = folder.glob("*.whl")
    return file


@pytest.fixture(scope="module")
def unpacked_wheel(wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(wheel.with_name("unpacked"))
    return wheel.with_name("unpacked")


def test_the_machine_is_bare(machine):
    assert machine.run("id -un") == "nobody\n"
    assert machine.run("for tool in cmake ninja pip3 ccache; do command -v $tool || true; done") == ""
    assert machine.run("python3 -c 'import ensurepip' || python3 -c 'import pip' || echo none") == "none\n"
    headers = {Path(path).name for path in machine.run("find /usr/include -name '*.h'").split()}
    assert "stdio.h" in headers
    assert not headers & {"Python.h", "bzlib.h", "igzip_lib.h", "lzma.h", "pcre2.h", "simdjson.h", "zstd.h"}


def test_make_demo(machine):
    (batch,) = (block.text for block in blocks_of("README.md") if block.language == "text")
    assert batch in machine.run("make -C checkout demo")


def test_install_from_a_git_url(machine, sample_texts):
    machine.run("""
        checkout/scripts/make_venv.sh python3 venv
        venv/bin/pip install "git+file://$HOME/checkout"
    """)
    assert machine.run_main_job() == sample_texts


def test_wheel_runs_the_main_job(machine, wheel, sample_texts):
    tag = machine.run("""python3 -c 'import sys; print("cp%d%d" % sys.version_info[:2], end="")'""")
    if tag not in wheel.name:
        pytest.skip(
            f"{wheel.name} is not for the system's Python; run `make clean` and pass PYTHON=/usr/bin/python3"
        )
    shutil.copy(wheel, machine.home)
    machine.run("checkout/scripts/make_venv.sh python3 venv && venv/bin/pip install *.whl")
    assert machine.run_main_job() == sample_texts


def test_wheel_has_the_manylinux_tag_that_auditwheel_finds(wheel, repository):
    tags = wheel.stem.rpartition("-")[2].split(".")
    assert all(tag.startswith("manylinux") for tag in tags)
    report = subprocess.check_output([repository / ".venv/bin/auditwheel", "show", wheel], text=True)
    assert re.search(r'platform\s+tag:\s+"(\w+)"', report)[1] in tags


def test_wheel_carries_what_it_links_under_names_of_its_own(unpacked_wheel):
    binaries = list(unpacked_wheel.rglob("*.so"))
    carried = {file.name for file in binaries if file.parent.name == "libs"}
    headers = subprocess.check_output(["objdump", "-p", *binaries], text=True)
    needed = {name for name in re.findall(r"NEEDED +(\S+)", headers) if not SYSTEM_LIBRARIES.match(name)}
    assert needed == carried
    assert all("-tokenmill-" in name for name in carried)
    assert re.findall(r"R(?:UN)?PATH +(\S+)", headers) == ["$ORIGIN/libs"]


def test_wheel_carries_notices_and_types(unpacked_wheel):
    notices = {
        file.parent.name for file in unpacked_wheel.glob("*.dist-info/licenses/*/*") if file.stat().st_size
    }
    assert notices >= {"cli11", "fmt", "isal", "nanobind", "robin_map", "simdjson", "xxhash", "zstd"}
    assert "class Tokenizer:" in (unpacked_wheel / "tokenmill/_core.pyi").read_text()
    assert (unpacked_wheel / "tokenmill/py.typed").exists()


@pytest.mark.parametrize("order", ["tokenmill, torch, pyarrow", "pyarrow, torch, tokenmill"])
def test_wheel_works_beside_torch_and_pyarrow(
    unpacked_wheel, order, sample_corpus, sample_tokenizer, tmp_path
):
    script = f"""
import {order}
import pathlib, pyarrow.json, sys
package, corpus, tokenizer = sys.argv[1:]
assert tokenmill.__file__.startswith(package)
with pyarrow.output_stream("corpus.jsonl.zst") as packed:
    packed.write(pathlib.Path(corpus).read_bytes())
dataset = tokenmill.build(["corpus.jsonl.zst"], tokenizer=tokenizer, output="dataset")
ids = torch.tensor(dataset[0]["input_ids"].astype("int64"))
text = tokenmill.Tokenizer.load(tokenizer).decode(ids.tolist(), skip_special_tokens=True)
assert text == pyarrow.json.read_json("corpus.jsonl.zst")["text"][0].as_py()
"""
    subprocess.run(
        [sys.executable, "-c", script, unpacked_wheel, sample_corpus, sample_tokenizer],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(unpacked_wheel)},
        check=True,
    )
