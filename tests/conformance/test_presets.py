"""The tests and the main job under the sanitizers, and on Arm, where they reach the NEON kernels."""

import gzip
import os
import platform
import shutil
import subprocess

import pytest

# ThreadSanitizer before GCC 14 cannot start under the address randomization of recent kernels.
FIXED_ADDRESSES = ["setarch", "--addr-no-randomize"] if shutil.which("setarch") else []
CAN_CROSS_COMPILE = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("apt-get"),
    reason="the cross compiler comes from Debian's packages; on Arm, `make test` runs the NEON kernels",
)


@pytest.fixture(scope="module")
def run(repository):
    def run(*command, **variables):
        path = f"{repository / '.venv/bin'}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(command, cwd=repository, env={**os.environ, "PATH": path, **variables}, check=True)

    return run


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("asan", id="address-sanitizer"),
        pytest.param("tsan", id="thread-sanitizer"),
        pytest.param("aarch64", id="neon", marks=CAN_CROSS_COMPILE),
    ],
)
def preset(request, run):
    run("cmake", "--preset", request.param, "-DTOKENMILL_PYTHON=OFF")
    run("cmake", "--build", "--preset", request.param)
    return request.param


def test_cpp_tests(run, preset):
    run(*FIXED_ADDRESSES, "ctest", "--preset", preset)


def test_main_job_on_threads(run, preset, repository, cli, sample_corpus, sample_tokenizer, tmp_path):
    lines = sample_corpus.read_bytes()
    lines *= 8 * 10**6 // len(lines)
    (tmp_path / "a.jsonl").write_bytes(lines)
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(lines, 1))
    job = ["build", tmp_path / "a.jsonl", tmp_path / "b.jsonl.gz", "-t", sample_tokenizer, "--threads", "4"]
    cli(*job, "-o", tmp_path / "release")

    folder = repository / "build" / preset
    # Written by cmake/aarch64.cmake.
    emulator = []
    if preset == "aarch64":
        libraries = ":".join(map(str, (repository / "build/cross-tools").glob("**/lib/*-linux-gnu")))
        emulator = ["env", f"LD_LIBRARY_PATH={libraries}", *(folder / "emulator.txt").read_text().split(";")]
    command = [*FIXED_ADDRESSES, *emulator, folder / "bin/tokenmill"]
    run(*command, *job, "-o", tmp_path / preset)
    for name in ("input_ids.bin", "input_ids.idx"):
        assert (tmp_path / preset / name).read_bytes() == (tmp_path / "release" / name).read_bytes()
    run(*command, "decode", tmp_path / preset, "-o", tmp_path / "back.jsonl")
    assert (tmp_path / "back.jsonl").read_text(encoding="utf-8") == cli("decode", tmp_path / "release").stdout


def test_python_tests_under_the_address_sanitizer(run, repository):
    package = repository / "build/asan/package/tokenmill"
    python = repository / ".venv/bin/python"
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(repository / "python/tokenmill", package, ignore=shutil.ignore_patterns("*.so"))
    run("make", ".venv/test.installed")
    settings = [
        "-DTOKENMILL_PYTHON=ON",
        f"-DPython_EXECUTABLE={python}",
        f"-DTOKENMILL_PACKAGE_DIR={package}",
    ]
    run("cmake", "--preset", "asan", *settings)
    run("cmake", "--build", "--preset", "asan", "--target", "_core")

    # The sanitizer must load first, and find the C++ library then, to follow exceptions.
    find = [os.environ.get("CXX", "c++"), "-print-file-name=libasan.so"]
    variables = {
        "LD_PRELOAD": subprocess.check_output(find, text=True).strip() + " libstdc++.so.6",
        # Python never frees some of its own objects.
        "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=1",
        "PYTHONPATH": str(package.parent),
    }
    run(
        python,
        "-c",
        f"import tokenmill; assert tokenmill._core.__file__.startswith('{package}')",
        **variables,
    )
    # Capturing only Python's streams lets a report through when it ends the process.
    options = ["-q", "--capture=sys", "-m", "not unsanitized", "-n", os.environ.get("JOBS", "1")]
    run(python, "-m", "pytest", *options, "--maxprocesses=4", "tests/python", **variables)
