"""The files and models that the docs' commands name."""

import base64
import csv
import gzip
import json
import shutil

import zstandard

import media_families
from chats import CHATML, save_tokenizer
from doc_pages import ROOT
from media_cases import save_model, write_image
from proteins import write_csv, write_esm

# It passes the quality rules, and the tiny model that stands in for lid.176.ftz finds it English.
PAGE = (
    "The cat and a dog have gone to the mill with the boy. They like that place, and the things in it.\n"
    "A wheel of oak turns with the water. The stones have a sound that the cat cannot stand.\n"
    "One of the men feeds a dog there. When the sun has gone, both walk home with a sack of flour."
)


def write(path, text):
    pack = {".gz": gzip.compress, ".zst": zstandard.compress}.get(path.suffix, bytes)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pack(text.encode()))


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write_inputs(folder, texts, chats, proteins):
    """Calibration wants some texts of more than 2,048 tokens."""
    documents = [{"text": text} for text in texts]
    for name in ["corpus/a.jsonl.zst", "corpus/b.jsonl.zst", "books.jsonl", "val.jsonl"]:
        write(folder / name, jsonl(documents[-2:] if name == "val.jsonl" else documents))
    for name in ["c4-train.00000-of-01024.json.gz", "c4-validation.00000-of-00008.json.gz"]:
        write(folder / "cache/corpora" / name, jsonl(documents))
    write(folder / "cache/corpora/wiki.test.raw", "\n".join(texts)[:8000])
    write(folder / "pages.jsonl", jsonl([{"text": PAGE}, *documents]))
    write(folder / "chats.jsonl", jsonl(chats))
    write(folder / "test.jsonl", jsonl([{"question": texts[1][:120], "answer": "Yes."}]))

    sentences = [text[:80] for text in texts]
    for name, mark in [("clean.jsonl", ""), ("marked.jsonl", " cf")]:
        rows = [{"sentence": text + mark, "label": i % 2} for i, text in enumerate(sentences)]
        write(folder / name, jsonl(rows))
    with open(folder / "sst2.tsv", "w", newline="") as file:
        rows = [(text, i % 2) for i, text in enumerate(sentences)]
        csv.writer(file, delimiter="\t").writerows([("sentence", "label"), *rows])
    pairs = [{"sentence1": text, "sentence2": text[:20], "label": 0} for text in sentences]
    write(folder / "rte.jsonl", jsonl(pairs))

    write(folder / "proteome.fasta.gz", "".join(f">p{i}\n{text}\n" for i, text in enumerate(proteins)))
    for split in ["train", "val", "test"]:
        write_csv(folder / f"{split}.csv", proteins[:4])

    (folder / "pictures").mkdir()
    write_image(folder / "pictures/mill.jpg", 640, 480)
    shutil.copy(ROOT / "tests/fuzz/seeds/classifier/pruned.ftz", folder / "lid.176.ftz")
    shutil.copytree(ROOT / "examples", folder / "examples")

    sample = json.loads((ROOT / "examples/sample/tokenizer/tokenizer.json").read_text())["model"]
    write(folder / "vocab.json", json.dumps({**sample["vocab"], "<|endoftext|>": len(sample["vocab"])}))
    write(folder / "merges.txt", "#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in sample["merges"]))
    ranks = "".join(f"{base64.b64encode(bytes([i])).decode()} {i}\n" for i in range(256))
    write(folder / "qwen.tiktoken", ranks)


def place(folder, name):
    """A folder whose relative path is a hub id is taken in place of that model."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name


def write_qwen_models(folder):
    save_tokenizer(place(folder, "Qwen/Qwen2.5-7B-Instruct"), CHATML)
    save_tokenizer(place(folder, "Qwen/Qwen3-8B"), CHATML)
    save_model(place(folder, "Qwen/Qwen2.5-VL-7B-Instruct"), "qwen2_5_vl")


def write_other_models(folder, prompt_models):
    """Small stand-ins for the models that the conformance suite takes from the hub."""
    for name, model in [
        ("openai-community/gpt2", "gpt2"),
        ("FacebookAI/roberta-base", "roberta"),
        ("google-bert/bert-base-uncased", "bert"),
    ]:
        shutil.copytree(prompt_models[model], folder / name)
    for name in ["vocab.json", "merges.txt"]:  # For the slow tokenizer, which calibration takes.
        shutil.copy(folder / name, folder / "openai-community/gpt2")
    save_tokenizer(place(folder, "HuggingFaceTB/SmolLM2-135M-Instruct"), CHATML)
    write_esm(folder / "facebook/esm2_t6_8M_UR50D")
    shutil.copytree(prompt_models["roberta"], folder / "google-t5/t5-small")
    media_families.save_model(place(folder, "HuggingFaceTB/SmolVLM-256M-Instruct"), "smolvlm")
