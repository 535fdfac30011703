"""Writes a dataset's samples as text, in the order of Megatron-DeepSpeed's detokenizer."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from task import TASK, report_seconds, timed

LENGTH = 2048
OUTPUT = Path(TASK["output"])


def run_command(prefix: Path, folder: Path) -> float:
    flags = {"--data-path": prefix, "--split": 1, "--seq-length": LENGTH, "--detokenizer_output": folder}
    flags |= {"--tokenizer-type": "HuggingFaceTokenizer", "--tokenizer-model": TASK["model"]}
    words = [str(word) for flag in flags.items() for word in flag]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "tokenmill", "megatron", "detokenize", *words], check=True)
    return time.perf_counter() - start


if TASK["side"] == "tokenmill":
    from counting_pair import write_counting_pair

    # What the command takes for a few rows is its start-up and the tokenizer's load.
    with tempfile.TemporaryDirectory(dir=OUTPUT) as scratch:
        loading = run_command(write_counting_pair(Path(scratch, "pair"), 10), Path(scratch))
    report_seconds(run_command(Path(TASK["dataset"]), OUTPUT) - loading)
    (OUTPUT / "train.text").rename(OUTPUT / "results")
else:
    import tokenizers

    import tokenmill

    tokenizer = tokenizers.Tokenizer.from_file(TASK["tokenizer_file"])
    dataset, random = tokenmill.open(TASK["dataset"]), np.random.RandomState(1234)
    stream = np.concatenate([dataset[row]["input_ids"] for row in random.permutation(len(dataset))])
    samples = stream[: len(stream) // LENGTH * LENGTH].reshape(-1, LENGTH)
    with timed(), open(OUTPUT / "results", "w", encoding="utf-8", newline="") as text:
        for sample in random.permutation(len(samples)):
            text.write(tokenizer.decode(samples[sample].tolist(), skip_special_tokens=False))
