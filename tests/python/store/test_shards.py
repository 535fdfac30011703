"""Shards, merged by copy or in place, against one build of the same inputs."""

import csv
import gzip
import io
import json
import random
import shutil
import subprocess
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokenmill
from building import TOKENIZER, column_files, dropped_of, jsonl, many_texts, write
from tokenmill import _core

TEXTS = many_texts(60)
BROKEN_LINES = (
    jsonl(TEXTS[:20])
    + b'{"text": ""}\n\n{"text": 7}\n'
    + jsonl(TEXTS[20:50])
    + b"{oops\n"
    + jsonl(TEXTS[50:])
)


def table(texts, **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows([("A title",), (), ("id", "text"), *enumerate(texts)])
    return out.getvalue()


def parquet(texts):
    out = io.BytesIO()
    pq.write_table(pa.table({"text": texts}), out, row_group_size=7)
    return out.getvalue()


def arrow(texts):
    out, rows = io.BytesIO(), pa.table({"text": texts})
    with pa.ipc.new_file(out, rows.schema) as writer:
        writer.write_table(rows, 7)
    return out.getvalue()


# A file's name, its content, and options.
FILES = {
    "lines": ("a.jsonl", BROKEN_LINES, {}),
    "mark, CR LF, no last end": ("a.jsonl", b"\xef\xbb\xbf" + BROKEN_LINES.replace(b"\n", b"\r\n")[:-2], {}),
    "only CR": ("a.jsonl", BROKEN_LINES.replace(b"\n", b"\r"), {}),
    "UTF-16": ("a.jsonl", jsonl([f"{'語' * 99} {text}" for text in TEXTS]).decode().encode("utf-16"), {}),
    "one long line": ("a.jsonl", jsonl(["a", "long " * 3000, "b"]), {}),
    "too large": ("a.jsonl", jsonl([*TEXTS, "long " * 200_000, *TEXTS]), {"max_record_size": 4096}),
    "array": ("a.json", json.dumps([{"text": text} for text in TEXTS], indent=1), {}),
    "array on one line": ("a.json", json.dumps(TEXTS), {}),
    "array cut off": ("a.json", json.dumps(TEXTS, indent=1)[:3000], {}),
    "quoted line ends": ("a.csv", table([f'{text}\n1,"x"\n' for text in TEXTS]), {}),
    "tabs": ("a.tsv", table([*TEXTS, "", *TEXTS], delimiter="\t"), {"input_format": "tsv-unquoted"}),
    "whole text": ("a.txt", "\n".join(TEXTS), {}),
    "text lines": ("a.txt", "\r\n".join([*TEXTS, "", *TEXTS]), {"input_format": "lines"}),
    "paragraphs": ("a.txt", "\n\n\n".join(TEXTS), {"input_format": "paragraphs"}),
    "separator": ("a.txt", "===".join(TEXTS), {"separator": "=="}),
    "FASTA": ("a.fa", "".join(f">p{i}\nMKV\n{'LA' * i}\n" for i in range(60)), {}),
    "gzip": ("a.jsonl.gz", gzip.compress(BROKEN_LINES), {}),
    "unnamed gzip, cut off": ("a", gzip.compress(jsonl(many_texts(900)))[:-999], {}),
    "Parquet": ("a.parquet", parquet([*TEXTS[:30], None, *TEXTS[30:]]), {}),
    "unnamed Arrow": ("a", arrow(TEXTS), {}),
}


def build_shards(build, inputs, count, folder="shards", **options):
    folder = build.folder / folder
    shutil.rmtree(folder, ignore_errors=True)
    for index in range(count):
        build(inputs, output=folder / str(index), shard=(index, count), **options)
    return folder


def rows_of(dataset):
    return [
        ({name: repr(value) for name, value in row.items()}, dataset.origin(i))
        for i, row in enumerate(dataset)
    ]


def sources_of(dataset):
    lines = map(json.loads, (dataset.path / "sources.jsonl").read_bytes().splitlines())
    return [(line["file"], line["bytes"], line["records"]) for line in lines]


def check_shards(build, inputs, counts, **options):
    whole = build(inputs, **options)
    for count in counts:
        folder = build_shards(build, inputs, count, **options)
        merged = tokenmill.merge(folder, build.folder / "merged")
        parts = tokenmill.Dataset(_core.merge_in_place(folder))
        again = tokenmill.merge(folder, build.folder / "again")
        assert rows_of(parts) == rows_of(whole), count
        for dataset in (merged, again):
            assert column_files(dataset.path) == column_files(whole.path), count
            assert sources_of(dataset) == sources_of(whole), count
        for dataset in (merged, parts, again):
            assert dataset.manifest["records"] == whole.manifest["records"], count
            assert dropped_of(dataset) == dropped_of(whole), count
    return [part["rows"] for part in parts.manifest["parts"]]


@pytest.mark.parametrize("case", FILES)
def test_shards_of_any_file_add_up_to_one_build(build, tmp_path, case):
    name, content, options = FILES[case]
    check_shards(
        build, write(tmp_path / name, content), [2, 7], bad_records="skip", max_bad_share=1, **options
    )


@pytest.mark.parametrize("content", [b'\xef\xbb\xbf"a"\n\n7\n"bc"\n"d"', b'{"text":"a"}\n\n{"text":""}\n'])
def test_a_file_may_be_cut_at_every_byte(build, tmp_path, content):
    content = content.replace(b'"a"\n', b'{"text":"a"}\n').replace(b'"d"', b'{"text":"d"}')
    check_shards(
        build, write(tmp_path / "a.jsonl", content), [len(content) + 1], bad_records="skip", max_bad_share=1
    )


@pytest.mark.parametrize("seed", range(2))
def test_any_mix_of_files(build, tmp_path, seed):
    draw = random.Random(seed)
    plain = [case for case in FILES.values() if not case[2]]
    plain += [
        ("empty.jsonl", b"", {}),
        ("blank.jsonl", b"\n" * 9000, {}),
        ("b.parquet", b"no" * 4000, {}),
        ("b", b"\0" * 9000, {}),
    ]
    files = [
        write(tmp_path / f"in/{i}" / name, content)
        for i, (name, content, _) in enumerate(draw.sample(plain, 12))
    ]
    write(tmp_path / "more/README.md", "passed over")
    write(tmp_path / "more/a.jsonl", jsonl(TEXTS))
    inputs = [files[0], files[0], f"{tmp_path}/in/**/*", tmp_path / "more"]
    check_shards(
        build, inputs, [draw.randint(2, 5), draw.randint(6, 20)], bad_records="skip", max_bad_share=1
    )


@pytest.mark.parametrize(
    "kind", ["jsonl", "csv", "parquet", "dataset", "pair", "table", "list", "small files"]
)
def test_shares_are_even(build, tmp_path, kind):
    texts = [f"document {number:04}" for number in range(400)]
    source = build(iter(texts), output=tmp_path / "source").path
    inputs = {
        "jsonl": lambda: write(tmp_path / "a.jsonl", jsonl(texts)),
        "csv": lambda: write(tmp_path / "a.csv", table(texts)),
        "parquet": lambda: write(tmp_path / "a.parquet", parquet(texts)),
        "dataset": lambda: source,
        "pair": lambda: source / "input_ids",
        "table": lambda: pa.table({"text": texts}),
        "list": lambda: [{"text": text} for text in texts],
        "small files": lambda: [write(tmp_path / f"{i}.jsonl", jsonl(texts[i::40])) for i in range(40)],
    }[kind]()
    rows = check_shards(build, inputs, [4], input_tokenizer=TOKENIZER)
    assert all(90 <= count <= 110 for count in rows), rows


def test_prompts_are_numbered_through_and_keep_their_own_idx(build, tmp_path):
    records = [
        {"text": text, "label": i % 2, **({"idx": i % 5} if i % 3 else {})} for i, text in enumerate(TEXTS)
    ]
    file = write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))
    check_shards(build, file, [3], kind="prompt")
    assert [row["idx"] for row in tokenmill.open(tmp_path / "shards")] == [
        i % 5 if i % 3 else i for i in range(60)
    ]


def test_chats_and_proteins(build, tmp_path, repository):
    sample = repository / "examples/sample"
    check_shards(
        build,
        sample / "chats.jsonl",
        [4],
        kind="chat",
        chat_template=sample / "chat_template.jinja",
        row_per_answer=True,
    )
    vocabulary = write(
        tmp_path / "esm/vocab.txt", "\n".join(["<cls>", "<pad>", "<eos>", "<unk>", *"MKVLA", "<mask>"])
    )
    write(tmp_path / "esm/tokenizer_config.json", '{"tokenizer_class": "EsmTokenizer"}')
    check_shards(
        build,
        write(tmp_path / "a.fa", FILES["FASTA"][1]),
        [4],
        kind="protein",
        keep_case=True,
        tokenizer=vocabulary.parent,
    )


def test_the_validation_share_is_split_off_by_the_merge(build, tmp_path, cli):
    file = write(tmp_path / "a.jsonl", jsonl(TEXTS))
    build(file, validation_share=0.2)
    folder = build_shards(build, file, 3, validation_share=0.2)
    assert "Merge with -o" in cli("merge", folder, "--in-place", status=1).stderr
    cli("merge", folder, "-o", tmp_path / "merged")
    for split in ("train", "validation"):
        assert column_files(tmp_path / "merged" / split) == column_files(build.output / split)


def test_every_reader_takes_parts_as_one(build, tmp_path, cli):
    file = write(tmp_path / "a.jsonl", jsonl(["", *TEXTS[:30], "long " * 900, "", *TEXTS[30:]]))
    whole, folder = build(file), build_shards(build, file, 9)
    before = {path: path.stat().st_ino for path in folder.glob("*/*.bin")}
    assert "dropped  2 empty" in cli("merge", folder, "--in-place").stderr
    assert before == {path: path.stat().st_ino for path in folder.rglob("*.bin")}
    parts = tokenmill.open(folder)
    assert 0 in [part["rows"] for part in parts.manifest["parts"]]

    cli("verify", folder)
    assert cli("decode", folder).stdout == cli("decode", whole.path).stdout
    for name in ("rows", "tokens", "lengths", "warnings"):
        assert parts.inspect()[name] == whole.inspect()[name]
    for layout in ("windows", "padded", "packed"):
        ours, theirs = (
            [
                batch["input_ids"].tolist()
                for batch in tokenmill.Loader(
                    data, batch_size=2, length=4096 if layout == "padded" else 64, layout=layout
                )
            ]
            for data in (parts, whole)
        )
        assert ours == theirs
    assert rows_of(tokenmill.prompts.pair(parts, parts)) == rows_of(tokenmill.prompts.pair(whole, whole))
    anew = build(folder, output=tmp_path / "anew")
    assert (anew.path / "input_ids.bin").read_bytes() == (whole.path / "input_ids.bin").read_bytes()
    cli("merge", folder, "-o", folder)
    assert column_files(folder) == column_files(whole.path)


def test_merge_takes_each_shard_of_one_build_once(build, tmp_path, cli):
    file = write(tmp_path / "a.jsonl", jsonl(TEXTS))
    for index in range(6):
        cli("build", file, "-t", TOKENIZER, "-o", tmp_path / f"s/{index}", "--shard", f"{index}/6")
    shards = sorted((tmp_path / "s").iterdir())
    cli("merge", *reversed(shards), "-o", tmp_path / "all")
    assert column_files(tmp_path / "all") == column_files(build(file).path)

    def refusal(*datasets):
        message = cli("merge", *datasets, "-o", tmp_path / "no", status=1).stderr
        assert not (tmp_path / "no").exists()
        return message

    def other(inputs, **options):
        return build(inputs, output=tmp_path / "other", **options).path

    assert "of 6 shards, these are missing: 0,2-3,5" in refusal(shards[1], shards[4])
    assert "shard 2/6 is given twice" in refusal(*shards, shutil.copytree(shards[2], tmp_path / "copy"))
    assert "counts of shards differ" in refusal(*shards[:5], other(file, shard="6/7"))
    assert "options or tokenizers differ" in refusal(*shards[:5], other(file, shard="5/6", max_length=9))
    assert "inputs differ" in refusal(*shards[:5], other(write(file, jsonl(TEXTS[1:])), shard="5/6"))
    assert "is no shard" in refusal(*shards, build.output)
    (shards[3] / "input_ids.bin").write_bytes(b"")
    assert "3/input_ids.bin is missing or" in cli("merge", tmp_path / "s", "--in-place", status=1).stderr
    shutil.rmtree(shards[3])
    assert "missing: 3" in cli("merge", tmp_path / "s", "--in-place", status=1).stderr
    assert not (tmp_path / "s/manifest.json").exists()


def test_merging_in_place_overwrites_nothing_of_the_users(build, tmp_path, cli):
    folder = build_shards(build, write(tmp_path / "a.jsonl", jsonl(TEXTS)), 2)
    own = write(folder / "tokenizer/tokenizer.json", "mine")
    assert "would be overwritten" in cli("merge", folder, "--in-place", status=1).stderr
    assert own.read_text() == "mine"
    assert "rows of its own" in cli("merge", folder / "0", "--in-place", status=1).stderr
    cli("merge", folder, status=2)


def test_a_shard_names_the_true_line_of_a_bad_record(build, tmp_path):
    file = write(tmp_path / "a.jsonl", jsonl(TEXTS[:55]) + b"{}\n" + jsonl(TEXTS[55:]))
    with pytest.raises(tokenmill.DataError) as whole:
        build(file)
    with pytest.raises(tokenmill.DataError) as shard:
        build(file, shard=(2, 3))
    assert (str(shard.value), shard.value.line) == (str(whole.value), 56)


def test_the_share_of_bad_records_counts_for_all_shards_together(build, tmp_path):
    file = write(tmp_path / "a.jsonl", jsonl(many_texts(150)) + jsonl([None] * 12, more="x" * 200))
    check_shards(build, file, [8], bad_records="skip")
    with pytest.raises(tokenmill.DataError, match="12 of 162 records are bad"):
        _core.merge_in_place(build_shards(build, file, 8, bad_records="skip", max_bad_share=0.05))


def test_finished_shards_and_their_merge_are_reused(tmp_path, cli):
    file = write(tmp_path / "a.jsonl", jsonl(TEXTS))
    time.sleep(0.1)  # The times of a fresher file are not trusted.

    def is_reused(output, *flags):
        return json.loads(
            cli("build", file, "-t", TOKENIZER, "-o", tmp_path / output, "--json", *flags).stdout
        )["reused"]

    assert [is_reused(f"s/{i}", "--shard", f"{i}/2") for i in (0, 1, 1)] == [False, False, True]
    cli("merge", tmp_path / "s", "-o", tmp_path / "all")
    assert is_reused("all")
    write(file, jsonl(TEXTS).replace(b"document", b"Document"))
    assert not is_reused("s/1", "--shard", "1/2")
    assert not is_reused("all")


def test_a_shard_goes_on_after_a_stop(build, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")
    file = write(tmp_path / "a.jsonl", jsonl(["", *many_texts(999)] * 30))
    later = write(tmp_path / "b.jsonl", b"{}\n")
    time.sleep(0.1)
    inputs, folder = [file, later], tmp_path / "shards"
    with pytest.raises(tokenmill.DataError):
        build(inputs, output=folder / "1", shard=(1, 2))
    assert (folder / ".1.tokenmill-new/checkpoint.json").exists()
    write(later, b"\n\n\n")
    for index in range(2):
        build(inputs, output=folder / str(index), shard=(index, 2))
    merged, whole = tokenmill.merge(folder, tmp_path / "merged"), build(inputs)
    assert (column_files(merged.path), dropped_of(merged)) == (column_files(whole.path), dropped_of(whole))


def test_what_cannot_be_sharded_is_refused(build, tmp_path, cli, sample_corpus):
    flags = ["-t", TOKENIZER, "-o", build.output, "--shard"]
    for shard in ("2/2", "1", "0/0", "-1/2", "a/b"):
        cli("build", sample_corpus, *flags, shard, status=2)
        with pytest.raises(ValueError):
            build(sample_corpus, shard=shard)
    assert "size is unknown" in cli("build", "-", *flags, "0/2", status=2, input="").stderr
    with pytest.raises(ValueError, match="size is unknown"):
        build(iter(TEXTS), shard=(0, 2))
    build(sample_corpus, shard=(0, 2))
    assert "holds shard 0/2" in cli("build", sample_corpus, *flags, "1/2", status=1).stderr


def test_merge_takes_one_tokenizer_loaded_in_two_ways(build, tmp_path, cli):
    build(iter(TEXTS[:30]), output=tmp_path / "a")
    build(
        iter(TEXTS[30:]), output=tmp_path / "b", tokenizer=TOKENIZER / "tokenizer.json", eod="<|endoftext|>"
    )
    cli("merge", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "all")
    assert (tmp_path / "all/input_ids.bin").read_bytes() == (
        build(iter(TEXTS)).path / "input_ids.bin"
    ).read_bytes()

    lower = {**json.loads((TOKENIZER / "tokenizer.json").read_bytes()), "normalizer": {"type": "Lowercase"}}
    build(
        iter(TEXTS),
        output=tmp_path / "b",
        tokenizer=write(tmp_path / "t.json", json.dumps(lower)),
        eod="<|endoftext|>",
    )
    assert (
        "unlike tokenizers"
        in cli("merge", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "no", status=1).stderr
    )


def test_shards_of_two_versions_of_a_file_do_not_merge(tmp_path, cli):
    for index, texts in enumerate([TEXTS, TEXTS[::-1]]):
        write(tmp_path / "a.jsonl", jsonl(texts))
        time.sleep(0.06)  # A file's times are not trusted sooner.
        tokenmill.build(tmp_path / "a.jsonl", TOKENIZER, tmp_path / f"shards/{index}", shard=(index, 2))
    for place in (["--in-place"], ["-o", tmp_path / "out"]):
        assert "two versions of" in cli("merge", tmp_path / "shards", *place, status=1).stderr


def test_datasets_merged_in_place_are_kept_and_checked(tmp_path, cli):
    file, data = write(tmp_path / "a.jsonl", jsonl(TEXTS)), tmp_path / "data"
    for name in ("books", "web"):
        tokenmill.build(file, TOKENIZER, data / name)
    cli("merge", data, "--in-place")
    with pytest.raises(tokenmill.DatasetError, match="datasets of their own"):
        tokenmill.build(file, TOKENIZER, data, force=True)
    assert len(tokenmill.open(data)) == 2 * len(TEXTS)
    tokenmill.build(file, TOKENIZER, data / "web", eod="a")
    with pytest.raises(tokenmill.DatasetError, match="--in-place"):
        tokenmill.open(data)
    cli("merge", data / "books", "-o", data, status=1)


def test_shards_that_start_together_do_not_replace_each_other(tmp_path, command):
    file = write(tmp_path / "a.jsonl", jsonl(TEXTS) * 50)
    start = [command, "build", file, "-t", TOKENIZER, "-o", tmp_path / "out", "--shard"]
    tasks = [subprocess.Popen([*start, f"{index}/4"], stderr=subprocess.DEVNULL) for index in range(4)]
    assert sorted(task.wait() for task in tasks) == [0, 1, 1, 1]
