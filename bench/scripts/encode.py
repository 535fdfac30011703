"""Encodes each document by one call, in memory, on one thread."""

from typing import Any

import numpy as np

from task import TASK, save, texts, timed

documents = texts()
rows: list[Any]
if TASK["side"] == "tokenmill":
    import tokenmill

    ours = tokenmill.Tokenizer.load(TASK["tokenizer_file"])
    with timed():
        rows = [ours.encode_batch([text], threads=1)[0] for text in documents]
else:
    import tokenizers

    theirs = tokenizers.Tokenizer.from_file(TASK["tokenizer_file"]).compile()
    with timed():
        rows = [
            np.from_dlpack(theirs.encode(text, padding=None, truncation=None).ids_dlpack)
            for text in documents
        ]
save(row.ravel() for row in rows)
