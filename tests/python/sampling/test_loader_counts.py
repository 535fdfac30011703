"""The one pass over a large packed dataset, which all processes share."""

import json
import subprocess
import sys

import numpy
import pytest

from made_datasets import write_zero_pair
from tokenmill import Loader

OPTIONS = {"batch_size": 8, "length": 512, "layout": "packed"}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    lengths = numpy.random.default_rng(0).integers(1, 600, 1_700_000)
    return str(write_zero_pair(tmp_path_factory.mktemp("rows") / "pair", lengths))


def rows_at(loader, step):
    return [(row["row"], row["start"]) for row in loader.trace(step)]


def test_ranks_that_count_together_agree_with_a_walk_through_the_epoch(large, cache):
    script = (
        "import json, sys, tokenmill; print(len(tokenmill.Loader(sys.argv[1], **json.loads(sys.argv[2]))))"
    )
    commands = [
        [sys.executable, "-c", script, large, json.dumps({**OPTIONS, "rank": rank, "world_size": 4})]
        for rank in range(4)
    ]
    walker, walked = Loader(large, **OPTIONS, rank=0, world_size=4), []
    while walker.epoch == 0:
        walked.append(walker.step)
        walker.seek(walker.step + 1)
    assert not (cache / "counts").exists()
    ranks = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    assert [int(rank.communicate()[0]) for rank in ranks] == [len(walked)] * 4
    assert rows_at(Loader(large, **OPTIONS, rank=0, world_size=4), walked[-5]) == rows_at(walker, walked[-5])


def test_counts_are_reused_by_any_mix_mended_when_damaged_and_cleared(large, cache, tmp_path, cli):
    steps = len(Loader(large, **OPTIONS))
    (file,) = (cache / "counts").iterdir()
    content, written = file.read_bytes(), file.stat().st_mtime_ns
    Loader(large, **OPTIONS).set_epoch(5)
    Loader({large: 9, write_zero_pair(tmp_path / "small", numpy.array([5])): 1}, **OPTIONS).trace(10**7)
    assert (list((cache / "counts").iterdir()), file.stat().st_mtime_ns) == ([file], written)

    file.write_bytes(b"\x07" + content[1:-100])
    assert len(Loader(large, **OPTIONS)) == steps
    assert file.read_bytes() == content
    assert len(Loader(large, **OPTIONS, overflow="drop")) < steps
    cli("cache", "clear")
    assert not list((cache / "counts").iterdir())


def test_a_cache_that_cannot_be_written_changes_nothing(large, monkeypatch):
    steps = len(Loader(large, **OPTIONS))
    monkeypatch.setenv("TOKENMILL_CACHE", f"{large}.idx")
    assert len(Loader(large, **OPTIONS)) == steps


@pytest.mark.parametrize("layout", ["packed", "padded"])
def test_a_thousand_ranks_serve_the_global_batch_of_one(large, layout):
    options = {**OPTIONS, "layout": layout}
    alone = Loader(large, **options | {"batch_size": 8 * 1024})
    rank = Loader(large, **options, rank=1000, world_size=1024)
    for step, batch in zip(range(3), rank, strict=False):
        lines = [row for row in alone.trace(step) if 8000 <= row["line"] < 8008]
        assert (batch.get("segment_ids", batch.get("attention_mask")) != 0).sum() == sum(
            row["stop"] - row["start"] for row in lines
        )
        assert rows_at(rank, step) == rows_at(alone, step)
