"""`filter --classifier`, against scores that fastText gave: see scripts/make_fasttext_samples.py."""

import json
import random
import struct
from pathlib import Path

import pytest

import tokenmill
from building import column_files, dropped_of, jsonl, lines_of, write
from rule_cases import GOOD

MODELS = Path(__file__).parents[2] / "fuzz/seeds/classifier"
EXPECTED = json.loads((Path(__file__).parents[2] / "data/fasttext-scores.json").read_bytes())
TEXTS = EXPECTED.pop("texts")
SOFTMAX = MODELS / "softmax.bin"


@pytest.fixture
def given(build):
    return build.file("in.jsonl", jsonl(TEXTS))


@pytest.mark.parametrize("name", EXPECTED)
def test_labels_and_scores_are_fasttexts(given, tmp_path, name):
    labels, top_scores, german_scores = zip(*EXPECTED[name], strict=True)
    top = tokenmill.filter(given, tmp_path / "top", classifier=MODELS / name, keep_scores=True)
    assert top["classifier_label"] == list(labels)
    assert list(top["classifier_score"]) == pytest.approx(top_scores, abs=1e-5)
    german = tokenmill.filter(given, tmp_path / "de", classifier=MODELS / name, label="de", score_only=True)
    assert list(german["classifier_score"]) == pytest.approx(german_scores, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "keeps", "reason"),
    [
        ({"label": "de"}, lambda top, score, german: top == "de", "other_label"),
        ({"label": "__label__de,ru"}, lambda top, score, german: top in ("de", "ru"), "other_label"),
        ({"label": ["de"], "min_score": 0.05}, lambda top, score, german: german >= 0.05, "low_score"),
        ({"label": "de", "max_score": 0.05}, lambda top, score, german: german <= 0.05, "high_score"),
        ({"min_score": 0.95}, lambda top, score, german: score >= 0.95, "low_score"),
    ],
)
def test_choosing_rows(given, tmp_path, options, keeps, reason):
    result = tokenmill.filter(given, tmp_path / "out", classifier=SOFTMAX, **options)
    expected = dict(enumerate(EXPECTED["softmax.bin"], 1))
    assert lines_of(result) == [line for line, scores in expected.items() if keeps(*scores)]
    dropped = [(entry["line"], entry["reason"], entry["label"]) for entry in dropped_of(result)]
    assert dropped == [(line, reason, scores[0]) for line, scores in expected.items() if not keeps(*scores)]
    assert dropped


def test_select_tests_the_stored_scores(given, cli, tmp_path):
    cli("filter", given.path, "--classifier", SOFTMAX, "--keep-scores", "-o", tmp_path / "scored")
    where = ["--where", "classifier_label == en", "--where", "classifier_score >= 0.9"]
    cli("select", tmp_path / "scored", *where, "-o", tmp_path / "chosen")
    cli(
        "filter",
        given.path,
        "--classifier",
        SOFTMAX,
        "--label",
        "en",
        "--min-score",
        0.9,
        "-o",
        tmp_path / "out",
    )
    assert lines_of(tokenmill.open(tmp_path / "chosen")) == lines_of(tokenmill.open(tmp_path / "out"))


def test_the_classifier_comes_before_the_rules(build, tmp_path):
    texts = ["der Hund", "the cat", f"Menu\n{GOOD}"]
    options = {"classifier": MODELS / "words_only.bin", "label": "en", "rules": "c4"}
    result = tokenmill.filter(build.file("in.jsonl", jsonl(texts)), tmp_path / "out", **options)
    assert [entry["reason"] for entry in dropped_of(result)] == ["other_label", "too_few_sentences"]
    assert result.decode(0) == GOOD


def test_scores_depend_on_neither_the_rows_before_nor_the_vector_code(
    build, given, cli, tmp_path, monkeypatch
):
    forward = tokenmill.filter(given, tmp_path / "forward", classifier=SOFTMAX, keep_scores=True)
    monkeypatch.setenv("TOKENMILL_SIMD", "portable")
    cli("filter", given.path, "--classifier", SOFTMAX, "--keep-scores", "-o", tmp_path / "portable")
    assert column_files(tmp_path / "portable") == column_files(forward.path)
    backward = build.file("in.jsonl", jsonl(TEXTS[::-1]))
    backward = tokenmill.filter(backward, tmp_path / "backward", classifier=SOFTMAX, keep_scores=True)
    assert list(backward["classifier_score"]) == list(forward["classifier_score"])[::-1]


def test_a_changed_model_is_not_taken_for_the_old_one(given, tmp_path):
    for name in ("hs.bin", "ova.bin"):
        model = write(tmp_path / "model.bin", (MODELS / name).read_bytes())
        result = tokenmill.filter(given, tmp_path / "out", classifier=model, keep_scores=True)
        assert result[0]["classifier_score"] == pytest.approx(EXPECTED[name][0][1], abs=1e-5)


def patched(at, kind, value):
    content = bytearray(SOFTMAX.read_bytes())
    struct.pack_into(kind, content, at % len(content), value)
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a fastText model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not a fastText model"),
        (patched(4, "<i", 13), "version 13"),
        (patched(8, "<i", 20), "not as wide"),
        (patched(8, "<i", 2**30), "over 16,384 dimensions"),
        (patched(32, "<i", 9), "header makes no sense"),
        (patched(36, "<i", 2), "word vectors"),
        (patched(40, "<i", 0), "no buckets"),
        (patched(40, "<i", 2**30), "does not fit the dictionary"),
        (patched(64, "<i", 2**31 - 1), "do not add up"),
        (patched(-4, "<f", float("nan")), "not a finite number"),
        (SOFTMAX.read_bytes() + b"\n", "bytes follow"),
        (SOFTMAX.read_bytes()[:-1], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_model_is_refused(tmp_path, content, message):
    with pytest.raises(tokenmill.DataError, match=f"model.bin: .*{message}"):
        tokenmill.filter("absent", "out", classifier=write(tmp_path / "model.bin", content), label="en")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_cut_anywhere_is_refused(tmp_path, name):
    content = (MODELS / name).read_bytes()
    for size in random.Random(0).sample(range(4, len(content)), 40):
        with pytest.raises(tokenmill.DataError, match="cut short"):
            tokenmill.filter("absent", "out", classifier=write(tmp_path / name, content[:size]), label="en")


def test_wrong_options(tmp_path):
    for options, message in [
        ({"label": "eng"}, 'no "eng" among "en", "de"'),
        ({}, "needs label"),
        ({"min_score": 65}, "from 0 to 1"),
        ({"min_score": 0.9, "max_score": 0.1}, "in order"),
    ]:
        with pytest.raises(ValueError, match=message):
            tokenmill.filter("absent", "out", classifier=SOFTMAX, **options)
    with pytest.raises(FileNotFoundError):
        tokenmill.filter("absent", "out", classifier=tmp_path / "absent.bin", label="en")
    with pytest.raises(tokenmill.DataError, match="regular file"):
        tokenmill.filter("absent", "out", classifier=tmp_path, label="en")
