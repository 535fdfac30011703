"""A long document is encoded in parts, which must change no id."""

import json
import random

import tokenmill
from building import write
from random_texts import random_text
from random_tokenizers import random_configuration


def test_parts_give_the_ids_of_the_whole_under_random_tokenizers(build, tmp_path):
    compared = 0
    for seed in range(25):
        rng = random.Random(seed)
        configuration = random_configuration(rng)
        added = [token["content"] for token in configuration["added_tokens"]]
        text = "".join(random_text(rng, added) + rng.choice(["a b", "中。", "e\n"]) for _ in range(301))
        text *= 1 + 1_100_000 // len(text.encode())
        try:
            tokenizer = tokenmill.Tokenizer.load(write(tmp_path / "random.json", json.dumps(configuration)))
            # Whole texts are held against `tokenizers` in test_random_tokenizers.py.
            expected = tokenizer.encode(text)
        except tokenmill.TokenizerError:
            continue
        dataset = build(iter([text]), tokenizer=tokenizer, eod=False, keep_empty=True)
        assert dataset[0]["input_ids"].tolist() == expected, seed
        compared += 1
    assert compared >= 15


def test_a_document_that_takes_all_threads_has_the_same_ids(build, sample_texts):
    text = "\n".join(sample_texts)
    text *= 1 + (33 << 20) // len(text.encode())
    expected = build.tokenizer.encode_batch([text])[0]
    for threads in (1, 16):
        dataset = build(iter(["a", text, "b"]), threads=threads, eod=False)
        assert (dataset[1]["input_ids"] == expected).all()
