"""The benchmark with its real peers."""

import json
import subprocess

import pytest


@pytest.mark.parametrize(
    ("model", "eod", "peers"),
    [
        ("gpt2", "<|endoftext|>", ["gigatoken", "tokenizers", "fastokens", "snaptokens", "tiktoken"]),
        ("bert", "[SEP]", ["nanotoken", "tokenizers"]),
    ],
)
def test_peers_write_the_same_dataset(
    model, eod, peers, repository, sample_corpus, tokenizer_folder, tmp_path
):
    # Blank and empty records are where the peers' scripts could drift from the real job.
    (tmp_path / "odd.jsonl").write_text('{"text": ""}\n\n{"text": "a<|endoftext|>b"}\n{"text": ""}\n')
    job = [
        "--corpus",
        sample_corpus,
        tmp_path / "odd.jsonl",
        "-t",
        tokenizer_folder(model),
        "--peers",
        *peers,
    ]
    bench = [repository / ".venv/bin/python", repository / "bench/run.py"]
    subprocess.run([*bench, *job, "--eod", eod, "-r", "1", "--json", tmp_path / "timings.json"], check=True)
    (result,) = json.loads((tmp_path / "timings.json").read_text()).values()
    slow = [note for note in result["not timed"] if note.endswith(" s, once")]
    jobs = [*(timing["job"] for timing in result["timings"]), *slow]
    assert {job.split()[0] for job in jobs} == {"tokenmill", *peers, "read,"}
