"""tokenmill.ray on a real cluster of two nodes, each with one CPU."""

import json
import os
import pty
import random
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tokenmill
from building import TOKENIZER, column_files, dropped_of, jsonl, many_texts, write

NODE = {"num_cpus": 1, "object_store_memory": 100 << 20}
# A media hook that holds its worker up until the file "gate" exists.
HOLD = """
import os, pathlib, time

def hook(_):
    folder = pathlib.Path(__file__).parent
    (folder / f"held-{os.getpid()}").touch()
    while not (folder / "gate").exists():
        time.sleep(0.01)
    return [1]
"""


@pytest.fixture(scope="module", autouse=True)
def cluster(environment):
    import ray
    from ray.cluster_utils import Cluster

    nodes = Cluster()
    try:
        nodes.add_node(**NODE, include_dashboard=False)
        # Before the second node, which a test kills: Ray 2.9 may attach the driver to any node of its host.
        ray.init(address=nodes.address)
        nodes.add_node(**NODE)
        yield nodes
    finally:
        ray.shutdown()
        nodes.shutdown()


@pytest.fixture(scope="module")
def whole(corpus, tmp_path_factory):
    return tokenmill.build(corpus, TOKENIZER, tmp_path_factory.mktemp("whole") / "dataset")


def check_same(dataset, whole, tmp_path):
    merged = tokenmill.merge(dataset.path, tmp_path / "copy")
    assert column_files(merged.path) == column_files(whole.path)
    assert dataset.manifest["records"] == whole.manifest["records"]
    assert dropped_of(dataset) == dropped_of(whole)


def busy_workers(output):
    """The processes that hold the lock of a shard that has a checkpoint."""
    locks = {
        line.split()[5].split(":")[-1]: int(line.split()[4])
        for line in Path("/proc/locks").read_text().splitlines()
        if "->" not in line
    }
    for checkpoint in output.glob(".shard-*-new/checkpoint.json"):
        try:
            yield locks[str(os.stat(str(checkpoint.parent).replace("-new", "-lock")).st_ino)]
        except (FileNotFoundError, KeyError):
            continue


def parent_of(pid):
    return int(re.search(r"PPid:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_parts_and_a_rerun_of_only_what_is_unfinished(corpus, whole, tmp_path):
    output = tmp_path / "out"
    check_same(tokenmill.ray.build(corpus, TOKENIZER, output, shards=4), whole, tmp_path)
    manifests = sorted(output.glob("shard-*/manifest.json"))
    before = [path.stat().st_mtime_ns for path in manifests]
    shutil.rmtree(manifests[2].parent)
    check_same(tokenmill.ray.build(corpus, TOKENIZER, output), whole, tmp_path)
    assert [path.stat().st_mtime_ns == then for path, then in zip(manifests, before, strict=True)] == [
        True,
        True,
        False,
        True,
    ]
    with pytest.raises(tokenmill.DatasetError, match="none of this build's 3 shards"):
        tokenmill.ray.build(corpus, TOKENIZER, output, shards=3)


def test_merged_it_is_one_build(corpus, whole, tmp_path):
    merged = tokenmill.ray.build(corpus, TOKENIZER, tmp_path / "out", merge=True)
    assert column_files(merged.path) == column_files(whole.path)
    assert os.listdir(tmp_path) == ["out"]
    before = (merged.path / "manifest.json").stat().st_mtime_ns
    tokenmill.ray.build(corpus, TOKENIZER, tmp_path / "out", merge=True)
    assert (merged.path / "manifest.json").stat().st_mtime_ns == before


def test_a_bad_record_reaches_the_caller_with_its_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.jsonl", jsonl(many_texts(500)) + b"{}\n")
    with pytest.raises(tokenmill.DataError) as raised:
        tokenmill.ray.build("a.jsonl", TOKENIZER, "out")
    assert (raised.value.file, raised.value.line) == ("a.jsonl", 501)
    assert not (tmp_path / "out/manifest.json").exists()


def test_records_in_memory_and_a_changed_tokenizer(build, tmp_path):
    records = [{"text": f"{text}<new>", "label": 1} for text in many_texts(99)]
    build.tokenizer.add_tokens(["<new>"])
    dataset = tokenmill.ray.build(records, build.tokenizer, tmp_path / "out", kind="prompt")
    check_same(dataset, build(records, kind="prompt"), tmp_path)


def test_one_bar_for_all_shards(corpus, tmp_path, capfd, monkeypatch):
    import ray

    def slow_wait(*arguments, wait=ray.wait, **options):
        """The bar skips an update within 0.1 s of the last, as when shards end together."""
        time.sleep(0.11)
        return wait(*arguments, **options)

    def read_to_the_mark(text=b""):
        """One read gives 4 kB at most, which a slow build exceeds."""
        while b"\0" not in text:
            text += os.read(reader, 4096)
        return text.decode()

    monkeypatch.setattr(ray, "wait", slow_wait)
    reader, terminal = pty.openpty()
    with capfd.disabled(), ThreadPoolExecutor(1) as pool:
        screen = pool.submit(read_to_the_mark)
        saved = os.dup(2)
        os.dup2(terminal, 2)
        try:
            dataset = tokenmill.ray.build(corpus, TOKENIZER, tmp_path / "out", shards=6)
        finally:
            os.dup2(saved, 2)
            os.write(terminal, b"\0")
    shown = re.findall(r"(\d+)%  ([\d,]+) tokens", screen.result())
    shares = [int(share) for share, _ in shown]
    assert len(set(shares)) > 1
    assert shares == sorted(shares)
    assert shown[-1] == ("100", f"{dataset.tokens:,}")


def test_from_s3_to_s3(s3, whole, tmp_path):
    dataset = tokenmill.ray.build("s3://bucket/corpus", TOKENIZER, "s3://bucket/ray", shards=3)
    assert dataset.manifest["records"]["tokens"] == whole.tokens
    assert not list(Path(os.environ["TOKENMILL_CACHE"]).rglob("*.bin"))
    merged = tokenmill.merge(dataset.path, tmp_path / "copy")
    assert column_files(merged.path) == column_files(whole.path)


@pytest.mark.parametrize("lost", ["worker", "node"])
def test_a_kill_in_the_middle_of_a_shard(cluster, build, tmp_path, lost):
    chats = [{"query": text, "response": "a"} for text in many_texts(10_000)]
    # Near the end of each shard, and so after a checkpoint.
    chats[-500]["image"] = str(write(tmp_path / "a.png", ""))
    source = write(tmp_path / "in.jsonl", "".join(json.dumps(chat) + "\n" for chat in chats) * 4)
    output, gate = tmp_path / "out", tmp_path / "gate"
    hook = f"{write(tmp_path / 'hold.py', HOLD)}:hook"

    def held_workers():
        return [pid for pid in busy_workers(output) if (tmp_path / f"held-{pid}").exists()]

    options = {"kind": "chat", "chat_template": "minicpmv2_6", "media_dir": tmp_path, "media_hook": hook}
    options["end_of_turn"] = build.tokenizer.eos_token
    (node,) = cluster.worker_nodes
    raylet = node.all_processes["raylet"][0].process.pid
    with ThreadPoolExecutor(1) as driver:
        building = driver.submit(tokenmill.ray.build, source, TOKENIZER, output, shards=4, **options)
        try:
            deadline = time.monotonic() + 300
            while not (workers := [pid for pid in held_workers() if parent_of(pid) == raylet]):
                assert not building.done(), building.result()
                assert time.monotonic() < deadline
                time.sleep(0.01)
            # Stopped, it cannot notice that its node is gone and leave in good order.
            os.kill(workers[0], signal.SIGSTOP)
            if lost == "node":
                os.kill(raylet, signal.SIGKILL)
            os.kill(workers[0], signal.SIGKILL)
        finally:
            gate.touch()
        check_same(building.result(), build(source, **options), tmp_path)


@pytest.mark.parametrize("place", ["folder", "s3"])
@pytest.mark.parametrize("operation", ["dedup", "decontaminate", "filter"])
def test_curation_gives_the_result_of_one_machine(request, sample_texts, tmp_path, operation, place):
    draw = random.Random(0)
    texts = ["\n".join(draw.choices(sample_texts[:12], k=draw.randint(1, 6))) for _ in range(2000)]
    built = tokenmill.build(iter(texts), TOKENIZER, tmp_path / "in")
    options = (
        {"against": write(tmp_path / "items.txt", sample_texts[0])} if operation == "decontaminate" else {}
    )
    whole = getattr(tokenmill, operation)(built, tmp_path / "whole", **options)
    assert 0 < len(whole) < len(built)
    source, output = built, tmp_path / "out"
    if place == "s3":
        request.getfixturevalue("s3")
        source, output = f"s3://bucket/{operation}-in", f"s3://bucket/{operation}-out"
        tokenmill.merge(built, source)
    dataset = getattr(tokenmill.ray, operation)(source, output, shards=3, **options)
    merged = tokenmill.merge(dataset.path, tmp_path / "copy")
    assert column_files(merged.path) == column_files(whole.path)
    assert dropped_of(merged) == dropped_of(whole)
    assert dataset.manifest["records"] == whole.manifest["records"]
