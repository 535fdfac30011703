"""The corpora and tokenizers that the cases share."""

import subprocess
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from inputs import Corpus, Model
from process import interpreter

WEB_ZSTD = Corpus("web", ("web/web-0*.jsonl.zst",))
WEB = replace(WEB_ZSTD, form="jsonl")
C4 = Corpus("c4", ("web/c4-sample.jsonl.zst",), "jsonl")
MULTILINGUAL = Corpus("multilingual", ("multilingual/multilingual.jsonl.zst",), "jsonl")


def sentences() -> Iterator[str]:
    found = (part.strip() for text in WEB.texts() for line in text.splitlines() for part in line.split(". "))
    return (sentence for sentence in found if len(sentence) >= 20)


def torch_sources() -> Iterator[str]:
    find = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    folder = Path(subprocess.check_output([interpreter("conformance"), "-c", find], text=True).strip())
    files = sorted(file for file in folder.rglob("*") if file.suffix in (".py", ".h"))
    return filter(None, (file.read_text("utf-8", "replace") for file in files))


def first_megabyte() -> Iterator[str]:
    size = 0
    for text in C4.texts():
        if (size := size + len(text)) > 10**6:
            return
        yield text


CODE = Corpus("code", torch_sources)
SHORT_ROWS = Corpus("rows", lambda: islice(sentences(), 10**6))
ONE_MEGABYTE = Corpus("1MB", first_megabyte)

GPT2 = Model("gpt2", "openai-community/gpt2", eod="<|endoftext|>")
QWEN3 = Model("qwen3", "tokenizers/qwen3")
SMOLLM2 = Model("smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct")
BERT = Model("bert", "google-bert/bert-base-uncased")
ROBERTA = Model("roberta", "FacebookAI/roberta-base")
# transformers changes these as it loads their folders. The peers do not, so all get the bare file.
LLAMA2 = Model("llama2", "tokenizers/llama2", bare_file=True, eod="</s>")
GEMMA2 = Model("gemma2", "tokenizers/gemma2", bare_file=True, eod="<eos>")
T5 = Model("t5", "google-t5/t5-small", bare_file=True, eod="</s>")
# These come as tiktoken files, which most peers cannot read.
LLAMA3 = Model("llama3", "tokenizers/llama3", converted=True, eod="<|end_of_text|>")
O200K = Model("o200k", "tokenizers/o200k_base", converted=True, eod="<|endoftext|>")
