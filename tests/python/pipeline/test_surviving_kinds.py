"""Restarts, checksums and the memory bound hold for every encoder."""

import json
import resource
import signal
import subprocess
import sys

import pytest

import tokenmill
from building import column_files, many_texts, stop_after_a_checkpoint
from kinds import KINDS, flags_of, write_records

pytestmark = pytest.mark.parametrize("kind", KINDS)


def test_a_kill_and_then_a_full_disk_change_no_byte(cli, command, tmp_path, monkeypatch, kind):
    texts = many_texts(20_000)
    # The disk fills inside the second file, which the killed build cannot read.
    first = write_records(tmp_path / "a.jsonl", kind, ["", *texts[:8_000]])
    last = write_records(tmp_path / "b.jsonl", kind, texts[8_000:])
    arguments = ["build", first, last, *flags_of(kind, tmp_path), "--bad-records", "skip", "--json", "-o"]
    whole = json.loads(cli(*arguments, tmp_path / "whole").stdout)
    most = (tmp_path / "whole/input_ids.bin").stat().st_size * 3 // 4

    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")
    arguments.append(tmp_path / "out")
    stop_after_a_checkpoint([command, *arguments, "--threads", "1"], last, signal.SIGKILL)
    full = cli(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)), status=1
    )
    assert "File too large" in full.stderr
    resumed = json.loads(cli(*arguments, "--threads", "3").stdout)
    assert resumed["resumed_bytes"] > 0
    assert resumed["records"] == whole["records"]
    assert column_files(tmp_path / "out") == column_files(tmp_path / "whole")


def test_a_flipped_byte_in_any_column_is_found_and_built_again(cli, tmp_path, kind):
    path = write_records(tmp_path / "a.jsonl", kind, many_texts(3))
    arguments = ["build", path, *flags_of(kind, tmp_path), "-o", output := tmp_path / "out", "--json"]
    cli(*arguments)
    sound = column_files(output)
    filled = {name: content for name, content in sound.items() if content}
    for name, content in filled.items():
        (output / name).write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    faults = cli("verify", output, status=1).stderr
    assert [name for name in filled if f"/{name} " not in faults] == []
    assert not json.loads(cli(*arguments).stdout)["reused"]
    assert column_files(output) == sound


@pytest.mark.unsanitized
def test_memory_bounds_the_process_whatever_the_records_sizes(command, repository, tmp_path, kind):
    # One id for each byte is the most that a text can give.
    texts = ["~" * int(300_000 * 1.3**step) for step in range(12)]
    path = write_records(tmp_path / "a.jsonl", kind, texts)
    arguments = ["build", path, *flags_of(kind, tmp_path), "-o", tmp_path / "out", "--dtype", "int32"]
    arguments += ["--memory", "80M", "--threads", "16", "--bad-records", "skip", "--max-bad-share", "1"]
    stopwatch = [sys.executable, "-S", repository / "bench/stopwatch.py"]
    _, peak_mib = subprocess.check_output([*stopwatch, command, *arguments]).split()
    assert float(peak_mib) < 80
    assert list(tokenmill.open(tmp_path / "out").manifest["records"]["dropped"]) == ["too_large"]
