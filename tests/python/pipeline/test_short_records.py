"""Short records are searched for added tokens, and for what a normalizer changes, many at a time."""

import json

import pytest
import tokenizers

from building import TOKENIZER, jsonl

NORMALIZERS = [None, "NFC", "NFD", "NFKC", "Lowercase"]

NEIGHBOURS = {
    "plain": ["one two", "", " three"],
    "a token across two records": ["a <mark", "> b"],
    "a token": ["a <mark> b"],
    "a normalized token": ["a <late> b"],
    "a token that normalizing makes": ["a \uff1clate\uff1e b", "<LATE>"],
    "an accent that opens a record": ["cafe", "\u0301 au lait"],
    "an accent to join": ["cafe\u0301"],
    "an accent to part": ["caf\u00e9"],
    "marks out of order across two records": ["x\u0315", "\u0316y"],
    "marks out of order": ["x\u0315\u0316y"],
    "a capital": ["Word"],
}


@pytest.mark.parametrize("has_normalized_token", [False, True])
@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_a_row_does_not_depend_on_its_neighbours(build, tmp_path, normalizer, has_normalized_token):
    reference = tokenizers.Tokenizer.from_file(str(TOKENIZER / "tokenizer.json"))
    reference.add_special_tokens(["<mark>"])
    reference.add_tokens(["<late>"] * has_normalized_token)
    configuration = json.loads(reference.to_str()) | {"normalizer": normalizer and {"type": normalizer}}
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(configuration))
    reference = tokenizers.Tokenizer.from_file(str(path))
    eod = reference.token_to_id("<|endoftext|>")
    for name, neighbours in NEIGHBOURS.items():
        for texts in (["first", *neighbours], [*neighbours, "last"]):
            dataset = build.file("in.jsonl", jsonl(texts), tokenizer=path, eod="<|endoftext|>")
            rows = [row["input_ids"].tolist() for row in dataset]
            assert rows == [[*reference.encode(text).ids, eod] for text in texts if text], name
