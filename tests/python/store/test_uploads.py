"""Remote outputs, on fsspec's memory:// and file://. isolated/uploads_cases.py has the same on S3."""

import io
import itertools
import json
import os
import random
import signal
import time

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokenmill
from building import column_files, jsonl, lines_of, many_texts, texts_of, write
from replacing import (
    Outputs,
    after_each_change,
    assert_same_files,
    bytes_below,
    check_every_moment,
    copy_of,
    files_at,
    seen_at,
)
from tokenmill._io import remote_file, retry, uploads
from web_servers import Files, serving

URL = "memory://all/out"


@pytest.fixture(autouse=True)
def memory(monkeypatch):
    monkeypatch.setattr(uploads, "_PIECE_BYTES", 8192)
    monkeypatch.setattr(retry, "_PAUSES", ())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    files = fsspec.filesystem("memory")
    yield files
    files.store.clear()
    files.pseudo_dirs[:] = [""]


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    made = Outputs(tmp_path_factory.mktemp("outputs"))
    # A build does not trust the time of a file that has just been written, and its sources say so.
    time.sleep(0.06)
    return made


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    texts = [text * 20 for text in many_texts(3000)]
    path = write(tmp_path_factory.mktemp("corpus") / "a.jsonl", jsonl(texts))
    time.sleep(0.06)
    return path


@pytest.mark.parametrize(
    ("before", "after"), [("splits", "splits"), ("append", "append"), ("shards", "shards")]
)
def test_readers_find_the_old_output_or_the_new_one(outputs, tmp_path, monkeypatch, before, after):
    monkeypatch.setattr(uploads, "_PIECE_BYTES", 1 << 14)
    check_every_moment(outputs, before, after, URL, tmp_path)


def is_killed_at(step, work):
    child = os.fork()
    if child == 0:
        try:
            steps = itertools.count()
            with after_each_change(lambda *_: next(steps) == step and os.kill(os.getpid(), signal.SIGKILL)):
                work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("kind", "stride"), [("single", 16), ("select", 60)])
def test_a_run_after_a_kill_leaves_only_its_own_files(outputs, tmp_path, cache, kind, stride):
    make = getattr(outputs, kind)
    for output in (tmp_path / "old", tmp_path / "new"):
        make("old", output)
    make("new", tmp_path / "new")
    states = [seen_at(tmp_path / "old"), seen_at(tmp_path / "new")]
    pick = random.Random(kind)
    step = 0
    while True:
        step += pick.randint(1, stride)
        url = f"file://{copy_of(tmp_path / 'old', tmp_path / 'store/out')}"
        if not is_killed_at(step, lambda url=url: make("new", url)):
            break
        assert seen_at(url) in states
        # The next run may be another command.
        version = "new" if kind == "append" else pick.choice(["new", "new", "old"])
        make(version, url)
        assert seen_at(url) == seen_at(tmp_path / version)
        assert_same_files(url, tmp_path / version)
        assert not list(cache.rglob("*-upload*"))


def test_the_disk_holds_a_few_pieces(build, corpus, cache, monkeypatch):
    monkeypatch.setattr(uploads, "_PIECE_BYTES", 1 << 16)
    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")
    local = build(corpus).path
    for make in (lambda: build(corpus, output=URL), lambda: tokenmill.merge(local, URL)):
        held = []
        with after_each_change(lambda *_, held=held: held.append(bytes_below(cache / "datasets"))):
            make()
        assert max(held) < 9 << 16 < (local / "input_ids.bin").stat().st_size / 5
        assert files_at(URL)["input_ids.bin"] == (local / "input_ids.bin").read_bytes()
    assert bytes_below(cache / "datasets") == 0


@pytest.mark.parametrize(("stop_at", "are_pieces_lost"), [("send", False), ("send", True), ("join", True)])
def test_a_build_goes_on_after_the_pieces_that_the_store_has(
    build, corpus, memory, monkeypatch, stop_at, are_pieces_lost
):
    monkeypatch.setattr(uploads, "_PIECE_BYTES", 1 << 16)
    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")
    build(corpus)

    def stop(name, arguments):
        if name == stop_at and (name == "join" or arguments[3] >= 30):
            raise tokenmill.Error("gone")

    with after_each_change(stop), pytest.raises(tokenmill.Error, match="gone"):
        build(corpus, output=URL)
    if are_pieces_lost:
        memory.rm(memory.glob("/all/out/.tokenmill-pieces-*/7"))
    sent = []
    with after_each_change(lambda name, arguments: name == "send" and sent.append(arguments[3])):
        build(corpus, output=URL)
    assert_same_files(URL, build.output)
    first = min(sent, default=99)
    assert first == 0 if are_pieces_lost else first > 20


def test_a_failed_build_leaves_the_output_as_it_was(build, outputs):
    outputs.single("old", URL)
    before, sent = files_at(URL), []
    with after_each_change(lambda name, _: sent.append(name)), pytest.raises(tokenmill.DataError):
        build(iter([*many_texts(9000), {"other": 1}]), output=URL)
    assert "send" in sent
    assert files_at(URL) == before


def test_a_file_that_comes_meanwhile_is_never_removed(outputs, memory):
    outputs.single("old", URL)
    with after_each_change(lambda name, _: name == "join" and memory.pipe("/all/out/tokenizer/mine", b"1")):
        outputs.single("new", URL)
    assert memory.cat("/all/out/tokenizer/mine") == b"1"


def test_what_the_first_release_left_of_an_upload_is_replaced(outputs, memory, tmp_path):
    memory.pipe({"/all/out/.tokenmill-upload": json.dumps(["id.bin"]).encode(), "/all/out/id.bin": b"1"})
    for output in (URL, tmp_path / "local"):
        outputs.single("new", output)
    assert_same_files(URL, tmp_path / "local")


@pytest.mark.parametrize("name", ["input_ids.bin", "manifest.json"])
def test_a_damaged_output_is_replaced(outputs, memory, tmp_path, name):
    outputs.single("old", URL)
    memory.pipe(f"/all/out/{name}", memory.cat(f"/all/out/{name}").replace(b"text", b"TEXT")[:20_000])
    for output in (URL, tmp_path / "local"):
        outputs.single("new", output)
    assert_same_files(URL, tmp_path / "local")


@pytest.fixture(scope="module")
def table():
    """Texts, and a Parquet file of 20 row groups that has them and as many bytes in another column."""
    pick = random.Random(0)
    texts, others = ([pick.randbytes(500).hex() for _ in range(2000)] for _ in range(2))
    out = io.BytesIO()
    columns = {"other": others, "text": texts, "meta": [{"id": number} for number in range(2000)]}
    pq.write_table(pa.table(columns), out, row_group_size=100, compression="none", write_statistics=False)
    return texts, out.getvalue()


@pytest.mark.parametrize(("count", "groups"), [(4, 6), (3, 8)])
def test_a_shard_fetches_only_its_row_groups_and_columns(build, table, tmp_path, monkeypatch, count, groups):
    monkeypatch.setattr(remote_file, "_BLOCK", 1 << 16)
    texts, content = table
    with serving(Files) as web:
        web.files = {"a.parquet": content}
        for index in range(count):
            web.requests.clear()
            web.sent_bytes.clear()
            output = tmp_path / f"shards/{index}"
            build(f"{web.url}/a.parquet", output=output, shard=(index, count), keep="meta.id")
            # A shard may share a group with each neighbour. The file's first and last 64 KiB come too.
            assert sum(web.sent_bytes) < len(content) / 40 * groups * 1.02 + (2 << 16)
    merged = tokenmill.merge(tmp_path / "shards", tmp_path / "merged")
    assert (texts_of(merged), lines_of(merged)) == (texts, list(range(1, 2001)))
    assert column_files(merged.path) == column_files(build.file("a.parquet", content, keep="meta.id").path)


def test_each_shard_tells_of_damage_in_its_own_rows(build, table, memory, monkeypatch):
    monkeypatch.setattr(remote_file, "_BLOCK", 1 << 16)
    content = table[1]
    start = pq.ParquetFile(io.BytesIO(content)).metadata.row_group(6).column(1).dictionary_page_offset
    memory.pipe("/a.parquet", content[:start] + bytes(9) + content[start + 9 :])
    options = {"bad_records": "skip", "max_bad_share": 1, "force": True}
    shards = [build("memory://a.parquet", shard=(index, 3), **options) for index in range(3)]
    assert [len(shard) for shard in shards] == [600, 0, 667]
    assert [shard.manifest["records"]["dropped"] for shard in shards] == [{"damaged_file": 1}] * 2 + [{}]


def test_the_first_of_two_machines_with_the_same_build_serves_both(outputs, tmp_path, monkeypatch):
    others = ["pending"]

    def overtake(*_):
        if others and others.pop():
            monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "another machine"))
            outputs.single("new", URL)

    monkeypatch.setattr(uploads, "begin", lambda url, begin=uploads.begin: (overtake(), begin(url))[1])
    for output in (URL, tmp_path / "local"):
        outputs.single("new", output)
    assert_same_files(URL, tmp_path / "local")


@pytest.mark.parametrize("fault", [None, "lost", "damaged"])
def test_the_rows_of_a_shuffle_wait_in_the_store(build, corpus, memory, cache, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(uploads, "_PIECE_BYTES", 1 << 15)
    # A checkpoint moves even so few rows out of memory.
    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")
    source, links = build(corpus).path, itertools.count()
    tokenmill.select(source, tmp_path / "local", shuffle=True)

    def stop(_, arguments):
        if ".tokenmill-sort-" in str(arguments) and next(links) == 3:
            raise tokenmill.Error("gone")

    with after_each_change(stop), pytest.raises(tokenmill.Error, match="gone"):
        tokenmill.select(source, URL, shuffle=True)
    [first] = memory.glob("/all/out/.tokenmill-sort-*/0/0")
    if fault == "lost":
        memory.rm(first)
    if fault == "damaged":
        memory.pipe(first, memory.cat(first)[::-1])
        with pytest.raises(tokenmill.DatasetError, match="lost or damaged"):
            tokenmill.select(source, URL, shuffle=True)
    sent = []
    with after_each_change(lambda name, arguments: name == "put" and sent.append(arguments[1])):
        tokenmill.select(source, URL, shuffle=True)
    assert any(url.endswith("/0/0") for url in sent) == (fault is not None)
    assert_same_files(URL, tmp_path / "local")
