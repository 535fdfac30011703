"""s3:// against SeaweedFS; gs:// and hf:// through their real clients, against mocks."""

import gzip
import itertools
import json
import os
import random
import subprocess
import sys

import pyarrow.json
import pyarrow.parquet as pq
import pytest

import tokenmill
from building import TOKENIZER, column_files, jsonl, many_texts, texts_of, write
from web_servers import CloudStorage, Hub, SimpleStorage, serving

IN_SMALL_BLOCKS = (
    "-c",
    "from tokenmill import __main__; from tokenmill._io import remote_file\n"
    "remote_file._BLOCK = 1 << 16; __main__.main()",
)
FAULTS = {
    "gzip": {"file_headers": {"Content-Encoding": "gzip"}},
    "gzip, no ranges": {"file_headers": {"Content-Encoding": "gzip"}, "knows_ranges": False},
    "no ranges": {"knows_ranges": False},
    "more": {"bend": lambda start, end: (max(0, start - 9), end + 9)},
    "less": {"bend": lambda start, end: (start, min(end, start + 30_000))},
    "replaced": {},
}


def run(*arguments, status=0, start=("-m", "tokenmill"), **variables):
    """The command, in the environment that has the clients."""
    command = [sys.executable, *start, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, **variables}, timeout=300
    )
    assert done.returncode == status, done.stderr
    return done


def test_from_and_to_s3_with_cut_connections(s3, build, corpus, tmp_path, monkeypatch):
    expected = column_files(build(corpus).path)
    s3.relay.cuts = {"down": [1_000_000] * 8, "up": [3_000_000] * 2}
    build("s3://bucket/corpus", output="s3://bucket/whole")
    assert s3.relay.cuts == {"down": [], "up": []}

    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "another machine"))
    s3.relay.cuts["down"] = [1_000_000]
    assert column_files(tokenmill.open("s3://bucket/whole").path) == expected
    assert not s3.relay.cuts["down"]
    again = run("build", "s3://bucket/corpus/*.jsonl", "-t", TOKENIZER, "-o", "s3://bucket/whole", "--json")
    assert json.loads(again.stdout)["reused"]


def test_a_job_array_on_s3(s3, build, corpus, tmp_path):
    pq.write_table(
        pyarrow.json.read_json(corpus / "a.jsonl"),
        tmp_path / "c.parquet",
        compression="none",
        use_dictionary=False,
        row_group_size=5000,
    )
    s3.put_file(tmp_path / "c.parquet", "bucket/c.parquet")
    inputs = ["s3://bucket/corpus", "s3://bucket/c.parquet"]
    for index in range(3):
        assert index == 0 or "missing" in run("merge", "s3://bucket/parts", "--in-place", status=1).stderr
        run("build", *inputs, "-t", TOKENIZER, "-o", f"s3://bucket/parts/{index}", "--shard", f"{index}/3")
    run("merge", "s3://bucket/parts", "--in-place")
    run("verify", "s3://bucket/parts")
    run("merge", "s3://bucket/parts", "-o", tmp_path / "merged")
    assert column_files(tmp_path / "merged") == column_files(build([corpus, tmp_path / "c.parquet"]).path)


def test_keys_in_an_s3_url_are_used_and_never_shown(s3, tmp_path):
    keys = f"{os.environ['AWS_ACCESS_KEY_ID']}:{os.environ['AWS_SECRET_ACCESS_KEY']}"
    flags = ["-t", TOKENIZER, "-o", f"s3://{keys}@bucket/keyed", "--json"]
    done = run("build", f"s3://{keys}@bucket/corpus/b*", *flags, AWS_SECRET_ACCESS_KEY="wrong")
    refused = run("build", f"s3://{keys}x@bucket/corpus/b*", *flags, status=1)
    assert "s3://bucket/corpus" in refused.stderr
    stored = s3.cat("bucket/keyed", recursive=True, on_error="omit")
    assert b'"s3://bucket/corpus/b.jsonl"' in stored["bucket/keyed/sources.jsonl"]
    assert "SECRET" not in done.stdout + done.stderr + refused.stderr
    assert not any(b"SECRET" in content for content in stored.values())


@pytest.mark.parametrize(
    ("handler", "root", "variable"),
    [
        (CloudStorage, "gs://corpus", "STORAGE_EMULATOR_HOST"),
        (Hub, "hf://datasets/team/corpus", "HF_ENDPOINT"),
        (Hub, "hf://datasets/team/corpus@main", "HF_ENDPOINT"),
    ],
)
def test_from_and_to_a_mock(build, tmp_path, handler, root, variable):
    texts = many_texts(3000)
    files = {"in/a.jsonl": jsonl(texts[:999]), "in/more/b.jsonl": jsonl(texts[999:]), "in/README.md": b"x"}
    for name, content in files.items():
        write(tmp_path / name, content)
    local = build(tmp_path / "in")
    with serving(handler) as server:
        server.files, server.cuts = files, [50_000]
        settings = {
            variable: server.url,
            "FSSPEC_GS_TOKEN": "anon",
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        }
        command = ["build", f"{root}/in", "-t", TOKENIZER, "-o", f"{root}/out", "--json"]
        assert [json.loads(run(*command, **settings).stdout)["reused"] for _ in range(2)] == [False, True]
        assert not server.cuts
        assert {name: files[f"out/{name}"] for name in column_files(local.path)} == column_files(local.path)
        decoded = run("decode", f"{root}/out", TOKENMILL_CACHE=str(tmp_path / "another machine"), **settings)
        assert decoded.stdout == jsonl(texts).decode()


@pytest.fixture(scope="module")
def large():
    """Texts, and their JSON Lines, which fill several small blocks even as gzip."""
    pick = random.Random(0)
    texts = [pick.randbytes(500).hex() for _ in range(400)]
    return texts, jsonl(texts)


class Unpacking(CloudStorage):
    """Behind a proxy that drops the header which asks for the stored bytes."""

    def route(self, *request):
        del self.headers["Accept-Encoding"]
        super().route(*request)


@pytest.mark.parametrize(
    ("handler", "fault"),
    [(Unpacking, "gzip"), *itertools.product([CloudStorage, SimpleStorage], FAULTS)],
)
def test_an_object_is_read_whole_or_not_at_all(large, tmp_path, handler, fault):
    texts, content = large

    class Replaced(dict):
        """Only for a moment, so that no check at the end can see it."""

        def get(self, name):
            return content.replace(b"aa", b"bb") if len(server.sent_bytes) == 1 else content

    with serving(handler) as server:
        vars(server).update(FAULTS[fault])
        server.files = {"a.jsonl": gzip.compress(content, 1) if "gzip" in fault else content}
        if fault == "replaced":
            server.files = Replaced(server.files)
        settings = {
            "start": IN_SMALL_BLOCKS,
            "STORAGE_EMULATOR_HOST": server.url,
            "AWS_ENDPOINT_URL": server.url,
            "FSSPEC_GS_TOKEN": "anon",
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        }
        url = f"{'s3' if handler is SimpleStorage else 'gs'}://corpus/a.jsonl"
        command = ["build", url, "-t", TOKENIZER, "-o"]
        if fault == "replaced":
            assert "changed while" in run(*command, tmp_path / "out", status=1, **settings).stderr
            return
        shards = 2 if "gzip" in fault else 1
        for index in range(shards):
            run(*command, tmp_path / f"out/{index}", "--shard", f"{index}/{shards}", **settings)
    assert [text for n in range(shards) for text in texts_of(tokenmill.open(tmp_path / f"out/{n}"))] == texts
