"""A dataset at a URL gives what its local copy gives, and only what is used is fetched."""

import json
import multiprocessing
import os
import pickle
import random
from pathlib import Path

import numpy
import pytest

import tokenmill
from building import TOKENIZER, column_files, texts_of
from made_datasets import counting_rows, write_legacy_pair, write_pair, write_zero_pair
from relay import Fault
from remote_reading import assert_same_batches, files_of, plain

CASES = [
    ("text", {}),
    ("text", {"labels": "next", "shuffle": False, "length": 777}),
    ("text", {"isolate_rows": True, "columns": ["id"], "rank": 1, "world_size": 3}),
    ("text", {"shuffle": "blocks", "labels": "next", "threads": 3}),
    ("text", {"layout": "packed", "shuffle": "blocks", "rank": 1, "world_size": 2}),
    ("text", {"layout": "padded", "overflow": "crop", "length": 64, "batch_size": 64, "threads": 0}),
    ("text", {"layout": "padded", "max_tokens": 4096, "length": 256}),
    ("chat", {"layout": "packed", "overflow": "cut", "length": 128}),
    ("chat", {"shuffle": "blocks", "overflow": "drop", "length": 128}),
    ("chat", {"layout": "windows", "length": 16, "batch_size": 1, "rank": 7, "world_size": 64}),
    ("single/input_ids", {}),
]


@pytest.mark.parametrize(("name", "options"), CASES)
def test_batches_and_states_are_the_local_ones(web, data, name, options):
    options = {"length": 512, **options}
    remote, local = (tokenmill.Loader(f"{place}/{name}", **options) for place in (web.url, data))
    for _ in range(2):
        assert_same_batches(remote, local)
    report = remote.report()
    assert report.pop("remote")["bytes"] > 0
    assert json.dumps(report).replace(web.url, str(data)) == json.dumps(local.report())


@pytest.mark.parametrize("seed", range(4))
def test_a_run_moves_between_copies_in_little_memory(web, data, seed, monkeypatch):
    monkeypatch.setenv("TOKENMILL_READ_MEMORY", "1M")
    pick = random.Random(seed)
    options = {
        "layout": ["windows", "packed"][seed % 2],
        "shuffle": [True, "blocks"][seed // 2],
        "length": pick.randrange(200, 900),
        "batch_size": 4,
        "columns": [],
        "seed": seed,
    }
    rows = pick.sample(range(3000), 500)

    def loader(first, second):
        view = tokenmill.open(f"{second}/single").select(rows)
        return tokenmill.Loader({f"{first}/text": 2, view: 1, data / "other": 1}, **options)

    local = loader(data, data)
    for places in ((web.url, web.url), (data, web.url), (web.url, data)):
        moved = loader(*places)
        moved.load_state_dict(local.state_dict())
        assert_same_batches(moved, local, steps=pick.randrange(1, 9))
    assert [row["text"] for row in moved.trace(3)] == [row["text"] for row in local.trace(3)]


@pytest.mark.parametrize("write", [write_pair, write_legacy_pair])
@pytest.mark.parametrize("layout", ["windows", "packed"])
def test_bare_pairs(web, tmp_path, write, layout):
    pick = random.Random(0)
    write(tmp_path / "p", counting_rows([pick.choice([0, 1, 5, 200]) for _ in range(1000)]))
    web.server.files |= files_of(tmp_path, "data")
    options = {"layout": layout, "length": 128, "isolate_rows": layout == "windows"}
    remote = tokenmill.Loader(f"{web.url}/p.bin?sig=a/b", **options)
    assert_same_batches(remote, tokenmill.Loader(tmp_path / "p", **options))
    with pytest.raises(tokenmill.DatasetError, match=r"p\.bin is damaged: row \d+ has the id"):
        list(tokenmill.Loader(tokenmill.open(f"{web.url}/p", vocab_size=40_000), length=128))
    del web.server.files["data/p.idx"]
    with pytest.raises(tokenmill.DatasetError, match="half a Megatron pair"):
        tokenmill.open(f"{web.url}/p")


def test_the_first_batch_of_windows_takes_few_requests_and_no_index(web):
    dataset = tokenmill.open(f"{web.url}/text")
    assert [request.path for request in web.relay.requests] == ["/data/text/manifest.json"]
    loader = tokenmill.Loader(dataset, batch_size=4, length=64, threads=0)
    next(iter(loader))
    assert len(web.fetched(".bin")) <= 4 and len(web.relay.requests) <= 8
    counts = loader.report(tokens=False)["remote"]
    assert counts.pop("waited_seconds") > 0
    sent = sum(request.down for request in web.relay.requests)
    assert counts == {"requests": len(web.relay.requests), "repeated_requests": 0, "bytes": sent}
    list(loader)
    assert not web.fetched(".idx")


def test_rows_are_found_in_a_large_index_in_few_requests(web, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_READ_MEMORY", "16M")
    lengths = numpy.random.default_rng(0).integers(0, 4, 500_000)
    lengths[::50_000] = 200_000
    write_zero_pair(tmp_path / "p", lengths)
    web.server.files |= files_of(tmp_path, "data")
    options = {"length": 64, "isolate_rows": True, "threads": 0}
    remote = tokenmill.Loader(f"{web.url}/p", **options)
    assert plain(next(iter(remote))) == plain(next(iter(tokenmill.Loader(tmp_path / "p", **options))))
    assert sum(request.down for request in web.fetched(".idx")) < len(web.server.files["data/p.idx"]) / 4
    assert len(web.fetched(".idx")) < 8 * 20


@pytest.mark.parametrize(("shuffle", "most_requests"), [(True, 260), ("blocks", 70)])
def test_a_rank_fetches_only_what_it_serves(web, tmp_path, shuffle, most_requests, monkeypatch):
    monkeypatch.setenv("TOKENMILL_READ_MEMORY", "16M")
    write_zero_pair(tmp_path / "p", numpy.full(2048, 2048))
    web.server.files |= files_of(tmp_path, "data")
    loader = tokenmill.Loader(f"{web.url}/p", length=2048, shuffle=shuffle, rank=3, world_size=8)
    served = sum(2 * batch["input_ids"].size for batch in loader)
    assert served <= sum(request.down for request in web.fetched(".bin")) <= 1.1 * served
    assert len(web.fetched(".bin")) <= most_requests


def test_ranges_are_fetched_ahead_and_side_by_side(web, tmp_path):
    write_zero_pair(tmp_path / "p", numpy.full(1024, 2048))
    web.server.files |= files_of(tmp_path, "data")
    loader = tokenmill.Loader(f"{web.url}/p", batch_size=1, length=2048, threads=0)
    sequences = tokenmill.Sequences(f"{web.url}/p", length=2048, format="numpy")
    for reader, items in ((loader, iter(loader)), (sequences, (sequences[i] for i in range(2, 999, 3)))):
        before = reader.report(tokens=False)["remote"]["requests"]
        for _ in range(20):
            next(items)
        # Requests start in order, so all earlier ones have once a later one is answered.
        tokenmill.open(f"{web.url}/text")
        assert 40 <= reader.report(tokens=False)["remote"]["requests"] - before <= 110


@pytest.mark.parametrize("options", [{"layout": "packed"}, {"shuffle": "blocks"}])
def test_sequences(web, data, options):
    options = {"length": 512, "format": "numpy", "epochs": 2, **options}
    remote, local = (tokenmill.Sequences(f"{place}/text", **options) for place in (web.url, data))
    numbers = [*range(len(local) - 40, len(local)), *random.Random(0).sample(range(len(local)), 20)]
    assert [plain(remote[n]) for n in numbers] == [plain(local[n]) for n in numbers]
    for first in range(0, 64, 8):
        batch = range(first, first + 8)
        assert list(map(plain, remote.__getitems__(batch))) == [plain(local[n]) for n in batch]


def test_rows_views_and_tables(web, data, cache):
    remote, local = tokenmill.open(f"{web.url}/text"), tokenmill.open(data / "text")
    assert repr(remote) == repr(local).replace(str(data), web.url)
    first = remote[5]["input_ids"]
    rows = [2999, 0, 1000, 999]
    assert list(map(list, remote[rows]["input_ids"])) == list(map(list, local[rows]["input_ids"]))
    assert [(remote.decode(n), remote.origin(n)) for n in rows] == [
        (local.decode(n), local.origin(n)) for n in rows
    ]
    assert remote.to_arrow() == local.to_arrow()
    assert remote.search("2998 ") == local.search("2998 ") != []
    remote.verify()
    del remote
    assert list(first) == list(local[5]["input_ids"])
    assert not list(cache.rglob("*.bin"))


def test_commands_and_operations_need_no_copy(web, data, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_READ_MEMORY", "1M")
    url = f"{web.url}/text"
    assert cli("decode", url).stdout == cli("decode", data / "text").stdout
    assert len(web.fetched("input_ids.bin")) < 60
    remote, local = tokenmill.open(url), tokenmill.open(data / "text")
    # No file can be made there any more, not even one without a name.
    monkeypatch.setattr(remote, "_tokenizer", local.tokenizer)
    monkeypatch.setenv("TOKENMILL_CACHE", "/dev/null/cache")
    for name, operation in {
        "shuffled": lambda source, out: tokenmill.select(source, out, shuffle=True, min_length=40),
        "merged": lambda source, out: tokenmill.merge([source, source], out),
        "view": lambda source, out: source.select(range(2900, 0, -41)).save(out),
    }.items():
        results = [operation(source, tmp_path / f"{name}{n}") for n, source in enumerate((remote, local))]
        assert column_files(results[0].path) == column_files(results[1].path), name
    assert remote.inspect(tokenizer=TOKENIZER) == local.inspect(tokenizer=TOKENIZER) | {"path": url}


def test_other_readers_keep_no_rows_on_the_disk(web, data, tmp_path, cache):
    remote, local = tokenmill.open(f"{web.url}/single"), tokenmill.open(data / "single")
    assert remote.search("2998 ") and tokenmill.diff(remote, local)["equal"]
    for n, source in enumerate((remote, local)):
        tokenmill.export(source, tmp_path / f"exported{n}", to="nanogpt")
        tokenmill.build(source, TOKENIZER, tmp_path / f"built{n}")
    assert column_files(tmp_path / "built0") == column_files(tmp_path / "built1")
    assert column_files(tmp_path / "exported0") == column_files(tmp_path / "exported1") != {}
    assert f"{cache}/.temporary" not in Path("/proc/self/maps").read_text()


def _rest_of(loader, results):
    results.put([plain(batch) for batch in loader])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_goes_on_with_requests_in_flight(web, data):
    remote, local = (tokenmill.Loader(f"{place}/text", length=512) for place in (web.url, data))
    web.relay.delay = 0.05
    assert_same_batches(remote, local, steps=2)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=_rest_of, args=(remote, results), daemon=True)
    child.start()
    expected = [plain(batch) for batch in local]
    assert results.get(timeout=120) == expected
    assert [plain(batch) for batch in remote] == expected
    child.join()


def test_credentials_are_used_and_never_shown_or_pickled(web):
    dataset = tokenmill.open(web.url.replace("//", "//me:SECRET@") + "/text?sig=SECRET")
    loader = tokenmill.Loader(dataset, length=64)
    next(iter(pickle.loads(pickle.dumps(loader))))
    assert all("authorization" in r.headers and r.path.endswith("?sig=SECRET") for r in web.relay.requests)
    assert b"SECRET" not in pickle.dumps(loader)
    assert "SECRET" not in repr([dataset, loader.report(), loader.state_dict(), dataset.inspect()])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_pool_has_the_credentials_or_says_that_it_lacks_them(web):
    web.relay.fault = lambda request: None if "authorization" in request.headers else Fault(status=401)
    context = multiprocessing.get_context("fork")
    with context.Pool(1) as earlier:
        dataset = tokenmill.open(web.url.replace("//", "//me:SECRET@") + "/other")
        with context.Pool(1) as later:
            assert later.map_async(len, [dataset]).get(100) == [3000]
        for each in (dataset, tokenmill.Loader(dataset), tokenmill.Sequences(dataset)):
            with pytest.raises(tokenmill.Error, match=r"(?s)401.*pickle leaves out the credentials"):
                earlier.map_async(len, [each]).get(100)


def test_curation_needs_no_copy(web, data, cache, tmp_path):
    def files_without_a_name():
        links = (os.path.realpath(link) for link in Path("/proc/self/fd").iterdir())
        return [link for link in links if link.startswith(str(cache)) and link.endswith("(deleted)")]

    remote, local = tokenmill.open(f"{web.url}/text"), tokenmill.open(data / "text")
    items = [{"text": text} for text in texts_of(local)[:200]]
    for name, options in {"dedup": {}, "decontaminate": {"against": items, "ngram": 2}}.items():
        operation = getattr(tokenmill, name)
        results = [
            operation(one, tmp_path / f"{name}{n}", **options) for n, one in enumerate((remote, local))
        ]
        assert column_files(results[0].path) == column_files(results[1].path), name
    assert files_without_a_name() == []
    remote.to_arrow()
    assert files_without_a_name() != []
