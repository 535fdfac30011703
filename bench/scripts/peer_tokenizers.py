"""Loads the task's tokenizer into a peer."""

import os
from pathlib import Path
from typing import Any

from task import TASK

THREADS = len(os.sched_getaffinity(0))


def load(peer: str) -> Any:
    file = TASK["tokenizer_file"]
    module = __import__(peer)
    if peer == "gigatoken":
        return module.Tokenizer.from_json(Path(file).read_bytes())
    if peer == "tokenizers":
        return module.Tokenizer.from_file(file).compile()
    if peer == "tokie":
        return module.Tokenizer.from_json(file)
    if peer == "tuetoken":
        return module.Tokenizer(file)
    if peer == "tiktoken":
        return module.Encoding("model", **tiktoken_arguments(file))
    return module.Tokenizer.from_file(file)


def tiktoken_arguments(file: str) -> dict[str, Any]:
    import orjson

    tokenizer = orjson.loads(Path(file).read_bytes())
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = dict(enumerate(sorted({*range(256)} - {*plain}), 256))
    specials = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"].items()
    ranks = {word.translate(byte_of).encode("latin-1"): id for word, id in vocabulary if word not in specials}
    if steps := tokenizer["pre_tokenizer"].get("pretokenizers"):
        pattern = steps[0]["pattern"]["Regex"]
    else:
        from tiktoken_ext.openai_public import r50k_pat_str

        pattern = r50k_pat_str
    return {"pat_str": pattern, "mergeable_ranks": ranks, "special_tokens": specials}
