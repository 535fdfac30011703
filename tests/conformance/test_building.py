"""Building on real corpora, against `tokenizers`, megatron-core, `datasets`, pandas and torch."""

import base64
import itertools
import json
import os
import shutil
import subprocess
import sys

import numpy
import pytest
import tokenizers

import tokenmill
from building import jsonl, texts_of, write
from installing import debian_package
from made_datasets import read_pair


def read_texts(path):
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


def built_by_megatron(prefix, documents, vocab_size):
    from megatron.core.datasets.indexed_dataset import DType, IndexedDatasetBuilder

    builder = IndexedDatasetBuilder(f"{prefix}.bin", dtype=DType.optimal_dtype(vocab_size))
    for ids in documents:
        builder.add_document(ids, [len(ids)] if ids else [])
    builder.finalize(f"{prefix}.idx")
    return read_pair(prefix)


@pytest.mark.parametrize(("name", "eod"), [("gpt2", "<|endoftext|>"), ("qwen3", "<|im_end|>")])
def test_megatron_reads_the_pair_and_writes_the_same_bytes(
    data, data_file, tokenizer_folder, tmp_path, name, eod
):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    file = tokenizer_folder(name) / "tokenizer.json"
    reference = tokenizers.Tokenizer.from_file(str(file))
    texts = read_texts(data_file("web/c4-sample.jsonl"))
    rows = [[*encoding.ids, reference.token_to_id(eod)] for encoding in reference.encode_batch(texts)]
    tokenmill.build(data / "web/c4-sample.jsonl.zst", file, tmp_path / "out", eod=eod)
    prefix = tmp_path / "out/input_ids"
    assert read_pair(prefix) == built_by_megatron(tmp_path / "theirs", rows, reference.get_vocab_size())
    reader = IndexedDataset(str(prefix))  # Its rows are valid only while it lives.
    assert [row.tolist() for row in reader[:]] == rows


def test_the_web_corpus_decodes_to_its_own_lines(cli, data, data_file, tokenizer_folder, tmp_path):
    cli("build", data / "web/web-0*.jsonl.zst", "-t", tokenizer_folder("gpt2"), "-o", tmp_path / "web")
    given = b"".join(data_file(f"web/web-0{number}.jsonl").read_bytes() for number in range(3))
    assert cli("decode", tmp_path / "web", encoding=None).stdout == given


@pytest.mark.parametrize(
    "name", ["gpt2", "qwen3", "deepseek-v3", "smollm2", "llama2", "gemma2", "bert", "t5", "xlmr"]
)
def test_one_long_document_has_the_ids_of_the_whole(data_file, tokenizer_folder, tmp_path, name):
    text = "\n".join(read_texts(data_file("multilingual/multilingual.jsonl")))
    tokenizer = tokenmill.Tokenizer.load(tokenizer_folder(name))
    row = tokenmill.build(iter([text]), tokenizer, tmp_path / "out", eod=False)[0]["input_ids"]
    assert numpy.array_equal(row, tokenizer.encode_batch([text])[0])


@pytest.mark.parametrize(
    "name", ["ag_news_prompt_inputs_document", "evo2_promoters_train", "meg-gpt2-openwebtext_text_document"]
)
def test_foreign_pairs_read_as_in_megatron(cli, data_file, tmp_path, name):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    for suffix in (".bin", ".idx"):
        shutil.copy(data_file(f"megatron/{name}{suffix}"), tmp_path)
    theirs, ours = IndexedDataset(str(tmp_path / name)), tokenmill.open(tmp_path / name)
    assert [row["input_ids"].tolist() for row in ours] == [row.tolist() for row in theirs[:]]
    cli("verify", tmp_path / name)


@pytest.mark.parametrize("kind", ["HuggingFaceTokenizer", "Llama2Tokenizer", "TikTokenizer"])
def test_preprocess_equals_megatrons_tokenizers_and_builder(cli, data_file, tokenizer_folder, tmp_path, kind):
    from megatron.core.tokenizers import MegatronTokenizer

    library, model, options = "huggingface", tokenizer_folder("llama2"), {"include_special_tokens": True}
    if kind == "Llama2Tokenizer":
        library, model, options = "sentencepiece", model / "tokenizer.model", {}
    elif kind == "TikTokenizer":
        [ranks] = (path for path in tokenizer_folder("o200k_base").iterdir() if path.stat().st_size > 10**6)
        tokens = [line.split()[0] for line in ranks.read_text().splitlines()]
        tokens[:256] = [base64.b64encode(bytes([byte])).decode() for byte in range(256)]
        entries = [
            {"rank": rank, "token_bytes": token, "token_str": None} for rank, token in enumerate(tokens)
        ]
        library, model, options = "tiktoken", write(tmp_path / "ranks.json", json.dumps(entries)), {}
    reference = MegatronTokenizer.from_pretrained(str(model), {"library": library}, **options)
    texts = ["", "<s>a</s> b<unk>", *read_texts(data_file("multilingual/multilingual.jsonl"))[::40]]
    eod = reference.eos_id if library == "sentencepiece" else reference.eod
    documents = [ids and [*ids, eod] for ids in map(reference.tokenize, texts)]
    flags = ["--tokenizer-type", kind, "--tokenizer-model", model, "--append-eod", "--workers", 2]
    cli(
        "megatron",
        "preprocess",
        "--input",
        write(tmp_path / "in", jsonl(texts)),
        "--output-prefix",
        tmp_path / "p",
        *flags,
    )
    assert read_pair(tmp_path / "p_text_document") == built_by_megatron(
        tmp_path / "theirs", documents, reference.vocab_size
    )


def test_real_tables_read_as_in_pandas(data, data_file, sample_tokenizer, tmp_path):
    import pandas

    for name, field, options in [
        ("protein/membrane-train.csv", "Sequence", {}),
        ("glue/qnli-dev.tsv", "sentence", {"sep": "\t", "quoting": 3}),
    ]:
        expected = pandas.read_csv(data_file(name), keep_default_na=False, **options)[field].tolist()
        assert (
            texts_of(tokenmill.build(data_file(name), sample_tokenizer, tmp_path / "out", field=field))
            == expected
        )

    lines = data_file("protein/UP000002311_559292.fasta").read_text().splitlines()
    proteins = [
        "".join(run)
        for is_header, run in itertools.groupby(lines, lambda line: line[0] == ">")
        if not is_header
    ]
    assert (
        texts_of(
            tokenmill.build(data / "protein/UP000002311_559292.fasta.zst", sample_tokenizer, tmp_path / "out")
        )
        == proteins
    )


def test_datasets_and_pandas_objects_are_inputs(sample_texts, sample_tokenizer, tmp_path):
    import datasets
    import pandas

    whole = datasets.Dataset.from_dict({"text": sample_texts, "n": range(len(sample_texts))})
    whole.save_to_disk(tmp_path / "saved")
    # This leaves a cache file in the folder.
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"text": "mapped"})
    assert list((tmp_path / "saved").glob("cache-*.arrow"))
    shuffled = whole.shuffle(seed=1)
    for source, expected in [
        (shuffled, list(shuffled["text"])),
        (whole.to_iterable_dataset(), sample_texts),
        (
            whole.with_transform(lambda rows: {"text": [text.upper() for text in rows["text"]]}),
            [text.upper() for text in sample_texts],
        ),
        (tmp_path / "saved", sample_texts),
        (
            pandas.DataFrame({"text": sample_texts, "mixed": [1, "a"] * (len(sample_texts) // 2)}),
            sample_texts,
        ),
        (pandas.Series(sample_texts), sample_texts),
    ]:
        assert texts_of(tokenmill.build(source, sample_tokenizer, tmp_path / "out")) == expected


@pytest.mark.parametrize("order", ["tokenmill, torch, pyarrow", "pyarrow, torch, tokenmill"])
def test_torch_workers_read_rows_whatever_the_order_of_imports(
    sample_corpus, sample_tokenizer, tmp_path, order
):
    code = f"""import sys, {order}
dataset = tokenmill.build(*sys.argv[1:])
rows = list(torch.utils.data.DataLoader(dataset.with_format("torch"), batch_size=None, num_workers=2))
assert all(row["input_ids"].dtype == torch.int64 for row in rows)
assert [row["input_ids"].tolist() for row in rows] == [row["input_ids"].tolist() for row in dataset]
"""
    subprocess.run(
        [sys.executable, "-c", code, sample_corpus, sample_tokenizer, tmp_path / "out"], check=True
    )


def test_block_checksums_are_those_of_the_xxhash_library(sample_corpus, sample_tokenizer, tmp_path):
    """The ids are large enough for their checksums to wait on the disk."""
    import xxhash

    lines = sample_corpus.read_bytes()
    (tmp_path / "in.jsonl").write_bytes(lines * (100 * 10**6 // len(lines)))
    data = tokenmill.build(tmp_path / "in.jsonl", sample_tokenizer, tmp_path / "out", dtype="int32")
    files, blocks = data.manifest["parts"][0]["files"], (data.path / "blocks.xxh3").read_bytes()
    assert files["input_ids.bin"]["bytes"] > 64 * 2**20
    for name in ("input_ids.bin", "input_ids.idx", "origin.bin"):
        content = (data.path / name).read_bytes()
        hashes = [xxhash.xxh3_64_intdigest(content[at : at + 4096]) for at in range(0, len(content), 4096)]
        expected = b"".join(each.to_bytes(8, "little")[:4] for each in hashes)
        assert blocks[files[name]["blocks_at"] :].startswith(expected)


@pytest.mark.parametrize(("package", "packer"), [("zstd", "pzstd -1 -p 2"), ("tabix", "bgzip")])
def test_files_of_many_frames_from_the_real_programs(data_file, tokenizer_folder, tmp_path, package, packer):
    name, *flags = packer.split()
    root = None if shutil.which(name) else debian_package(package)
    variables = os.environ | (
        {"LD_LIBRARY_PATH": ":".join(map(str, root.glob("usr/lib/*-gnu")))} if root else {}
    )
    plain = data_file("web/web-00.jsonl")
    program = root / "usr/bin" / name if root else name
    packed = write(
        tmp_path / "a.jsonl", subprocess.check_output([program, *flags, "-c", plain], env=variables)
    )
    dataset = tokenmill.build(packed, tokenizer_folder("gpt2"), tmp_path / "out", threads=4)
    assert texts_of(dataset) == read_texts(plain)
