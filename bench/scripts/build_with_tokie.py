"""tokie gives a batch as ids and lengths."""

import numpy as np

from megatron_pair import PairWriter
from peer_input import encode_all
from peer_tokenizers import load

tokenizer = load("tokie")
writer = PairWriter()
encode_all(
    lambda texts: tokenizer.encode_batch_flat(texts, add_special_tokens=False),
    lambda flat: writer.add_ragged(flat[0], np.append(0, np.cumsum(flat[1], dtype=np.int64))),
)
writer.finish()
