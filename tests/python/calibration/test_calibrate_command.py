"""`tokenmill calibrate`, and its downloads from a server on the loopback interface."""

import functools
import gzip
import hashlib
import io
import json
import subprocess

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import safetensors.numpy
import tokenizers

import gptq_recipes
import tokenmill
from building import TOKENIZER, jsonl, write
from calibrating import PTB_PATH, documents, manifest_of, serving, write_corpora
from gptq_recipes import FILES, RECIPES, read_rows
from tokenmill._io.corpora import checked_file

REFERENCE = tokenizers.Tokenizer.from_file(str(TOKENIZER / "tokenizer.json"))
SMALL = ["-t", TOKENIZER, "--samples", 8, "--length", 24]


@functools.cache
def encode(text):
    return REFERENCE.encode(text).ids


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    return write_corpora(tmp_path_factory.mktemp("corpora"))


def rows_of(folder):
    return [row["input_ids"].tolist() for row in tokenmill.open(folder)]


def sets_in(output):
    (stream,) = rows_of(output / "evaluation")
    return rows_of(output / "calibration"), stream


@pytest.mark.parametrize("name", RECIPES)
def test_datasets_exports_and_origins(name, cli, corpora, tmp_path):
    output = tmp_path / "out"
    exports = ["--export", "npy", "--export", "safetensors"]
    done = cli(
        "calibrate", name, *SMALL, "--seed", -5, "--data-dir", corpora, "-o", output, *exports, "--json"
    )
    samples, stream = gptq_recipes.load(name, corpora, encode, 8, 5, 24)
    assert sets_in(output) == (samples, stream)
    for part, expected in ("calibration", samples), ("evaluation", [stream]):
        cli("verify", output / part)
        tensors = safetensors.numpy.load_file(output / f"{part}.safetensors")
        for array in np.load(output / f"{part}.npy"), tensors["input_ids"]:
            assert array.dtype == np.int64 and array.tolist() == expected

    dataset = tokenmill.open(output / "calibration")
    assert dataset.decode(0) == REFERENCE.decode(samples[0], skip_special_tokens=False)
    described = dataset.manifest["build"]
    assert described == manifest_of(output)["calibration"] == json.loads(done.stdout)["calibration"]
    assert (described["recipe"], described["variant"], described["seed"]) == (name, "gptq", 5)
    file = corpora / FILES[name][0]
    built = tokenmill.build(file, TOKENIZER, tmp_path / "built")
    digest = json.loads((built.path / "sources.jsonl").read_text())["digest"]
    assert described["sources"] == [{"file": str(file), "bytes": file.stat().st_size, "xxh128": digest}]
    rows = read_rows(file)
    for number, (origin, sample) in enumerate(zip(described["origins"], samples, strict=True)):
        text = rows[origin["row"]] if "row" in origin else described["join"].join(rows)
        assert encode(text)[origin["start"] :][:24] == sample
        assert dataset.origin(number) == ((str(file), origin["row"] + 1) if "row" in origin else None)


def test_the_default_set_holds_exactly_what_was_asked_for(cli, tmp_path):
    tokenizer = tokenizers.Tokenizer.from_str(REFERENCE.to_str())
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 7)])
    model = write(tmp_path / "tokenizer.json", tokenizer.to_str())
    texts = documents(300)
    cli("calibrate", "stream", "-", "-t", model, "-o", tmp_path / "out", input=jsonl(texts).decode())
    dataset = tokenmill.open(tmp_path / "out/calibration")
    assert dataset.tokens == 262_144
    assert rows_of(dataset.path) == gptq_recipes.from_stream(
        tokenizer.encode("\n\n".join(texts)).ids, 128, 0, 2048
    )
    described = dataset.manifest["build"]
    assert (described["recipe"], described["seed"]) == ("stream", 0)
    assert described["special_ids"] == {"once_per": "stream", "before": [7], "after": []}

    few = jsonl(texts[:3]).decode()
    done = cli("calibrate", "stream", "-", "-t", model, "-o", tmp_path / "out", input=few, status=1)
    assert "a window of 2,048 needs at least 2,049" in done.stderr
    assert tokenmill.open(dataset.path).tokens == 262_144


def test_threads_and_the_cache_change_no_byte(cli, native_command, corpora, tmp_path, monkeypatch):
    def run(threads):
        arguments = [
            "calibrate",
            "c4",
            *SMALL,
            "--data-dir",
            corpora,
            "-o",
            tmp_path / "out",
            "--threads",
            threads,
        ]
        subprocess.run([native_command, *map(str, arguments)], check=True, capture_output=True)
        files = (tmp_path / "out").rglob("*")
        return {file: file.read_bytes() for file in files if file.suffix in (".bin", ".idx")}, manifest_of(
            tmp_path / "out"
        )

    first = run(1)
    assert run(1) == first
    assert len(json.loads(cli("cache", "--json").stdout)["datasets"]) == 2
    assert json.loads(cli("cache", "clear", "--json").stdout)["datasets"] == []
    assert run(7) == first


def test_own_data_and_datasets(cli, tmp_path):
    texts = documents(200)
    files = (
        write(tmp_path / "a.jsonl", jsonl(texts[:90]) + b"{\n"),
        write(tmp_path / "b.jsonl", jsonl(texts[90:])),
    )
    done = cli("calibrate", "documents", *files, *SMALL, "--bad-records", "skip", "-o", tmp_path / "out")
    assert "dropped  1 invalid_json" in done.stderr
    dataset = tokenmill.open(tmp_path / "out/calibration")
    assert rows_of(dataset.path) == gptq_recipes.from_documents(texts, encode, 8, 0, 24)
    assert f"from {len(set(map(dataset.origin, range(8))))} of 200 rows" in done.stderr
    for number, origin in enumerate(dataset.manifest["build"]["origins"]):
        source, line = (0, origin["row"] + 1) if origin["row"] < 90 else (1, origin["row"] - 89)
        assert dataset.origin(number) == (str(files[source]), line)

    built = tokenmill.build(iter(texts), TOKENIZER, tmp_path / "built", eod=False, keep_empty=True)
    cli("calibrate", "documents", built.path, *SMALL[2:], "-o", tmp_path / "again")
    assert cli("decode", tmp_path / "again/calibration").stdout == cli("decode", dataset.path).stdout
    cli("calibrate", "documents", built.path / "input_ids", *SMALL[2:], "-o", tmp_path / "again")
    assert rows_of(tmp_path / "again/calibration") == rows_of(dataset.path)


def test_either_set_alone(cli, corpora, tmp_path):
    for flags, left in (["--samples", 0], "evaluation"), (["--no-evaluation"], "calibration"):
        cli("calibrate", "ptb", *SMALL, "--data-dir", corpora, "-o", tmp_path / "out", *flags)
        assert {path.name for path in (tmp_path / "out").iterdir()} == {left, "manifest.json"}


def test_nothing_of_the_user_s_is_replaced(cli, corpora, tmp_path):
    assert "never overwritten" in cli("calibrate", "ptb", *SMALL, "-o", corpora, status=1).stderr
    built = tokenmill.build(iter(documents(50)), TOKENIZER, tmp_path / "built")
    assert (
        "inside the output"
        in cli("calibrate", "stream", built.path, *SMALL, "-o", built.path, status=1).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pile", *SMALL], "unknown recipe"),
        (["ptb"], "--tokenizer is required"),
        (["ptb", "a.jsonl", *SMALL], "--data-dir"),
        (["ptb", *SMALL, "--field", "body"], "--field is for"),
        (["ptb", *SMALL, "--samples", 0, "--no-evaluation"], "nothing to write"),
        (["stream", *SMALL], "no inputs"),
        (["stream", "-", *SMALL, "--variant", "wanda"], "--variant is for"),
    ],
)
def test_bad_usage(arguments, message, cli, tmp_path):
    assert message in cli("calibrate", *arguments, "-o", tmp_path / "out", status=2).stderr


def hub_files(corpora):
    files = {}
    for split in "train", "test":
        packed = io.BytesIO()
        pyarrow.parquet.write_table(pyarrow.table({"text": read_rows(corpora / f"wiki.{split}.raw")}), packed)
        path = f"/datasets/Salesforce/wikitext/resolve/main/wikitext-2-raw-v1/{split}-00000-of-00001.parquet"
        files[path] = packed.getvalue()
    for name in FILES["c4"]:
        files[f"/datasets/allenai/c4/resolve/main/en/{name}.gz"] = gzip.compress(
            (corpora / name).read_bytes()
        )
    return files


def test_the_hub_s_files_are_downloaded_once(cli, native_command, corpora, tmp_path):
    files = hub_files(corpora)
    with serving(files, tmp_path) as (variables, fetched):
        native = [native_command, "calibrate", "c4-new", *map(str, SMALL), "-o", tmp_path / "out"]
        assert (
            "pip install tokenmill"
            in subprocess.run(native, env=variables, capture_output=True, text=True).stderr
        )
        for name in "wikitext2", "c4", "c4":
            cli("calibrate", name, *SMALL, "-o", tmp_path / "out", env=variables)
            assert sets_in(tmp_path / "out") == gptq_recipes.load(name, corpora, encode, 8, 0, 24)
    assert sorted(fetched) == sorted(files)
    subprocess.run(native, env=variables, check=True, capture_output=True)
    assert sets_in(tmp_path / "out") == gptq_recipes.load("c4-new", corpora, encode, 8, 0, 24)


@pytest.mark.parametrize(("name", "cause"), [("c4", "404"), ("ptb", "have the SHA-256")])
def test_a_failed_download_says_what_to_put_where(name, cause, cli, corpora, tmp_path):
    place = tmp_path / "cache/corpora" / name
    with serving({f"{PTB_PATH}/ptb.train.txt": b"not the corpus"}, tmp_path) as (variables, _):
        error = cli("calibrate", name, *SMALL, "-o", tmp_path / "out", env=variables, status=1).stderr
        assert cause in error and FILES[name][0] in error and f"into {place}," in error
        assert "Traceback" not in error and not place.exists()
        for file in FILES[name]:
            write(place / file, (corpora / file).read_bytes())
        cli("calibrate", name, *SMALL, "-o", tmp_path / "out", env=variables)
    assert sets_in(tmp_path / "out") == gptq_recipes.load(name, corpora, encode, 8, 0, 24)


def test_a_raw_file_is_kept_if_its_checksum_is_right(tmp_path, monkeypatch):
    with serving({f"{PTB_PATH}/a.txt": b"text"}, tmp_path) as (variables, fetched):
        arguments = (
            variables["TOKENMILL_PTB_URL"] + "/a.txt",
            hashlib.sha256(b"text").hexdigest(),
            tmp_path / "b/a",
        )
        with pytest.raises(OSError, match="HF_HUB_OFFLINE"):
            checked_file(*arguments)
        assert not fetched
        monkeypatch.delenv("HF_HUB_OFFLINE")
        checked_file(*arguments)
    assert [file.read_bytes() for file in (tmp_path / "b").iterdir()] == [b"text"]
