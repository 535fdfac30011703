"""Runs fastText itself.

python fasttext_models.py train LABELLED.txt SETTINGS.json FOLDER   a model for each entry of SETTINGS
python fasttext_models.py predict MODEL TEXTS.jsonl SCORES.json     the top label and all scores of each text
"""

import json
import sys
from pathlib import Path

import fasttext


def train(corpus, settings, folder):
    for name, options in settings.items():
        quantization = options.pop("quantize", None)
        # With fewer than ten threads it leaves a part of the first weights unset.
        model = fasttext.train_supervised(str(corpus), thread=12, verbose=0, **options)
        if quantization is not None:
            model.quantize(**quantization)
        model.save_model(str(Path(folder, name)))


def predict(path, texts):
    model = fasttext.load_model(str(path))

    def scores(text, count):
        # fastText would read no further than this word.
        labels, values = model.predict(text.replace("\n", " ").replace(" </s> ", " "), k=count)
        return {label.removeprefix("__label__"): float(x) for label, x in zip(labels, values, strict=True)}

    return [{"top": next(iter(scores(text, 1))), "scores": scores(text, -1)} for text in texts]


if __name__ == "__main__":
    job, *files = sys.argv[1:]
    if job == "train":
        train(files[0], json.loads(Path(files[1]).read_bytes()), files[2])
    else:
        texts = [json.loads(line)["text"] for line in Path(files[1]).read_bytes().splitlines()]
        Path(files[2]).write_text(json.dumps(predict(files[0], texts)))
