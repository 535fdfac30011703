"""`inspect`, against figures that NumPy and `tokenizers` give for the same rows."""

import collections
import json
import os
import pickle
import random
import re
from html.parser import HTMLParser

import numpy
import pytest
import tokenizers

import tokenmill
from building import TOKENIZER, jsonl, many_texts, write
from made_datasets import write_pair
from proteins import write_esm

REFERENCE = tokenizers.Tokenizer.from_file(str(TOKENIZER / "tokenizer.json"))
EOS = REFERENCE.token_to_id("<|endoftext|>")
HOSTILE = '</span><script>alert(1)</script><img src=x onerror="alert(2)">&amp; \x1b[31m\u202e⟦x⟧│ 🙂\n'


def kinds(report):
    return {warning["kind"]: warning["row"] for warning in report["warnings"]}


def with_labels(dataset, trains):
    """Adds the column that chat datasets have; trains(row, position) picks the trained tokens."""
    rows = [row["input_ids"].tolist() for row in dataset]
    labels = [id if trains(row, at) else -100 for row, ids in enumerate(rows) for at, id in enumerate(ids)]
    write(dataset.path / "labels.bin", numpy.array(labels, "<i4").tobytes())
    manifest = dataset.manifest
    manifest["columns"].append({"name": "labels", "layout": "ragged", "dtype": "int32", "index": "input_ids"})
    manifest["parts"][0]["files"]["labels.bin"] = {"bytes": 4 * len(labels), "xxh128": ""}
    write(dataset.path / "manifest.json", json.dumps(manifest))
    return tokenmill.open(dataset.path)


@pytest.mark.parametrize("dtype", ["u2", "i4", "i8"])
def test_statistics_of_random_rows_on_any_count_of_threads(dtype, cli, tmp_path):
    rng = random.Random(dtype)
    rows = [rng.choices(range(300), k=int(rng.paretovariate(0.9)) % 50_000) for _ in range(40_000)]
    prefix = write_pair(tmp_path / "pair", rows, dtype)
    report, other = (json.loads(cli("inspect", prefix, "--json", "--threads", n).stdout) for n in (1, 5))
    assert report == other == tokenmill.open(prefix).inspect()

    lengths = numpy.array([len(row) for row in rows])
    assert (report["rows"], report["tokens"]) == (len(rows), lengths.sum())
    for name, level in {"min": 0, "p10": 10, "p50": 50, "p90": 90, "p99": 99, "max": 100}.items():
        assert report["lengths"][name] == numpy.percentile(lengths, level, method="inverted_cdf")
    bins = report["lengths"]["histogram"]
    assert sum(bin["rows"] for bin in bins) == len(rows)
    for bin in bins:
        assert bin["rows"] == ((lengths >= bin["from"]) & (lengths <= bin["to"])).sum()
    for cut in report["lengths"]["would_cut"]:
        excess = (lengths - cut["length"]).clip(0)
        assert (cut["rows"], cut["tokens"]) == (numpy.count_nonzero(excess), excess.sum())
    counts = collections.Counter(id for row in rows for id in row)
    commonest = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:20]
    assert [(token["id"], token["count"]) for token in report["frequent_tokens"]] == commonest
    assert report["duplicate_rows"] == len(rows) - len(set(map(tuple, rows)))


def test_a_sound_build_is_described_without_warnings(build, cli):
    texts = many_texts(50)
    name = "long-" * 20 + "a.jsonl"
    dataset = build.file(name, jsonl([*texts, ""]))
    report = dataset.inspect()
    assert report["warnings"] == []
    assert report["bytes_per_token"] == pytest.approx(len("".join(texts).encode()) / dataset.tokens)
    assert report["shares"] == {"trained": 1, "unknown": 0, "cut": 0, "dropped": pytest.approx(1 / 51)}
    text = cli("inspect", dataset.path).stdout
    for expected in (name, f'after it {EOS} ("<|endoftext|>")', "2.0% of 51 records: 1 empty", "###"):
        assert expected in text

    cut = sum(len(REFERENCE.encode(text).ids) > 29 for text in texts)
    assert build(iter(texts), max_length=30).inspect()["shares"]["cut"] == pytest.approx(cut / 50)


def test_the_usual_faults_are_warned_of_with_their_first_row(build, tmp_path):
    def faults(rows, tokenizer=build.tokenizer, **layout):
        return kinds(
            tokenmill.open(write_pair(tmp_path / "pair", rows, **layout)).inspect(tokenizer=tokenizer)
        )

    bodies = [[10 + n, 50 + n] for n in range(30)]
    closed = [[*body, EOS] for body in bodies]
    assert faults(closed) == faults(closed, None) == {}
    assert faults(bodies) == faults(bodies, None) | {"missing_end_of_document": 0}
    assert "missing_end_of_document" in faults(bodies, None)
    assert faults([*closed, [5, 6]]) == {"missing_end_of_document": 30}
    assert faults([[5, 6], [7, EOS], [8, EOS]], boundaries=[0, 2, 3]) == {}
    assert faults([*closed, closed[3], closed[1]]) == {"duplicate_rows": 30}
    assert faults([*closed, [-1, EOS], [2**30, EOS]], dtype="i4") == {"ids_out_of_range": 30}
    assert faults([[1, 1, *row] for row in closed], None) == {"doubled_bos": 0}
    assert faults([]) == {}


def test_a_tokenizer_that_does_not_fit(build, tmp_path):
    vocab = {"<unk>": 0, "<s>": 1, "a": 2}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocab, unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("a", 2), ("<s>", 1))
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    report = build(iter(["a b", "<s> a"]), tokenizer=tmp_path / "tokenizer.json").inspect()
    assert kinds(report) == {"doubled_bos": 1, "many_unknowns": None}
    assert report["shares"]["unknown"] == 1 / 8


def test_labels_give_the_trained_share_and_spans(build, cli):
    dataset = build(iter(["one two three four", "five six"]))
    dataset = with_labels(dataset, lambda row, at: at in (1, 2) if row == 0 else at == 0)
    report = dataset.inspect()
    assert report["shares"]["trained"] == pytest.approx(3 / dataset.tokens)
    assert kinds(report) == {"nothing_trained": 1}
    first, second, third, *_ = (REFERENCE.decode([id]) for id in dataset[0]["input_ids"])
    assert f"\n{first}│⟦{second}│{third}⟧│" in cli("inspect", dataset.path, "--row", 0).stdout
    assert dataset[0]._repr_html_().count('class="trained"') == 2


def test_a_row_shows_its_origin_and_cannot_steer_the_terminal(build, cli):
    dataset = build.file("a.jsonl", jsonl(["first", HOSTILE], source="\x1b[2J"), keep=["source"])

    def show(**variables):
        environment = {name: value for name, value in os.environ.items() if "COLOR" not in name}
        return cli("inspect", dataset.path, "--row", 1, env=environment | variables).stdout

    plain, coloured = show(), show(FORCE_COLOR="1")
    assert plain == show(FORCE_COLOR="1", NO_COLOR="1")
    assert "a.jsonl:2" in plain
    assert not re.search("[\x1b\u202e⟦⟧]", plain)
    assert r"\u001b[31m\u202e\u27e6x\u27e7\u2502 🙂\n" in plain.replace("│", "")
    assert re.sub("\x1b\\[[0-9;]*m", "", coloured) == plain.replace("│", "") != coloured

    tokens = json.loads(cli("inspect", dataset.path, "--row", 1, "--json").stdout)["tokens"]
    assert "".join(token["text"] for token in tokens) == HOSTILE + "<|endoftext|>"
    assert [id for token in tokens for id in token["ids"]] == [*REFERENCE.encode(HOSTILE).ids, EOS]
    assert "no row 2 among 2 rows" in cli("inspect", dataset.path, "--row", 2, status=2).stderr
    assert '"input_ids"' in cli("inspect", dataset.path, "--column", "source", status=2).stderr


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.counts = collections.Counter()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.counts.update([tag, *(name for name, _ in attributes)])


def test_data_stays_text_in_pages_and_notebooks(build, cli, tmp_path):
    output = tmp_path / "<img src=x>"
    dataset = build.file(
        "<img>.jsonl", jsonl([HOSTILE, "", HOSTILE * 99], note=HOSTILE), keep=["note"], output=output
    )
    cli("inspect", output, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "tokens left out" in page
    for html, scripts in [(page, 1), (dataset._repr_html_(), 0), (dataset[0]._repr_html_(), 0)]:
        counts = Tags(html).counts
        assert (counts["script"], counts["img"], counts["src"], counts["onerror"]) == (scripts, 0, 0, 0)
        assert counts["data-ids"] > 10
    assert type(pickle.loads(pickle.dumps(dataset[0]))) is dict


def test_a_dataset_without_rows_or_tokens_gets_a_page(cli, tmp_path):
    for rows in ([], [[], []], [[7]]):
        cli("inspect", write_pair(tmp_path / "pair", rows), "--html", tmp_path / "page.html")
        assert not re.search(r"\b(nan|inf)\b", (tmp_path / "page.html").read_text())


def test_a_residue_is_one_byte(build, tmp_path):
    dataset = build(iter(["LAGV", "SERT"]), tokenizer=write_esm(tmp_path / "esm"), kind="protein")
    assert dataset.inspect()["bytes_per_token"] == 8 / 12


def test_a_calibration_set_shows_how_it_was_drawn(cli, tmp_path):
    path = write(tmp_path / "a.jsonl", jsonl(many_texts(50)))
    cli(
        "calibrate",
        "stream",
        path,
        "-t",
        TOKENIZER,
        "-o",
        tmp_path / "out",
        "--samples",
        3,
        "--length",
        8,
        "--seed",
        5,
    )
    assert re.search(r'recipe="stream".*seed=5', cli("inspect", tmp_path / "out/calibration").stdout)
    built = tokenmill.open(tmp_path / "out/calibration").inspect()["built"]
    assert (built["recipe"]["windows"], built["inputs"]["first"]) == (3, [str(path)])
    assert f"24 calibration tokens from {path} with {TOKENIZER}" in cli("cache").stdout
