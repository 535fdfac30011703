"""`decode --split` and `megatron detokenize`."""

import json
import math
import random

import numpy
import pytest
import tokenizers

from building import many_texts
from made_datasets import write_legacy_pair, write_pair

TOY = [[11, 12, 99], [21, 22, 23, 24, 99], [31, 99], [41, 42, 43, 99]]


def files_in(folder):
    return {path.name: path.read_bytes().decode() for path in folder.iterdir()}


def test_splits_hold_every_document_in_order(cli, build, tmp_path):
    texts = many_texts(15)
    cli("decode", build(iter(texts)).path, "--split", "8,1,1", "-o", tmp_path / "new/out")
    found = {
        name: [json.loads(line)["text"] for line in lines.splitlines()]
        for name, lines in files_in(tmp_path / "new/out").items()
    }
    assert found == {"train.jsonl": texts[:12], "validation.jsonl": texts[12:14], "test.jsonl": texts[14:]}


def test_empty_splits_are_skipped(cli, build, tmp_path):
    dataset = build(iter(["a", "b"]))
    done = cli("decode", dataset.path, "--split", "969,30,0", "--format", "text", "-o", tmp_path / "out")
    assert files_in(tmp_path / "out") == {"train.txt": "a\nb\n"}
    assert done.stderr.count("the split is empty") == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--split", "9,1"], "needs a folder"),
        (["--split", "x", "-o", "out"], "not a split"),
        (["--split", "9,1", "--rows", "0:1", "-o", "out"], "--rows"),
    ],
)
def test_a_misused_split_is_refused(cli, build, tmp_path, flags, words):
    assert words in cli("decode", build(iter(["a"])).path, *flags, status=2, cwd=tmp_path).stderr
    assert not (tmp_path / "out").exists()


def samples_of(rows, wanted, length, seed):
    """Megatron-DeepSpeed's samples without the extra token, in plain NumPy."""
    tokens = sum(map(len, rows))
    epochs = max(1, math.ceil(wanted * length / tokens))
    early, total = (epochs - 1) * tokens // length, epochs * tokens // length
    apart = epochs > 1 and wanted - early < int(0.8 * (tokens // length))
    draw = numpy.random.RandomState(seed)
    runs = [epochs - 1, 1] if apart else [epochs]
    stream = [id for run in runs for row in draw.permutation([*range(len(rows))] * run) for id in rows[row]]
    runs = [range(early), range(early, total)] if apart else [range(total)]
    return [stream[k * length : (k + 1) * length] for run in runs for k in draw.permutation(run)]


@pytest.fixture
def reference(sample_tokenizer):
    return tokenizers.Tokenizer.from_file(str(sample_tokenizer / "tokenizer.json"))


@pytest.fixture
def detokenize(cli, reference, tmp_path):
    vocab, merges = reference.model.save(str(tmp_path))
    usual = ["--tokenizer-type", "GPT2BPETokenizer", "--vocab-file", vocab, "--merge-file", merges]

    def run(*flags, **options):
        return cli(
            "megatron", "detokenize", "--detokenizer_output", tmp_path / "out", *usual, *flags, **options
        )

    return run


def text_of(reference, samples):
    return "".join(reference.decode(sample, skip_special_tokens=False) for sample in samples)


def random_rows(reference, count, seed):
    draw = random.Random(seed)
    return [
        draw.choices(range(reference.get_vocab_size(False)), k=draw.randint(1, 400)) for _ in range(count)
    ]


@pytest.mark.parametrize("write", [write_pair, write_legacy_pair])
def test_the_toy_set_comes_out_in_the_detokenizers_order(detokenize, tmp_path, write):
    null = ["--tokenizer-type", "NullTokenizer", "--vocab-size", 100]
    detokenize(
        "--data-path", write(tmp_path / "toy", TOY), "--split", 1, "--seq-length", 4, "--seed", 7, *null
    )
    assert files_in(tmp_path / "out") == {"train.text": "31 99 21 22" + "23 24 99 11" + "12 99 41 42"}


@pytest.mark.parametrize(
    ("rows", "bounds", "batch"), [(15, [11, 13], 1), (15, [11, 13], 90), (900, [720, 810], 8)]
)
def test_each_sample_is_decoded_on_its_own(detokenize, reference, tmp_path, rows, bounds, batch):
    rows = random_rows(reference, rows, batch)
    flags = ["--split", "8,1,1", "--seq-length", 17, "--global-batch-size", batch, "--threads", 3]
    detokenize("--data-path", write_pair(tmp_path / "pair", rows), *flags)
    splits = {"train": rows[: bounds[0]], "valid": rows[bounds[0] : bounds[1]], "test": rows[bounds[1] :]}
    assert files_in(tmp_path / "out") == {
        f"{name}.text": text_of(reference, samples_of(part, batch, 17, 1234)) for name, part in splits.items()
    }


def test_a_blend_takes_turns_until_each_dataset_is_written(detokenize, reference, tmp_path):
    data = [random_rows(reference, count, count) for count in (2, 9)]
    paths = [write_pair(tmp_path / str(i), rows) for i, rows in enumerate(data)]
    detokenize(
        "--data-path", 3, paths[0], 1, paths[1], "--split", 1, "--seq-length", 8, "--global-batch-size", 200
    )
    shares, taken, order = [0.75, 0.25], [0, 0], []
    parts = [
        samples_of(rows, math.ceil(200 * w * 1.005), 8, 1234) for rows, w in zip(data, shares, strict=True)
    ]
    while left := [i for i in (0, 1) if taken[i] < len(parts[i])]:
        i = max(left, key=lambda i: shares[i] * max(len(order), 1) - taken[i])
        order.append(parts[i][taken[i]])
        taken[i] += 1
    assert files_in(tmp_path / "out") == {"train.text": text_of(reference, order)}


def test_a_pasted_training_command_gets_one_notice(detokenize, tmp_path):
    pasted = "--num-layers 24 --bf16 --lr=1e-4 --seq-length=2 pretrain_gpt.py --rampup-batch-size 1 2 -3"
    pasted += " --data-impl mmap --seed 5 --split 98,2,0 --use-seq-len-plus-one-tokens"
    done = detokenize("--data-path", write_pair(tmp_path / "toy", TOY), *pasted.split())
    (notice,) = (line for line in done.stderr.splitlines() if line.startswith("ignored"))
    assert all(flag in notice for flag in ("--num-layers", "--bf16", "--lr", "--rampup-batch-size"))
    assert "--seed" not in notice and list(files_in(tmp_path / "out")) == ["train.text"]


def test_failures_are_explained_and_leave_no_file(detokenize, tmp_path):
    pair = write_pair(tmp_path / "pair", [[1] * 200_000, [60_000] * 8])
    flags = ["--split", 1, "--seq-length", 4]
    assert "outside the tokenizer" in detokenize("--data-path", pair, *flags, status=1).stderr
    assert not files_in(tmp_path / "out")
    for words in ([1, pair, 2], [0, pair], [1, pair, pair, pair]):
        assert "weight above 0" in detokenize("--data-path", *words, *flags, status=2).stderr
    assert "--seq-length is required" in detokenize("--data-path", pair, status=2).stderr


def test_the_help_says_what_the_order_loses(cli):
    assert all(
        words in cli("megatron", "detokenize", "-h").stdout for words in ("lost", "U+FFFD", "decode --split")
    )


def test_no_old_split_stays_beside_the_new_ones(build, cli, tmp_path):
    data = build(iter(many_texts(10))).path
    cli("decode", data, "--split", "8,1,1", "-o", tmp_path / "out")
    assert "removed" in cli("decode", data, "--split", "9,1,0", "-o", tmp_path / "out").stderr
    lines = {file.name: len(file.read_bytes().splitlines()) for file in (tmp_path / "out").iterdir()}
    assert lines == {"train.jsonl": 9, "validation.jsonl": 1}
