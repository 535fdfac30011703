"""The benchmark's checks and arithmetic. Its peers are tried in tests/conformance/test_bench.py."""

import importlib
import json
import math
from dataclasses import replace
from types import SimpleNamespace

import pytest


@pytest.fixture
def bench(repository, monkeypatch):
    monkeypatch.syspath_prepend(repository / "bench")
    modules = map(importlib.import_module, ["inputs", "jobs", "measure", "cases"])
    return SimpleNamespace(**{name: value for module in modules for name, value in vars(module).items()})


@pytest.fixture
def build(bench, sample_corpus, sample_tokenizer):
    return bench.Build(
        bench.Corpus("sample", (str(sample_corpus),)), bench.Model("sample", str(sample_tokenizer))
    )


def test_equal_outputs_are_timed(bench, build):
    packed = replace(build, corpus=replace(build.corpus, form="jsonl.gz"))
    case = bench.Case("case", build, [packed, bench.Decode(build.corpus, build.model)])
    bench.check_outputs(case)
    for timing in bench.time_jobs(case, repeats=2):
        assert len(timing.runs) == 2
        assert timing.net < timing.total
        assert timing.peak_mib > 1


@pytest.mark.parametrize("form", ["jsonl", "escaped.jsonl", "csv"])
def test_the_record_parsers_agree_with_simdjson_and_arrow(bench, build, form):
    case = bench.parsing(replace(build.corpus, form=form), build.model)
    assert bench.check_outputs(case) == (case, [])


def test_different_outputs_fail(bench, build):
    with pytest.raises(bench.Failure, match=r"outputs differ .* --no-eod"):
        bench.check_outputs(bench.Case("case", build, witnesses=[replace(build, options=("--no-eod",))]))


def test_a_peer_with_other_output_is_left_out_of_a_race(bench, build):
    same, other = (replace(build, options=options) for options in [("--threads", "1"), ("--no-eod",)])
    case, (note,) = bench.check_outputs(bench.Case("case", build, [other, same], compares_peers=True))
    assert case.rivals == [same] and "outputs differ" in note
    with pytest.raises(bench.Failure, match="no peer gives the same output"):
        bench.check_outputs(bench.Case("case", build, [other], compares_peers=True))


def test_a_failed_job_shows_its_message(bench, build):
    with pytest.raises(bench.Failure, match="no_such_field"):
        bench.check_outputs(bench.Case("case", replace(build, options=("--field", "no_such_field"))))


def test_a_lost_document_fails(bench, build, sample_texts, tmp_path):
    lines = [json.dumps({"text": text}) + "\n" for text in sample_texts[:-1]]
    (tmp_path / "back.jsonl").write_text("".join(lines))
    with pytest.raises(bench.Failure, match=f"document {len(lines)} back"):
        bench.Decode(build.corpus, build.model).digest(tmp_path)


@pytest.mark.parametrize(
    ("measure", "bound", "verdict"),
    [
        ("total", {"at_least": 1.5}, (1.5, True)),
        ("total", {"at_most": 1.2}, (1.5, False)),
        ("net", {"at_least": 1}, (0.5, False)),
        ("seconds", {"at_most": 3}, (2, True)),
        ("peak MiB", {"at_most": 400}, (500, False)),
    ],
)
def test_a_target_counts_the_fastest_rival(bench, measure, bound, verdict):
    timings = [bench.Timing("job", [], *row) for row in [(2, 1, 500), (3, 2, 10), (8, 0.5, 10)]]
    assert bench.Target(measure, **bound).judge(timings) == verdict


def test_a_time_lost_in_noise_meets_no_target(bench):
    timings = [bench.Timing("job", [], *row) for row in [(1, -0.01, 1), (3, 2, 1)]]
    value, met = bench.Target("net", at_most=15).judge(timings)
    assert math.isnan(value) and not met


def test_cells_have_names_of_their_own(bench):
    assert len({case.name for case in bench.CASES}) == len(bench.CASES)
