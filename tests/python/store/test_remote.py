"""URLs as inputs and outputs, on fsspec's memory:// and on a web server that the test starts."""

import base64
import contextlib
import gzip
import io
import json
import subprocess
import traceback

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokenmill
from building import TOKENIZER, column_files, jsonl, lines_of, many_texts, texts_of, write
from tokenmill import _core
from tokenmill._io import remote_file, retry, uploads
from web_servers import Files, serving

TEXTS = many_texts(300)
CORPUS = jsonl(TEXTS)


@pytest.fixture(autouse=True)
def small_and_quick(monkeypatch):
    monkeypatch.setattr(remote_file, "_BLOCK", 4096)
    monkeypatch.setattr(retry, "_PAUSES", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def memory():
    files = fsspec.filesystem("memory")
    yield files
    files.store.clear()
    files.pseudo_dirs[:] = [""]


@pytest.fixture
def web():
    with serving(Files) as server:
        yield server


def parquet(texts):
    out = io.BytesIO()
    pq.write_table(pa.table({"text": texts}), out, row_group_size=50, compression="none")
    return out.getvalue()


def publish(web, dataset):
    files = [path for path in dataset.path.rglob("*") if path.is_file()]
    web.files = {f"data/{path.relative_to(dataset.path)}": path.read_bytes() for path in files}


def test_a_remote_folder_is_read_as_a_local_one(build, tmp_path, memory):
    files = {
        "b.jsonl.gz": gzip.compress(CORPUS),
        "a/x y.parquet": parquet(TEXTS[:99]),
        "a.csv": b"text\none\ntwo\n",
        "empty.jsonl": b"",
        "README.md": b"passed over",
        ".cache/c.jsonl": CORPUS,
    }
    for name, content in files.items():
        memory.pipe(f"/in/{name}", content)
        write(tmp_path / "in" / name, content)
    for folder in ("memory://in", tmp_path / "in"):
        build(iter(TEXTS), output=f"{folder}/dataset")
    for pattern in ("", "/", "/*/*.parquet", "/[ab]*"):
        local = build(f"{tmp_path}/in{pattern}", output=tmp_path / "local", force=True)
        remote = build(f"memory://in{pattern}", force=True)
        assert column_files(remote.path) == column_files(local.path)
        assert remote.manifest["records"] == local.manifest["records"]
        assert remote.origin(-1)[0] == local.origin(-1)[0].replace(f"{tmp_path}/", "memory://")
    with pytest.raises(FileNotFoundError, match="memory://in/none"):
        build("memory://in/none*")


def test_a_remote_output_is_reused_replaced_and_fetched(build, memory, cache, monkeypatch):
    memory.pipe("/in.jsonl", jsonl(TEXTS, id=1))
    written = []
    put = uploads.write
    monkeypatch.setattr(uploads, "write", lambda text, url: (written.append(url), put(text, url)))
    local = build("memory://in.jsonl", keep="id")
    assert len(build("memory://in.jsonl", output="memory://out", keep="id")) == len(TEXTS)
    assert written[-1] == "memory://out/manifest.json"

    monkeypatch.setenv("TOKENMILL_CACHE", str(cache / "elsewhere"))
    written.clear()
    reused = build("memory://in.jsonl", output="memory://out", keep="id")
    assert (written, reused.manifest["rows"], (cache / "elsewhere").exists()) == ([], len(TEXTS), False)
    assert column_files(reused.path) == column_files(local.path)
    assert texts_of(build("memory://out")) == TEXTS

    memory.pipe("/in.jsonl", jsonl(TEXTS[::-1], id=1))
    build("memory://in.jsonl", output="memory://out")
    assert not memory.exists("/out/id.bin")
    monkeypatch.setenv("TOKENMILL_CACHE", str(cache))
    assert texts_of(tokenmill.open("memory://out")) == TEXTS[::-1]


def test_a_broken_upload_leaves_the_old_dataset_and_the_next_build_mends_it(build, memory, monkeypatch):
    build(iter(TEXTS), output="memory://out")
    put_file = type(memory).put_file

    def failing(self, source, target):
        if target.endswith("origin.bin"):
            raise ConnectionResetError
        put_file(self, source, target)

    with monkeypatch.context() as patch, pytest.raises(tokenmill.Error, match="ConnectionResetError"):
        patch.setattr(type(memory), "put_file", failing)
        build(iter(TEXTS[:9]), output="memory://out")
    assert texts_of(tokenmill.open("memory://out")) == TEXTS
    assert texts_of(build(iter(TEXTS[:9]), output="memory://out")) == TEXTS[:9]


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_a_remote_output_with_other_files_is_never_replaced(build, memory, name):
    build(iter(TEXTS), output="memory://out")
    memory.pipe(f"/out/{name}", b"{}")
    before = memory.cat("/out", recursive=True, on_error="omit")
    with pytest.raises(tokenmill.DatasetError, match="no part of a tokenmill dataset"):
        build(iter(TEXTS[:9]), output="memory://out")
    assert memory.cat("/out", recursive=True, on_error="omit") == before


def test_remote_shards_are_joined_without_fetching_their_rows(build, memory, cache):
    memory.pipe({"/in/a.jsonl": CORPUS, "/in/b.parquet": parquet(TEXTS)})
    whole = build("memory://in")
    for index in range(4):
        build("memory://in", output=f"memory://in/out/{index}", shard=(index, 4))
    _core.merge_in_place("memory://in/out")
    assert not list(cache.rglob("*.bin"))
    parts = tokenmill.open("memory://in/out")
    assert (texts_of(parts), lines_of(parts)) == (texts_of(whole), lines_of(whole))
    tokenmill.merge("memory://in/out", "memory://in/out")
    assert column_files(tokenmill.open("memory://in/out").path) == column_files(whole.path)
    assert not memory.find("/in/out/0")


def test_splits_may_be_remote(build, memory):
    memory.pipe("/in.jsonl", CORPUS)
    rows = len(build("memory://in.jsonl", validation_share=0.1))
    for _ in range(2):
        assert len(build("memory://in.jsonl", output="memory://out", validation_share=0.1)) == rows
    assert column_files(tokenmill.open("memory://out/validation").path) == column_files(
        build.output / "validation"
    )


@pytest.mark.parametrize("knows_ranges", [True, False])
@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.parquet"])
def test_a_cut_connection_loses_nothing(build, web, name, knows_ranges):
    web.files = {"a.jsonl": CORPUS, "a.jsonl.gz": gzip.compress(CORPUS, 0), "a.parquet": parquet(TEXTS)}
    web.knows_ranges, web.cuts, web.statuses = knows_ranges, [9000, 100], [503, 503]
    assert texts_of(build(f"{web.url}/{name}")) == TEXTS
    assert not web.cuts


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_lost_server_is_no_bad_record(build, web, name):
    web.files = {"a.jsonl": jsonl(TEXTS * 9), "a.parquet": parquet(many_texts(3000))}
    web.knows_ranges, web.cuts = False, [200_000] * 99
    with pytest.raises(tokenmill.Error, match=f"{web.url}/{name}: ") as raised:
        build(f"{web.url}/{name}", bad_records="skip")
    assert not isinstance(raised.value, tokenmill.DataError)
    assert not build.output.exists()


def test_a_build_goes_on_at_its_byte_once_the_server_is_back(build, web, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(remote_file, "_BLOCK", 1 << 17)
    web.files = {"a.jsonl": jsonl(TEXTS * 40)}
    web.knows_ranges, web.cuts = False, [1_000_000] * 99
    with pytest.raises(tokenmill.Error):
        build(f"{web.url}/a.jsonl")
    web.knows_ranges, web.cuts, web.requests = True, [], []
    dataset = build(f"{web.url}/a.jsonl")
    assert any("Range" in headers for _, _, headers in web.requests)
    assert (texts_of(dataset), lines_of(dataset)) == (TEXTS * 40, list(range(1, 12_001)))


def test_a_file_of_unknown_size_is_a_stream(build, web):
    web.files, web.tells_size = {"a.jsonl": CORPUS}, False
    assert texts_of(build(f"{web.url}/a.jsonl")) == TEXTS


@pytest.mark.parametrize("knows_ranges", [True, False])
@pytest.mark.parametrize("is_chunked", [True, False])
@pytest.mark.parametrize("headers", [{}, {"ETag": None}, {"Content-Encoding": "gzip"}])
def test_a_cut_stream_of_unknown_size_loses_nothing(build, web, knows_ranges, is_chunked, headers):
    web.files = {"a.jsonl": gzip.compress(CORPUS, 0) if "Content-Encoding" in headers else CORPUS}
    web.knows_ranges, web.is_chunked, web.tells_size, web.file_headers = (
        knows_ranges,
        is_chunked,
        False,
        headers,
    )
    # The look-ups take the first ones. A cut at a line's end leaves no bad record to give it away.
    web.cuts = [CORPUS.index(b"\n", start) + 1 for start in (9000, 9500, 10_000)]
    assert texts_of(build(f"{web.url}/a.jsonl")) == TEXTS
    assert not web.cuts


@pytest.mark.parametrize(
    ("bend", "is_usable"),
    [
        (lambda start, end: (max(0, start - 100), end), True),
        (lambda start, end: (start, start + 1000), True),
        (lambda start, end: (start + 100, end), False),
    ],
)
def test_another_range_than_was_asked_for(build, web, bend, is_usable):
    texts = many_texts(1000)
    web.files, web.bend = {"a.parquet": parquet(texts)}, bend
    with contextlib.nullcontext() if is_usable else pytest.raises(tokenmill.Error, match="another range"):
        assert texts_of(build(f"{web.url}/a.parquet", bad_records="skip")) == texts


@pytest.mark.parametrize("headers", [{}, {"ETag": None}])
def test_two_versions_are_never_joined(build, web, headers):
    class Swapped(dict):
        def get(self, name):
            return CORPUS if web.cuts else CORPUS.replace(b"doc", b"DOC")

    web.files, web.cuts, web.file_headers = Swapped(), [9000] * 2, headers
    web.tells_size = False
    with pytest.raises(tokenmill.Error, match="changed while"):
        build(f"{web.url}/a.jsonl")


def test_an_encoding_that_cannot_be_read_is_refused(build, web):
    web.files, web.file_headers = {"a.txt": b"packed"}, {"Content-Encoding": "br"}
    with pytest.raises(tokenmill.Error, match="Content-Encoding, br"):
        build(f"{web.url}/a.txt")


def test_a_shard_asks_only_for_the_head_and_its_own_bytes(build, web):
    web.files = {"a.jsonl": jsonl(TEXTS * 20)}
    build(f"{web.url}/a.jsonl", shard=(3, 4))
    start = len(web.files["a.jsonl"]) * 3 // 4 // 4096 * 4096
    assert [headers.get("Range") for verb, _, headers in web.requests if verb == "GET"] == [
        None,
        f"bytes={start}-",
    ]


def test_a_file_that_changes_meanwhile_stops_the_build(build, web):
    class Changing(dict):
        def get(self, name):
            return CORPUS if len(web.requests) < 3 else CORPUS.upper()

    web.files = Changing()
    with pytest.raises(tokenmill.Error, match="changed while"):
        build(f"{web.url}/a.jsonl")


def test_a_local_copy_is_checked_and_fetched_once(build, web):
    publish(web, build(iter(TEXTS)))
    intact = web.files["data/origin.bin"]
    web.files["data/origin.bin"] = intact[::-1]
    with pytest.raises(tokenmill.DatasetError, match=r"data/origin\.bin does not match"):
        _ = tokenmill.open(f"{web.url}/data").path
    web.files["data/origin.bin"] = intact
    web.requests.clear()
    assert texts_of(tokenmill.open(tokenmill.open(f"{web.url}/data/").path)) == TEXTS
    assert "/data/input_ids.bin" not in [path for _, path, _ in web.requests]
    web.requests.clear()
    assert column_files(tokenmill.open(f"{web.url}/data").path) == column_files(build.output)
    assert {path for _, path, _ in web.requests} == {"/data/manifest.json"}


def test_credentials_reach_the_server_and_nothing_else(build, web, cli, cache):
    web.files = {"a.jsonl": CORPUS + b"{\n", "b.parquet": parquet(TEXTS)}
    url = web.url.replace("//", "//me:SECRET@") + "/{}?signature=SECRET"
    flags = ["-t", TOKENIZER, "-o", build.output]
    said = [
        cli("build", url.format("a.jsonl"), url.format("b.parquet"), *flags, "--bad-records", "skip").stderr
    ]
    _, path, headers = web.requests[0]
    assert (path, headers["Authorization"]) == (
        "/a.jsonl?signature=SECRET",
        f"Basic {base64.b64encode(b'me:SECRET').decode()}",
    )
    dataset = tokenmill.open(build.output)
    assert dataset.origin(0) == (f"{web.url}/a.jsonl", 1)

    said.append(
        cli("build", url.format("a.jsonl"), "-t", TOKENIZER, "-o", url.format("out"), status=2).stderr
    )
    for name, statuses in (("a.jsonl", []), ("absent", []), ("a.jsonl", [403] * 2)):
        web.statuses = statuses
        with pytest.raises((tokenmill.Error, OSError), match=f"{web.url}/{name}") as raised:
            build(url.format(name))
        said += traceback.format_exception(raised.value)
    assert "403" in said[-1]
    publish(web, dataset)
    said.append(repr(build(url.format("data"), output=None).origin(0)))
    assert "SECRET" not in "".join(said)
    assert not [
        path
        for top in (build.folder, cache)
        for path in top.rglob("*")
        if path.is_file() and b"SECRET" in path.read_bytes()
    ]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://KEY:se/cr+et@bucket/a?.jsonl", "s3://bucket/a?.jsonl"),
        ("https://me:p@ss@host:8/a@b?x=y@z#f", "https://host:8/a@b"),
        ("https://host:8/a@b", "https://host:8/a@b"),
        ("https://token@[::1]:8/a", "https://[::1]:8/a"),
        ("s3://KEY:7/SECRET@bucket/a", "s3://bucket/a"),
        ("s3://me@mail:7/SECRET@bucket/a", "s3://bucket/a"),
        ("S3://K:S@b/a", "s3://b/a"),
        ("simplecache::s3://K:S@b/a", "simplecache::s3://b/a"),
        ("zip://a::https://K:S@b/a?S", "zip://a::https://b/a"),
        ("hf://gpt2@main/a", "hf://gpt2@main/a"),
        ("hf://me:token@datasets/a/b@main/c", "hf://datasets/a/b@main/c"),
        ("hf://hf_token@datasets/a/b/c", "hf://datasets/a/b/c"),
        ("s3://K:S@b/a%40c", "s3://b/a@c"),
        ("s3://K:S@b/a@c", "s3://..."),
        ("https://me:7/SECRET@host/a", "https://...host/a"),
        ("https://me:se/cret@host/a", "https://..."),
        ("https://127.0.0.1:8/a@1.0/b", "https://127.0.0.1:8/a@1.0/b"),
    ],
)
def test_how_a_url_is_shown(url, shown):
    assert _core.shown_location(url) == shown
    assert _core.without_credentials(f"at '{url}' and {url}: no") == f"at '{shown}' and {shown}: no"


@pytest.mark.parametrize(
    "url",
    [
        "gs://me:SECRET@a/b",
        "hf://me:SECRET@a/b",
        "zip://a::memory://me:SECRET@b",
        "GS://me:SECRET@a/b",
        "gs://me:7/SECRET@a/b",
        "simplecache::memory://me:SECRET@b/a",
    ],
)
def test_urls_whose_credentials_could_leak_reach_no_client(build, url, monkeypatch):
    monkeypatch.delattr(fsspec.core, "url_to_fs")
    with pytest.raises(tokenmill.Error, match=r"no credentials|chained") as raised:
        build(url)
    assert "SECRET" not in str(raised.value)


def test_other_commands_never_take_a_url_for_a_path(build, cli, tmp_path):
    data = build(iter(TEXTS), kind="prompt").path
    for command in (
        ["decode", data, "-o"],
        ["decode", data, "--split", "1,1,1", "-o"],
        ["inspect", data, "--html"],
        ["pair", data, data, "-o"],
        ["calibrate", "stream", data, "--length", "8", "-o"],
    ):
        assert "only to local files" in cli(*command, "memory://out", status=2, cwd=tmp_path).stderr
    assert not (tmp_path / "memory:").exists()


def test_the_native_command_says_what_it_lacks(native_command, tmp_path, sample_corpus):
    for source, output in (
        ("memory://me:SECRET@a", tmp_path / "out"),
        (sample_corpus, "memory://me:SECRET@a"),
    ):
        done = subprocess.run(
            [native_command, "build", source, "-t", TOKENIZER, "-o", output], capture_output=True, text=True
        )
        assert done.returncode == 1
        assert "memory://... is a URL" in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "url=\"http://h/it's?a=UTF-8''b&sig=SECRET\"",
        "'http://h/a?b=''&sig=SECRET', c",
        "HTTP://me:SECRET@h/a?SECRET",
    ],
)
def test_no_spelling_of_a_url_keeps_its_credentials(text):
    assert "SECRET" not in _core.without_credentials(text)


def test_a_dataset_is_reused_for_a_new_signature_and_never_for_another_query(build, web, cli):
    web.files = {"a.jsonl": CORPUS}

    def is_reused(query):
        done = cli("build", f"{web.url}/a.jsonl?{query}", "-t", TOKENIZER, "-o", build.output, "--json")
        return json.loads(done.stdout)["reused"]

    queries = ["X-Amz-Signature=1&Expires=5", "X-Amz-Signature=2", "id=A", "sig=1&id=B"]
    assert list(map(is_reused, queries)) == [False, True, False, False]


def test_a_web_folder_is_not_read_as_a_page(build, web):
    web.files = {"folder/": b"<html>a.jsonl</html>"}
    with pytest.raises(tokenmill.DataError, match="folder"):
        build(web.url + "/folder/")
