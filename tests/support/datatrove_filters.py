"""Runs datatrove's filters: python datatrove_filters.py TEXTS.jsonl VERDICTS.jsonl

Each verdict maps a value of --rules to [reason, text]: no reason if the document is kept, and then its text
if that has changed.
"""

import functools
import json
import sys

from datatrove.data import Document
from datatrove.pipeline import filters
from datatrove.utils import text as splitting

# The steps would split the same texts again and again.
splitting.split_into_parts = functools.lru_cache(4096)(splitting.split_into_parts.__wrapped__)

REPETITION, QUALITY = filters.GopherRepetitionFilter(), filters.GopherQualityFilter()
FINEWEB = filters.FineWebQualityFilter()
PIPELINES = {
    "gopher-repetition": [REPETITION],
    "gopher-quality": [QUALITY],
    "c4": [filters.C4QualityFilter()],
    "fineweb": [FINEWEB],
    "gopher-repetition,gopher-quality,c4,fineweb": [
        REPETITION,
        QUALITY,
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        FINEWEB,
    ],
}


@functools.lru_cache(8)
def run_step(step, text):
    document = Document(text, "")
    result = step.filter(document)
    return (None, document.text) if result is True else (result[1], None)


def verdict(steps, original):
    text = original
    for step in steps:
        reason, text = run_step(step, text)
        if reason:
            return reason, None
    return None, None if text == original else text


with open(sys.argv[1], "rb") as lines, open(sys.argv[2], "w") as sink:
    for line in lines:
        original = json.loads(line)["text"]
        print(json.dumps({rules: verdict(steps, original) for rules, steps in PIPELINES.items()}), file=sink)
