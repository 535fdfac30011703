"""Turns batches of documents into padded arrays, by the same call on either side."""

from typing import Any

from task import TASK, save, texts, timed

BATCH = 64
LENGTH = 512

tokenizer: Any
if TASK["side"] == "tokenmill":
    import tokenmill

    tokenizer = tokenmill.Tokenizer.load(TASK["model"])
else:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(TASK["model"])

documents = texts()
options = {"padding": True, "truncation": True, "max_length": LENGTH, "return_tensors": "np"}
with timed():
    batches = [tokenizer(documents[at : at + BATCH], **options) for at in range(0, len(documents), BATCH)]
save(batch[key] for batch in batches for key in sorted(batch))
