"""hf:// as an input, through the real client and a mock hub, which counts what it is asked for."""

import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from building import TOKENIZER, jsonl, many_texts
from web_servers import Hub, hub_variables, serving

ROOT = "hf://datasets/team/corpus"
TEXTS = many_texts(1000)
# Builds what each line of its input names.
SCRIPT = """
import json, sys, time, tokenmill
from tokenmill._io import remote_file
remote_file._BLOCK = 1 << 19
pauses = []
time.sleep = pauses.append
for line in sys.stdin:
    try:
        dataset = tokenmill.build(json.loads(line), sys.argv[1], sys.argv[2], force=True)
        result = [dataset.decode(row) for row in range(len(dataset))]
    except (tokenmill.Error, OSError) as error:
        result = str(error)
    print(json.dumps([result, pauses]), flush=True)
"""


@pytest.fixture
def hub(tmp_path):
    with serving(Hub) as server:
        processes = []

        def start():
            command = [sys.executable, "-c", SCRIPT, TOKENIZER, tmp_path / f"out{len(processes)}"]
            variables = hub_variables(server, tmp_path) | {"HF_TOKEN": "made-up"}
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            processes.append(subprocess.Popen(command, env=variables, text=True, **pipes))
            return processes[-1]

        def build(inputs, tasks=1):
            for process in (chosen := processes[:tasks] + [start() for _ in range(len(processes), tasks)]):
                print(json.dumps(inputs), file=process.stdin, flush=True)
            for process in chosen:
                result, server.pauses = json.loads(process.stdout.readline())
            return result

        server.build = build
        server.count = lambda word: sum(word in path for _, path, _ in server.requests)
        yield server
        for process in processes:
            process.communicate()


def parquet(texts):
    out = io.BytesIO()
    pq.write_table(
        pa.table({"text": texts}), out, row_group_size=1000, use_dictionary=False, compression="none"
    )
    return out.getvalue()


@pytest.mark.parametrize(("suffix", "content_of"), [("jsonl", jsonl), ("parquet", parquet)])
def test_one_listing_each_byte_once_and_new_files(hub, suffix, content_of):
    hub.files = {f"in/{n:03}.{suffix}": content_of(TEXTS[n * 5 : n * 5 + 5]) for n in range(100)}
    assert hub.build(f"{ROOT}/in") == TEXTS[:500]
    assert (hub.count("/api/"), hub.count("/resolve/")) == (1, 101)
    assert sum(hub.sent_bytes) == sum(map(len, hub.files.values()))
    hub.files[f"in/more/new.{suffix}"] = content_of(["new"])
    assert hub.build(f"{ROOT}/in") == [*TEXTS[:500], "new"]
    assert hub.build(f"{ROOT}@main/in/m*") == hub.build(f"{ROOT}/**/new.*") == ["new"]


def test_a_large_file_takes_one_request_of_the_hub(hub):
    hub.files = {"a.parquet": parquet(TEXTS * 60)}
    assert hub.build(ROOT) == TEXTS * 60
    assert (hub.count("/api/"), hub.count("/resolve/")) == (1, 2)
    assert sum(hub.sent_bytes) == len(hub.files["a.parquet"]) > 10 << 19
    for _, path, headers in hub.requests:
        assert ("authorization" in map(str.lower, headers)) != path.startswith("/storage/")


def test_tasks_share_their_listings(hub):
    hub.files = {f"in/{n}.jsonl": jsonl(TEXTS[n : n + 1]) for n in range(9)}
    assert hub.build([f"{ROOT}/{name}" for name in hub.files], tasks=3) == TEXTS[:9]
    # One finds that the first name is no folder.
    assert (hub.count("/api/"), hub.count("/resolve/")) == (2, 3 * (1 + 9))


def test_faults_of_the_hub(hub):
    hub.files = {"a.jsonl": jsonl(TEXTS * 9)}
    hub.statuses, hub.status_headers, hub.cuts = [429], {"RateLimit": '"resolvers";r=0;t=55'}, [1000]
    assert (hub.build(ROOT), hub.pauses) == (TEXTS * 9, [56, 0.1])
    hub.knows_ranges, hub.sent_bytes = False, []
    assert (hub.build(ROOT), hub.sent_bytes) == (TEXTS * 9, [len(hub.files["a.jsonl"])])
    for absent in (f"{ROOT}/b.jsonl", f"{ROOT}/b/*", "hf://datasets/team/other"):
        assert "No such file" in hub.build(absent)
