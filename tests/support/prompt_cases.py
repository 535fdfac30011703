"""The inputs of the prompt tests. A change here voids tests/data/promptcare-digests.json."""

import json
import random
import re
import string

import numpy

from building import TOKENIZER, write
from upstream_digests import digest

TEXTS = "sentence sentence1 sentence2 premise hypothesis question1 question2 passage paragraph text"
SHORT = "answer word choice1 choice2 span1_text span2_text"
WORDS = ["the", "mill", "turns", "[T]", "[X]", "née", "\u2003", "@highlight\n", "@placeholder", "🙂", "\x1c"]
WORDS += ["[K]", "[P]", "[Y]"]


def hub_records(task):
    """Each has every task's columns, some too long for any."""
    rng = random.Random(task)

    def text(most):
        return "a b c " + " ".join(rng.choices(WORDS, k=rng.randrange(most)))

    records = []
    for number in range(12):
        entities = sorted({text(3) for _ in range(4)})
        record = {name: text(90) for name in [*TEXTS.split(), "query"]} | {
            name: text(4) for name in SHORT.split()
        }
        record |= {"question": rng.choice(["cause", "effect"]), "span2_index": number % 3}
        record |= {"entities": entities, "answers": entities[1:3], "label": number % 2, "idx": number + 50}
        if task in ("superglue/record", "superglue/multirc"):
            record["idx"] = {
                "passage": 1,
                "query": number + 9,
                "paragraph": 1,
                "question": 2,
                "answer": number + 3,
            }
        records.append(record)
    return records


def without_task_tokens(records, task):
    """Without slots, PromptCARE gives those in SuperGLUE's texts their ids, and tokenmill never does."""
    if not task.startswith("superglue/"):
        return records
    letters = "Y" if task == "superglue/record" else "TKPY"  # ReCoRD's rule deletes the others.
    return json.loads(re.sub(rf"\[([{letters}])\]", r"(\1)", json.dumps(records)))


def write_plain_models(folder):
    """Vocabularies that nothing trains, in the files that PromptCARE's old transformers reads too."""
    bpe = json.loads((TOKENIZER / "tokenizer.json").read_text())["model"]
    for name, special in {"roberta": "<s> <pad> </s> <unk> <mask>", "gpt2": "<|endoftext|>"}.items():
        tokens = dict.fromkeys([*special.split(), *bpe["vocab"]])
        write(folder / name / "vocab.json", json.dumps({token: i for i, token in enumerate(tokens)}))
        merges = "".join(f"{left} {right}\n" for left, right in bpe["merges"])
        write(folder / name / "merges.txt", "#version: 0.2\n" + merges)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "mill", "turn", *string.punctuation]
    pieces += [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    write(folder / "bert/vocab.txt", "".join(f"{piece}\n" for piece in pieces))
    for name in "bert", "gpt2", "roberta":
        write(folder / name / "config.json", json.dumps({"model_type": name}))
    return folder


def template_of(columns):
    return " [K] ".join(f"{{{column}}}" for column in columns) + " [K] [K] [T] [T] [P]."


def digest_of_rows(rows, without=()):
    """Of the ids, the masks, `label` and `idx`."""

    def numbers(value):
        return [int(item) for item in value] if hasattr(value, "__len__") else float(value)

    def counts(name):
        return name not in without and (name in ("label", "idx") or name.endswith(("_ids", "_mask")))

    return digest([{name: numbers(row[name]) for name in row if counts(name)} for row in rows])


def sentences():
    """SST-2's layout. Some end in whitespace, and some are long enough to be cut at a space."""
    records = hub_records("glue/sst2")
    texts = [record[name].replace("\x1c", "") for name in ("sentence", "answer") for record in records]
    return [{"sentence": text, "label": row % 2, "idx": row} for row, text in enumerate(texts)]


def digest_of_types(rows):
    """Of the ids and masks, with the type that `torch.tensor` gives each."""
    arrays = [
        {name: numpy.asarray(row[name]).ravel() for name in row if name.endswith(("_ids", "_mask"))}
        for row in rows
    ]
    return digest([{name: [array.dtype.name, array] for name, array in row.items()} for row in arrays])


def digest_of_tokenizer(tokenizer):
    """Of what PromptCARE's soft prompts read from a tokenizer with the task tokens."""
    names = ["skey_token", "prompt_token", "predict_token", "pad_token", "mask_token"]
    options = {"padding": "max_length", "max_length": 48, "truncation": True}
    batch = tokenizer([record["sentence"] for record in sentences()], **options)
    return digest([[getattr(tokenizer, name + end) for name in names for end in ("", "_id")], dict(batch)])
