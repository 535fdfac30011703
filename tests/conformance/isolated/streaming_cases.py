"""Training from s3:// on SeaweedFS, and from gs:// and hf:// through their real clients, against mocks."""

import json
import os
import random
import subprocess
import sys

import pytest

import tokenmill
from building import TOKENIZER, column_files
from relay import Fault
from remote_reading import assert_same_batches, files_of, plain, varied_texts
from web_servers import CloudStorage, Hub, serving

# Compares a URL with a folder, in a process whose clients know only this environment.
COMPARE = """
import sys, tokenmill
from remote_reading import assert_same_batches
for name in ("", "/input_ids"):
    for options in ({}, {"layout": "packed", "shuffle": "blocks"}):
        loaders = (tokenmill.Loader(place + name, length=512, pad_id=0, **options) for place in sys.argv[1:])
        assert_same_batches(*loaders, steps=5)
remote, local = map(tokenmill.open, sys.argv[1:])
assert remote.decode(7) == local.decode(7)
remote.verify()
"""


def compare(url, folder, **variables):
    path = os.pathsep.join(map(str, sys.path))
    command = [sys.executable, "-c", COMPARE, url, folder]
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return tokenmill.build(
        iter(varied_texts(20_000)), TOKENIZER, tmp_path_factory.mktemp("local") / "data"
    ).path


@pytest.fixture
def url(s3, local):
    s3.relay.reset()
    s3.put(f"{local}/", "bucket/train data+1/", recursive=True)
    s3.relay.reset()
    yield "s3://bucket/train data+1"
    s3.relay.reset()


@pytest.mark.parametrize("shuffle", [True, "blocks"])
@pytest.mark.parametrize("layout", ["windows", "packed"])
def test_an_epoch_through_a_bad_network(s3, url, local, layout, shuffle):
    pick, flipped = random.Random(0), set()
    faults = [
        Fault(status=503),
        Fault(status=500),
        Fault(cut_down=999),
        Fault(shorten=5000),
        Fault(delay=600),
    ]

    def fault(request):
        if request.path.partition("?")[0].endswith(".bin") and not flipped:
            flipped.add(True)
            return Fault(flip=3)
        return pick.choice(faults) if pick.random() < 0.05 else None

    s3.relay.delay, s3.relay.fault = 0.02, fault
    options = {"layout": layout, "shuffle": shuffle, "rank": 1, "world_size": 2}
    remote = tokenmill.Loader(url, **options)
    assert_same_batches(remote, tokenmill.Loader(local, **options))
    assert remote.report(tokens=False)["remote"]["repeated_requests"] > 0
    assert all("X-Amz-Signature" in request.path for request in s3.relay.requests)


def test_the_first_batch_takes_a_request_for_each_line_and_two_more(s3, url):
    loader = tokenmill.Loader(url, batch_size=8, threads=0)
    next(iter(loader))
    assert loader.report(tokens=False)["remote"]["requests"] == len(s3.relay.requests) <= 10


def test_a_dataset_that_is_built_anew_under_a_reader(s3, url):
    loader = tokenmill.Loader(url, threads=0)
    next(iter(loader))
    tokenmill.build(reversed(varied_texts(20_000)), TOKENIZER, url)
    with pytest.raises(tokenmill.DatasetError, match="has been replaced"):
        next(iter(loader))
    s3.rm(url, recursive=True)
    with pytest.raises(tokenmill.DatasetError, match="is not a dataset"):
        tokenmill.open(url)


def test_keys_from_the_url_or_a_profile_and_wrong_ones(url, local, tmp_path):
    key, secret = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    done = compare(url.replace("//", f"//{key}:{secret}@"), local, AWS_SECRET_ACCESS_KEY="wrong")
    assert (done.returncode, done.stderr) == (0, "")
    (tmp_path / "keys").write_text(f"[team]\naws_access_key_id={key}\naws_secret_access_key={secret}\n")
    profile = {"AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "keys"), "FSSPEC_S3_PROFILE": "team"}
    done = compare(url, local, AWS_SECRET_ACCESS_KEY="wrong", **profile)
    assert (done.returncode, done.stderr) == (0, "")
    refused = compare(url.replace("//", f"//{key}:{secret}x@"), local).stderr
    assert f"{url}/manifest.json: PermissionError" in refused
    assert "SECRET" not in refused and "X-Amz" not in refused


def test_a_bucket_that_refuses_signed_links(s3, url, local):
    s3.relay.fault = lambda request: Fault(status=403) if "X-Amz-Signature" in request.path else None
    done = compare(url, local)
    assert (done.returncode, done.stderr) == (0, "")
    assert sum("X-Amz-Signature" in request.path for request in s3.relay.requests) == 2


def test_a_bucket_in_another_region(s3, url, local):
    moved = Fault(status=301, headers={"x-amz-bucket-region": "eu-north-1"})
    s3.relay.fault = lambda request: None if "eu-north-1" in request.path else moved
    done = compare(url, local)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_sequences_in_torchs_workers(url, local, start):
    from torch.utils.data import DataLoader

    def batches(place, **options):
        data = tokenmill.Sequences(place, layout="packed", columns=[])
        return list(map(plain, DataLoader(data, batch_size=16, collate_fn=data.collate, **options)))

    assert batches(url, num_workers=2, multiprocessing_context=start) == batches(local)


def test_ranks_share_the_disk_cache_and_a_kill_harms_nothing(s3, url, local, tmp_path):
    variables = {"TOKENMILL_DISK_CACHE": "64M", "TOKENMILL_CACHE": str(tmp_path)}
    script = "import sys, tokenmill\n"
    script += "for _ in tokenmill.Loader(sys.argv[1], drop_last=False, pad_id=0, **{}): print()"

    def start(**options):
        command = [sys.executable, "-uc", script.format(json.dumps(options)), url]
        return subprocess.Popen(command, env={**os.environ, **variables}, stdout=subprocess.PIPE)

    with start() as killed:
        killed.stdout.read(5)
        killed.kill()
    for rank in [start(rank=n, world_size=2) for n in range(2)]:
        rank.communicate()
        assert rank.returncode == 0
    s3.relay.reset()
    with start(seed=1) as later:
        later.communicate()
    assert later.returncode == 0 and len(s3.relay.requests) == 1
    assert [path.stat().st_size <= 64 << 20 for path in tmp_path.iterdir()] == [True]


def test_an_operation_from_s3(url, local, tmp_path):
    results = [
        tokenmill.select(place, tmp_path / str(n), shuffle=True) for n, place in enumerate((url, local))
    ]
    assert column_files(results[0].path) == column_files(results[1].path)


@pytest.mark.parametrize(
    ("handler", "root", "variable"),
    [
        (CloudStorage, "gs://corpus", "STORAGE_EMULATOR_HOST"),
        (Hub, "hf://datasets/team/corpus", "HF_ENDPOINT"),
    ],
)
def test_a_mock(local, handler, root, variable):
    with serving(handler) as server:
        server.files, server.cuts = files_of(local, "data"), [3000] * 3
        settings = {
            variable: server.url,
            "FSSPEC_GS_TOKEN": "anon",
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        }
        done = compare(f"{root}/data", local, **settings)
        assert done.returncode == 0, done.stderr
        assert not server.cuts
        assert sum(path.startswith("/api/") for _, path, _ in server.requests) <= 4
        assert "is not a dataset" in compare(f"{root}/absent", local, **settings).stderr
