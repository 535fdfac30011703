"""`encode` for each document, or one `encode_batch` for all, by each side's quickest call for ids.

`encode` gives a list of Python's integers on every side.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from peer_tokenizers import THREADS, load
from task import TASK, save, texts, timed

side = TASK["side"]
encode: Callable[[str], Any]
encode_batch: Callable[[list[str]], Any]
# Takes what encode_batch gave apart, untimed.
rows_of: Callable[[Any], Any] = list


def cut(ids: Any, offsets: Any) -> list[Any]:
    return [ids[start:end] for start, end in pairwise(offsets)]


if side == "tokenmill":
    import tokenmill

    ours = tokenmill.Tokenizer.load(TASK["model"])
    encode, encode_batch = ours.encode, ours.encode_batch
elif side == "gigatoken":
    tokenizer = load(side)
    # It makes only arrays, and its own stand-ins for transformers and tiktoken call tolist() too.
    encode_array = tokenizer.backend.encode
    encode, encode_batch = lambda text: encode_array(text).tolist(), tokenizer.encode_batch
    rows_of = lambda rows: cut(rows.layout.content.data, rows.layout.offsets.data)  # noqa: E731
elif side == "tokenizers":
    tokenizer = load(side)
    encode, encode_batch = lambda text: tokenizer.encode(text).ids, tokenizer.encode_batch
    rows_of = lambda encodings: [encoding.ids for encoding in encodings]  # noqa: E731
elif side == "tiktoken":
    tokenizer = load(side)
    encode = tokenizer.encode_ordinary
    encode_batch = partial(tokenizer.encode_ordinary_batch, num_threads=THREADS)
elif side == "tuetoken":
    tokenizer = load(side)
    encode, encode_batch = tokenizer.encode_ordinary, tokenizer.encode_ordinary_to_buffer
    rows_of = lambda flat: cut(flat["data"], flat["offsets"])  # noqa: E731
else:
    tokenizer = load(side)
    encode, encode_batch = lambda text: tokenizer.encode(text).ids, tokenizer.encode_batch_flat
    if side == "tokie":
        rows_of = lambda flat: cut(flat[0], [0, *np.cumsum(flat[1]).tolist()])  # noqa: E731
    else:
        rows_of = lambda flat: cut(np.frombuffer(flat[0], np.uint32), np.frombuffer(flat[1], np.int64))  # noqa: E731

documents = texts()
if TASK["call"] == "encode":
    # The results are dropped at once, as a server drops them, and made again for the comparison.
    with timed():
        for text in documents:
            encode(text)
    rows = list(map(encode, documents))
else:
    with timed():
        batch = encode_batch(documents)
    rows = rows_of(batch)
save([[len(row) for row in rows], np.concatenate(rows)])
