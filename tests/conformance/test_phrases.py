"""Search on real text and tokenizers, against transformers' decoding."""

import itertools
import json
import random

import pytest
import transformers

import tokenmill


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "xlmr", "llama2", "qwen3", "gemma2"])
def test_a_phrase_is_found_where_the_decoded_text_has_it(data_file, tokenizer_folder, name, tmp_path):
    rng = random.Random(name)
    with open(data_file("multilingual/multilingual.jsonl")) as file:
        given = [json.loads(line)["text"][:1500] for line in itertools.islice(file, 0, None, 20)][:400]
    reference = transformers.AutoTokenizer.from_pretrained(tokenizer_folder(name))
    dataset = tokenmill.build(iter(given), reference, tmp_path / "data", keep_empty=True)
    rows = reference(given, add_special_tokens=False)["input_ids"]
    texts = reference.batch_decode(rows, clean_up_tokenization_spaces=False)
    for _ in range(60):
        text = rng.choice(texts)
        start = rng.randrange(len(text) + 1)
        phrase = text[start : start + rng.choice([1, 3, 8, 30, 200])] or "a"
        found = [
            match["row"]
            for match in dataset.search(phrase, tokenizer=dataset.tokenizer)
            if match["match"] == phrase
        ]
        assert found == [row for row, text in enumerate(texts) if phrase in text], phrase
    # Whole words of the input are found too, though the tokenizer may have changed them.
    for row in rng.sample(range(len(given)), 30):
        phrase = " ".join(given[row].split(" ")[3:9])
        if phrase.strip() and reference.unk_token_id not in reference.encode(phrase):
            assert row in [match["row"] for match in dataset.search(phrase, tokenizer=dataset.tokenizer)], (
                phrase
            )
