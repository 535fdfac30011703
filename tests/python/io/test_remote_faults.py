"""Slow, failing and changing servers, and the disk cache."""

import contextlib
import json
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy
import pytest

import tokenmill
from building import TOKENIZER, jsonl, write
from made_datasets import write_zero_pair
from relay import Fault
from remote_reading import assert_same_batches, files_of, plain, varied_texts
from tokenmill._io import ranges


def loaders(web, data, name="text", **options):
    return (tokenmill.Loader(f"{place}/{name}", length=512, **options) for place in (web.url, data))


@pytest.mark.parametrize("layout", ["windows", "packed"])
def test_faults_that_pass_change_no_batch(web, data, layout):
    pick, seen = random.Random(0), set()
    faults = [Fault(status=500), Fault(status=429), Fault(cut_down=100), Fault(shorten=3000), Fault(flip=7)]

    def fault(request):
        # A damaged range gets one more try.
        key = request.path, request.headers["range"].rpartition("-")[2]
        if key in seen or request.path.endswith("json"):
            return None
        seen.add(key)
        return pick.choice(faults if request.path.endswith(".bin") else faults[:-1])

    web.relay.fault = fault
    remote, local = loaders(web, data, layout=layout)
    assert_same_batches(remote, local)
    assert remote.report(tokens=False)["remote"]["repeated_requests"] > 0


def test_a_manifest_that_was_damaged_on_its_way_is_fetched_again(web, data):
    faults = [Fault(flip=40)]
    web.relay.fault = lambda _: faults.pop() if faults else None
    assert tokenmill.open(f"{web.url}/text").manifest == tokenmill.open(data / "text").manifest


def test_throttling_is_waited_out_and_other_failures_are_not(web, data):
    statuses, times = [Fault(status=503)] * 12 + [Fault(status=429, retry_after=0)], []
    web.relay.fault = lambda _: (times.append(time.monotonic()), statuses.pop(0) if statuses else None)[1]
    remote, local = loaders(web, data, threads=0)
    assert times[-1] - times[-2] >= 1
    assert_same_batches(remote, local, steps=1)
    for status in (500, 403):
        web.relay.fault = lambda _, status=status: Fault(status=status)
        with pytest.raises(tokenmill.Error, match=f"{web.url}/text/.*: HTTP status {status}"):
            for _ in remote:
                next(iter(local))
    web.relay.reset()
    assert_same_batches(remote, local)


def test_a_slow_request_is_sent_again(web, data, monkeypatch):
    monkeypatch.setattr(ranges, "_PATIENCE_SECONDS", 0.05)
    slow = [Fault(delay=3600)]
    web.relay.fault = lambda request: slow.pop() if slow and request.path.endswith(".bin") else None
    remote, local = loaders(web, data)
    assert_same_batches(remote, local, steps=3)
    assert remote.report(tokens=False)["remote"]["repeated_requests"] > 0


def test_a_server_that_stays_silent_is_an_error(web, monkeypatch):
    monkeypatch.setattr(ranges, "_SILENT_SECONDS", 0.01)
    monkeypatch.setattr(ranges, "_MOST_SILENCES", 2)
    web.relay.delay = 3600
    with pytest.raises(tokenmill.Error, match=r"manifest\.json: TimeoutError: no reply"):
        tokenmill.open(f"{web.url}/text")


@pytest.mark.parametrize("name", ["input_ids.bin", "input_ids.idx", "blocks.xxh3"])
@pytest.mark.parametrize("fault", ["is damaged", "is missing", "but the manifest says"])
def test_damage_is_named(web, name, fault):
    content = web.server.files.pop(f"data/single/{name}")
    if fault != "is missing":
        changed = content[:200] + bytes([content[200] ^ 1]) + content[201:]
        web.server.files[f"data/single/{name}"] = changed if fault == "is damaged" else content[:-1]
    dataset = tokenmill.open(f"{web.url}/single")
    for read in (dataset.verify, lambda: list(tokenmill.Loader(dataset, layout="packed"))):
        with pytest.raises(
            tokenmill.DatasetError, match=f"single/{name} .*{fault.replace('is damaged', 'match')}"
        ):
            read()


def test_batches_before_the_damage_are_served(web, data):
    content = bytearray(web.server.files["data/single/input_ids.bin"])
    content[20 * 8192 + 5] ^= 1
    web.server.files["data/single/input_ids.bin"] = bytes(content)
    remote, local = loaders(web, data, "single", shuffle=False)
    assert_same_batches(remote, local, steps=20)
    with pytest.raises(tokenmill.DatasetError, match="bytes 163,840 to 167,935"):
        next(iter(remote))


@pytest.mark.parametrize("steps", [0, 1])
@pytest.mark.parametrize("headers", [{}, {"ETag": None}])
@pytest.mark.parametrize("checksums_are_long", [False, True])
def test_a_replaced_dataset_is_an_error_and_never_a_mix(
    web, data, steps, headers, checksums_are_long, monkeypatch
):
    web.server.file_headers = headers
    if checksums_are_long:
        monkeypatch.setenv("TOKENMILL_READ_MEMORY", "1M")
        for name in ("text", "other"):
            key = f"data/{name}/manifest.json"
            web.server.files[key] = _with_long_checksums(web.server.files, name)
    remote, local = loaders(web, data, batch_size=1, threads=0)
    if steps:
        assert_same_batches(remote, local, steps)
    for name in [name for name in web.server.files if name.startswith("data/other")]:
        web.server.files[name.replace("other", "text")] = web.server.files[name]
    with pytest.raises(tokenmill.DatasetError, match="data/text has been replaced"):
        for one, other in zip(remote, local, strict=True):
            assert plain(one) == plain(other)


def _with_long_checksums(files, name):
    """Pads the first part's list of checksums, so that it is read by ranges as that of a large dataset is."""
    manifest = json.loads(files[f"data/{name}/manifest.json"])
    files[f"data/{name}/blocks.xxh3"] += bytes(1 << 16)
    manifest["parts"][0]["files"]["blocks.xxh3"]["bytes"] += 1 << 16
    del manifest["xxh128"]
    return json.dumps(manifest).encode()


def test_a_replaced_pair_is_an_error(web, tmp_path):
    write_zero_pair(tmp_path / "p", numpy.full(100, 2048))
    web.server.files |= files_of(tmp_path, "data")
    dataset = tokenmill.open(f"{web.url}/p")
    web.server.files["data/p.bin"] = b"\1" * len(web.server.files["data/p.bin"])
    with pytest.raises(tokenmill.DatasetError, match="data/p has been replaced"):
        dataset[3]


def test_an_append_does_not_disturb_a_reader_and_a_rebuilt_shard_does(web, tmp_path, cli):
    texts = varied_texts(200)
    lines = [
        write(tmp_path / f"{n}.jsonl", jsonl(own)) for n, own in enumerate((texts, texts[::-1], texts[:9]))
    ]
    for index in range(2):
        tokenmill.build(lines[0], TOKENIZER, tmp_path / f"shards/{index}", shard=(index, 2))
    cli("merge", tmp_path / "shards", "--in-place")
    tokenmill.build(lines[1], TOKENIZER, tmp_path / "shards/1", shard=(1, 2))
    tokenmill.build(lines[0], TOKENIZER, tmp_path / "grown")
    web.server.files |= files_of(tmp_path, "data")
    with pytest.raises(tokenmill.DatasetError, match="shards/1 has changed since it was merged"):
        tokenmill.open(f"{web.url}/shards")[199]

    dataset = tokenmill.open(f"{web.url}/grown")
    tokenmill.build(lines[2], TOKENIZER, tmp_path / "grown", append=True)
    web.server.files |= files_of(tmp_path, "data")
    dataset.verify()
    assert (len(dataset), dataset.decode(199)) == (200, texts[199])


def test_a_server_without_ranges(web, data):
    web.server.knows_ranges = False
    assert_same_batches(*loaders(web, data, "single", layout="packed"))


def test_the_disk_cache_is_shared_checked_and_bounded(web, data, cache, cli, monkeypatch):
    def requests_for_an_epoch(name):
        web.relay.reset()
        assert_same_batches(*loaders(web, data, name))
        return len(web.fetched(".bin"))

    monkeypatch.setenv("TOKENMILL_DISK_CACHE", "1MB")
    assert requests_for_an_epoch("text") > 0
    assert requests_for_an_epoch("text") == 0
    (file,) = cache.iterdir()
    assert file.stat().st_mode & 0o077 == 0
    content = numpy.frombuffer(file.read_bytes(), numpy.uint8).copy()
    content[:900_000:40_000] ^= 1
    file.write_bytes(content.tobytes())
    assert requests_for_an_epoch("text") > 0
    for name in ("other", "single", "text"):
        requests_for_an_epoch(name)
    assert file.stat().st_size <= 10**6 and list(cache.iterdir()) == [file]
    cli("cache", "clear")
    assert not file.exists()


@pytest.mark.parametrize("variable", ["TOKENMILL_READ_MEMORY", "TOKENMILL_DISK_CACHE"])
@pytest.mark.parametrize("value", ["much", "12"])
def test_a_wrong_size_is_refused(web, variable, value, monkeypatch):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ValueError, match=variable):
        tokenmill.open(f"{web.url}/text")


@contextlib.contextmanager
def _python(script):
    # A shell's background jobs, and so their children, ignore SIGINT.
    start = "import signal, sys, tokenmill\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", start + script], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def _fall_silent(web, is_spared):
    """The event is set once a request for ids has been left without a reply."""
    asked = threading.Event()

    def fault(request):
        if request.path.endswith("input_ids.bin") and not is_spared(request):
            asked.set()
            return Fault(delay=3600)

    web.relay.fault = fault
    return asked


@pytest.mark.parametrize("ending", ["interrupt", "kill", "exit"])
def test_a_reader_ends_cleanly_while_the_server_is_silent(web, cache, ending):
    asked = _fall_silent(web, lambda request: request.headers["range"].startswith("bytes=0-"))
    # It says that it is ready once all imports are done and the interrupt can be caught. Without padding, it
    # needs no tokenizer, which would stay in the cache.
    script = f"""
batches = iter(tokenmill.Loader("{web.url}/single", length=512, shuffle=False, drop_last=True))
next(batches)
try:
    print(flush=True)
    {"sys.stdin.read()" if ending == "exit" else "list(batches)"}
except KeyboardInterrupt:
    sys.exit(3)
"""
    with _python(script) as process:
        assert process.stdout.readline() and asked.wait(120)
        if ending != "exit":
            process.send_signal(signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
        said = process.communicate(timeout=50)[1]
    assert (process.returncode, said) == ({"interrupt": 3, "kill": -signal.SIGKILL, "exit": 0}[ending], "")
    assert not list(cache.iterdir())


def test_ctrl_c_ends_the_waits_of_an_operations_threads(web, tmp_path):
    calls = ["dedup(url, out", "filter(url, out", "select(url, out", f"build(url, {str(TOKENIZER)!r}, out"]
    script = f'url, out = "{web.url}/single", "{tmp_path}/out"\n'
    for call in calls:
        script += f"""
sys.stdin.readline()
try:
    tokenmill.{call}, threads=3, progress=False)
except KeyboardInterrupt:
    print("ended", flush=True)
"""
    with _python(script) as process:
        watchdog = threading.Timer(100, process.kill)
        watchdog.daemon = True
        watchdog.start()
        for call in calls:
            asked = _fall_silent(web, lambda _: False)
            print(file=process.stdin, flush=True)
            assert asked.wait(50), call
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == "ended\n", call
        watchdog.cancel()


def test_a_dataset_without_block_checksums_is_read_from_a_checked_copy(web, cli, tmp_path, monkeypatch):
    released = Path(__file__).parents[2] / "data/format-1/text"
    web.server.files |= files_of(released, "data/old")
    monkeypatch.setenv("TOKENMILL_DISK_CACHE", "1MB")
    name, url, expected = "data/old/input_ids.bin", f"{web.url}/old", tokenmill.open(released)
    sound = web.server.files[name]
    web.server.files[name] = damaged = bytes([sound[0] ^ 1]) + sound[1:]
    with pytest.raises(tokenmill.DatasetError, match=r"old/input_ids\.bin does not match its checksum"):
        tokenmill.open(url)
    web.server.files[name] = sound
    assert tokenmill.diff(url, expected)["equal"]
    assert (tokenmill.merge(url, tmp_path / "new").path / "blocks.xxh3").exists()

    # The copy serves from here on, but the command checks what the server has.
    web.server.files[name] = damaged
    assert plain(tokenmill.open(url)[0]) == plain(expected[0])
    assert "input_ids.bin does not match its checksum" in cli("verify", url, status=1).stderr


def test_the_disk_cache_keeps_no_bad_reply(web, data, monkeypatch):
    monkeypatch.setenv("TOKENMILL_READ_MEMORY", "1M")
    monkeypatch.setenv("TOKENMILL_DISK_CACHE", "1MB")
    web.relay.fault = lambda request: Fault(flip=7) if request.path.endswith("sources.jsonl") else None
    with pytest.raises(tokenmill.DatasetError, match=r"sources\.jsonl is damaged"):
        tokenmill.open(f"{web.url}/single").origin(0)
    web.relay.reset()
    assert tokenmill.open(f"{web.url}/single").origin(0) == tokenmill.open(data / "single").origin(0)


def test_a_trace_passes_over_only_a_missing_tokenizer(data, tmp_path):
    folder = shutil.copytree(data / "single", tmp_path / "data")
    (folder / "tokenizer/tokenizer.json").write_text("{}")
    with pytest.raises(tokenmill.DatasetError, match="checksum"):
        tokenmill.Loader(folder, length=64).trace(0)
    shutil.rmtree(folder / "tokenizer")
    assert {row["text"] for row in tokenmill.Loader(folder, length=64).trace(0)} == {None}
