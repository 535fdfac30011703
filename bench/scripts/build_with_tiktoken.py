"""tiktoken encodes one document at a time, without the GIL."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from megatron_pair import PairWriter
from peer_input import encode_all
from peer_tokenizers import THREADS, load

encode = partial(load("tiktoken").encode_to_numpy, allowed_special="all")
pool = ThreadPoolExecutor(THREADS)
writer = PairWriter()


def encode_batch(texts: list[str]) -> list[object]:
    parts = (texts[start : start + 32] for start in range(0, len(texts), 32))
    return [row for rows in pool.map(lambda part: list(map(encode, part)), parts) for row in rows]


encode_all(encode_batch, writer.add_rows)
writer.finish()
