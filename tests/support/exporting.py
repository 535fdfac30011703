"""Data for the tests of `export`, and the ways of reading its configuration."""

import random
import re

import tokenmill
from chats import CHATML, chat, save_tokenizer

FORMATS = ["datasets", "parquet", "nanogpt", "llmc", "olmo", "datatrove", "mds", "litdata", "bridge"]


def words(draw, most):
    return " ".join(
        draw.choices(["mill", "wheel", "water", "grain", "stone", "the", "a"], k=draw.randint(1, most))
    )


def documents(count, seed=0):
    draw = random.Random(seed)
    return [{"text": words(draw, 60), "url": f"site/{number}"} for number in range(count)]


def conversations(count, seed=0):
    draw = random.Random(seed)
    return [
        {"messages": chat(*(words(draw, 8) for _ in range(2 * draw.randint(1, 3))))} for _ in range(count)
    ]


def preferences(count, seed=0):
    """In TRL's conversational form, some with earlier turns."""
    draw = random.Random(seed)
    return [
        {
            "prompt": chat(*(words(draw, 8) for _ in range(draw.choice([1, 3])))),
            "chosen": [{"role": "assistant", "content": "yes " + words(draw, 8)}],
            "rejected": [{"role": "assistant", "content": "no " + words(draw, 8)}],
        }
        for _ in range(count)
    ]


def judgements(count, seed=0):
    return [
        {"prompt": pair["prompt"], "completion": pair["chosen"], "label": number % 3 != 0}
        for number, pair in enumerate(preferences(count, seed))
    ]


def build_all(folder):
    """A dataset of each kind in `folder`, where the tokenizer goes too. "text" and "chats" have splits."""
    tokenizer = save_tokenizer(folder / "tokenizer", CHATML)
    for name, records, options in [
        ("text", documents(120), {"validation_share": 0.2}),
        ("chats", conversations(60), {"kind": "chat", "validation_share": 0.2}),
        ("pairs", preferences(12), {"kind": "chat", "pairs": True}),
        ("unpaired", judgements(12), {"kind": "chat", "unpaired": True}),
    ]:
        tokenmill.build(records, tokenizer=tokenizer, output=folder / name, **options)
    return folder


def views_of(data):
    """One of each kind, with the rows that it has."""
    size = len(data)
    lists = [
        range(1, size - 1),
        range(size - 1, -1, -2),
        [3, 3, 0],
        random.Random(0).sample(range(size), size),
    ]
    return [(data.select(rows), list(rows)) for rows in lists]


def column(path, name="input_ids"):
    return [row[name].tolist() for row in tokenmill.open(path)]


def joined(rows):
    return [int(number) for row in rows for number in row]


def lines_for(result, trainer):
    """The lines of the configuration that follow the comment with the trainer's name."""
    (found,) = re.findall(rf"^# {trainer}\b.*\n((?:[^#\n].*\n)*)", result["configuration"], re.MULTILINE)
    return found
