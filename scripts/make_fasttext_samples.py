"""Trains the tiny models in tests/fuzz/seeds/classifier, and writes fastText's scores to tests/data.

Run it with the packages of requirements/curation.txt.
"""

import importlib
import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests/support"))
reference = importlib.import_module("fasttext_models")

MODELS = ROOT / "tests/fuzz/seeds/classifier"
WORDS = {
    "en": "the cat and a dog have gone with that internationalization of things",
    "de": "der Hund und die Katze sind über alle Straßen gegangen",
    "ru": "кошка и собака ушли по всем улицам",
    "zh": "猫 和 狗 都 走 了 🙂",
    "el": "η γάτα και ο σκύλος έφυγαν",
}
BASE = {"dim": 5, "epoch": 30, "lr": 0.5, "bucket": 300, "minn": 2, "maxn": 4, "wordNgrams": 2}
SETTINGS: dict[str, dict[str, Any]] = {
    "softmax.bin": {**BASE, "dim": 21, "bucket": 61, "wordNgrams": 3},
    "words_only.bin": {**BASE, "maxn": 0, "minn": 0, "wordNgrams": 1},
    "hs.bin": {**BASE, "loss": "hs", "minn": 1},
    "ova.bin": {**BASE, "loss": "ova"},
    "ns.ftz": {**BASE, "loss": "ns", "quantize": {"dsub": 5}},
    "pruned.ftz": {**BASE, "loss": "hs", "quantize": {"cutoff": 270, "qnorm": True}},
}
# Only a matrix of 256 rows or more can be quantized.
MANY_LABELS = {"quantized_output.ftz": {**BASE, "dim": 3, "quantize": {"qout": True, "qnorm": True}}}

draw = random.Random(0)


def sentence(*languages: str) -> str:
    return " ".join(draw.choices(" ".join(WORDS[name] for name in languages).split(), k=draw.randint(1, 12)))


languages = draw.choices(list(WORDS), [9, 5, 3, 3, 1], k=400)
MODELS.mkdir(exist_ok=True)
with tempfile.TemporaryDirectory() as folder:
    corpus = Path(folder, "labelled.txt")
    corpus.write_text("".join(f"__label__{name} {sentence(name)}\n" for name in languages))
    reference.train(corpus, SETTINGS, MODELS)
    labels = [*languages, *map(str, range(256))]
    corpus.write_text(
        "".join(f"__label__{name} {sentence(name if name in WORDS else 'en')}\n" for name in labels)
    )
    reference.train(corpus, MANY_LABELS, MODELS)

texts = [sentence(*draw.sample(list(WORDS), 2)) for _ in range(8)]
texts += [
    "the cat\nund\tdie\rKatze\vи\fсобака\0狗",
    "  words that\u00a0it has never seen: Überraschung, 意外 ",
    "__label__en der __label__none Hund",
    "der Hund </s> the cat and a dog",
    "fifteen_letters sixteen__letters " + "кошка" * 40,
    " ".join(sentence("en", "ru") for _ in range(20)),
]
expected = {
    name: [
        [each["top"], round(each["scores"][each["top"]], 7), round(each["scores"].get("de", 0), 7)]
        for each in reference.predict(MODELS / name, texts)
    ]
    for name in [*SETTINGS, *MANY_LABELS]
}
lines = [
    json.dumps(key) + ": " + json.dumps(value, ensure_ascii=False)
    for key, value in {"texts": texts, **expected}.items()
]
(ROOT / "tests/data/fasttext-scores.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
