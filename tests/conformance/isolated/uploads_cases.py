"""Remote outputs on SeaweedFS, behind a relay that delays, fails and cuts requests, or kills the sender."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokenmill
from building import TOKENIZER, column_files
from relay import Fault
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
from seaweed import S3_PORT
from tokenmill._io import retry, s3_uploads, uploads
from web_servers import CloudStorage, Hub, serving

# S3's smallest part.
SMALL = 5 << 20
WRITER = f"""
import sys, replacing
replacing.uploads._PIECE_BYTES = {SMALL}
getattr(replacing.Outputs(sys.argv[1]), sys.argv[2])("new", sys.argv[3])
"""


@pytest.fixture(autouse=True)
def url(s3, monkeypatch):
    monkeypatch.setattr(retry, "_PAUSES", (0.01,) * 9)
    s3.relay.reset()
    yield f"s3://bucket/{random.randbytes(4).hex()}/out"
    s3.relay.reset()


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(uploads, "_PIECE_BYTES", SMALL)
    monkeypatch.setattr(s3_uploads, "_COPY_BYTES", SMALL)


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """Gives those for a kind. Only two have ids that fill several pieces, since that takes time."""
    large, small = (Outputs(tmp_path_factory.mktemp("outputs"), words) for words in (40_000, 40))
    time.sleep(0.06)
    return lambda kind: large if kind in ("single", "validation") else small


def unfinished(s3, url):
    found = s3.call_s3("list_multipart_uploads", Bucket="bucket").get("Uploads", [])
    return [upload["Key"] for upload in found if f"s3://bucket/{upload['Key']}".startswith(url)]


def is_killed_at(s3, is_due, command):
    """The server still gets the request at which its sender dies."""
    process = subprocess.Popen(command, env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)})
    s3.relay.fault = lambda request: process.kill() if is_due(request) else None
    status = process.wait(600)
    s3.relay.fault = lambda request: None
    assert status in (0, -signal.SIGKILL)
    time.sleep(0.3)
    return status != 0


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    ("before", "after"),
    [
        *((kind, kind) for kind in Outputs.KINDS),
        (None, "splits"),
        ("single", "select"),
        ("splits", "single"),
        ("shards", "single"),
    ],
)
def test_readers_find_the_old_output_or_the_new_one(s3, url, outputs, tmp_path, before, after):
    check_every_moment(outputs(after if before == after else ""), before, after, url, tmp_path)
    assert unfinished(s3, url) == []


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("kind", Outputs.KINDS)
def test_kills(s3, url, outputs, tmp_path, kind):
    make = getattr(outputs(kind), kind)
    for output in (tmp_path / "old", tmp_path / "new"):
        make("old", output)
    make("new", tmp_path / "new")
    states = [seen_at(tmp_path / "old"), seen_at(tmp_path / "new")]
    pick, step = random.Random(kind), 0
    while True:
        step += pick.randint(1, 16)
        output = f"{url}{step}"
        make("old", output)
        changes = itertools.count(1)

        def is_due(request, changes=changes, step=step):
            return request.method not in ("GET", "HEAD") and next(changes) == step

        if not is_killed_at(s3, is_due, [sys.executable, "-c", WRITER, outputs(kind).folder, kind, output]):
            break
        assert seen_at(output) in states
        assert seen_at(copy_of(output, tmp_path / "copy")) == seen_at(output)
        version = "new" if kind == "append" else pick.choice(["new", "new", "old"])
        make(version, output)
        assert_same_files(output, tmp_path / version)
        assert unfinished(s3, output) == []
    print(kind, "took about", step, "requests")


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("kind", ["single", "validation"])
def test_faults(s3, url, outputs, tmp_path, kind):
    pick, faults = random.Random(kind), []
    choices = [Fault(status=503), Fault(status=500), Fault(cut_up=99), Fault(cut_down=20), Fault(delay=0.3)]

    def fault(request):
        # The first reply to each join is lost.
        is_join = request.method == "POST" and "uploadId" in request.path
        if is_join and request.path not in faults:
            faults.append(request.path)
            return Fault(cut_down=20)
        return pick.choice(choices) if pick.random() < 0.1 else None

    s3.relay.delay, s3.relay.fault = 0.01, fault
    for version, output in itertools.product(("old", "new"), (tmp_path / "local", url)):
        getattr(outputs(kind), kind)(version, output)
    s3.relay.reset()
    assert faults
    assert_same_files(url, tmp_path / "local")
    assert unfinished(s3, url) == []


@pytest.mark.usefixtures("small_pieces")
def test_uploads_of_others_stay_and_a_lost_one_starts_anew(s3, url, outputs, tmp_path):
    key = f"{url}/notes.bin".removeprefix("s3://bucket/")
    s3.call_s3("create_multipart_upload", Bucket="bucket", Key=key)
    outputs("single").single("old", url)

    def refuse(name, _):
        if name == "copy":
            raise tokenmill.Error("stop")

    with after_each_change(refuse), pytest.raises(tokenmill.Error, match="stop"):
        outputs("single").single("new", url)
    [lost] = [upload for name, upload in uploads.unfinished(url) if name == "input_ids.bin"]
    uploads.abort(f"{url}/input_ids.bin", lost)
    for output in (url, tmp_path / "local"):
        outputs("single").single("new", output)
    assert_same_files(url, tmp_path / "local")
    assert unfinished(s3, url) == [key]


@pytest.fixture
def large(corpus, tmp_path, verb):
    """An input and its dataset, of 220 MB for a build and 500 MB for a shuffle."""
    (tmp_path / "in.jsonl").write_bytes((corpus / "a.jsonl").read_bytes() * (8 if verb == "build" else 18))
    time.sleep(0.06)
    tokenmill.build(tmp_path / "in.jsonl", TOKENIZER, tmp_path / "dataset")
    return tmp_path


@pytest.mark.parametrize("verb", ["build", "select"])
def test_a_large_output_takes_little_disk_and_goes_on_after_a_kill(
    s3, url, large, tmp_path, monkeypatch, verb
):
    """With pieces of their true size."""
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0.5")
    given = [large / "in.jsonl", "-t", TOKENIZER] if verb == "build" else [large / "dataset", "--shuffle"]
    command = [sys.executable, "-m", "tokenmill", verb, *given, "-o"]
    local = large / "dataset" if verb == "build" else tmp_path / "local"
    subprocess.run([*command, local], check=True)
    total = bytes_below(local)
    held, done = [], threading.Event()

    def watch():
        while not done.wait(0.05):
            held.append(bytes_below(tmp_path / "cache/datasets"))

    def sent():
        return sum(request.up for request in s3.relay.requests if "partNumber" in request.path)

    threading.Thread(target=watch, daemon=True).start()
    s3.relay.delay = 0.05
    assert is_killed_at(s3, lambda _: sent() > total * 0.6, [*command, url])
    s3.relay.requests.clear()
    subprocess.run([*command, url], check=True)
    done.set()
    print(json.dumps({"output": total, "most on disk": max(held), "sent after the kill": sent()}))
    # A shuffle sends its buckets 16 pieces at a time.
    assert max(held) < (8 if verb == "build" else 18) * uploads._PIECE_BYTES < total * 0.7
    assert sent() < total * 0.7
    # Past the relay, which holds a reply back until it has all of it.
    direct = type(s3)(client_kwargs={"endpoint_url": f"http://127.0.0.1:{S3_PORT}"})
    direct.get(f"{url}/", f"{tmp_path}/copy/", recursive=True)
    tokenmill.open(tmp_path / "copy").verify()
    assert (tmp_path / "copy/manifest.json").read_text() == (local / "manifest.json").read_text()
    assert unfinished(s3, url) == []


def test_shards_of_a_parquet_file_fetch_only_their_row_groups(s3, build, tmp_path):
    pick = random.Random(0)
    texts = [pick.randbytes(500).hex() for _ in range(32_000)]
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet", row_group_size=1000, compression="none")
    s3.put_file(tmp_path / "a.parquet", "bucket/a.parquet")
    group_bytes = (tmp_path / "a.parquet").stat().st_size / 32
    first = 0
    for index in range(8):
        s3.relay.reset()
        s3.relay.cuts["down"] = [70_000] if index == 5 else []
        rows = len(build("s3://bucket/a.parquet", output=tmp_path / f"shards/{index}", shard=(index, 8)))
        assert abs(rows - 4000) <= 1
        # A shard may begin or end within a group. The two ends of the file come too.
        groups = {row // 1000 for row in range(first, first + rows)}
        assert sum(request.down for request in s3.relay.requests) < len(groups) * group_bytes + 300_000
        first += rows
    merged = tokenmill.merge(tmp_path / "shards", tmp_path / "merged")
    assert column_files(merged.path) == column_files(build(tmp_path / "a.parquet").path)


class Composing(CloudStorage):
    """Also joins and copies objects."""

    def route(self, path, query, body):
        files, name = self.server.files, path.partition("/b/corpus/o/")[2]
        if name.endswith("/compose"):
            name, sources = name.removesuffix("/compose"), json.loads(body)["sourceObjects"]
            if len(sources) > 32:
                return self.reply({"error": {"code": 400, "message": "Too many components"}}, 400)
            files[name] = b"".join(files[source["name"]] for source in sources)
            return self.reply(self.describe(name))
        source, _, target = name.partition("/rewriteTo/b/corpus/o/")
        if target:
            files[target] = files[source]
            return self.reply({"done": True, "resource": self.describe(target)})
        return super().route(path, query, body)


@pytest.mark.parametrize(
    ("handler", "root", "variable"),
    [(Composing, "gs://corpus", "STORAGE_EMULATOR_HOST"), (Hub, "hf://datasets/team/corpus", "HF_ENDPOINT")],
)
def test_replacing_on_a_mock(tmp_path, handler, root, variable):
    outputs = Outputs(tmp_path / "in", words=800)
    time.sleep(0.06)
    script = WRITER.replace(str(SMALL), "4096") + 'replacing.Outputs(sys.argv[1]).single("old", sys.argv[3])'
    outputs.single("old", tmp_path / "local")
    with serving(handler) as server:
        settings = {
            variable: server.url,
            "FSSPEC_GS_TOKEN": "anon",
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        command = [sys.executable, "-c", script, outputs.folder, "splits", f"{root}/out"]
        subprocess.run(command, env=os.environ | settings, check=True)
    assert {name.removeprefix("out/"): each for name, each in server.files.items()} == files_at(
        tmp_path / "local"
    )
    paths = [path for _, path, _ in server.requests]
    # Each output is one commit. More than 32 pieces are composed in two rounds.
    assert sum("/commit/" in path for path in paths) == 2 if handler is Hub else "-of-" in "".join(paths)
