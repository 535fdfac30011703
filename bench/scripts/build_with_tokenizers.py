"""tokenizers 1.0 lends each row's ids by DLPack."""

import numpy as np

from megatron_pair import PairWriter
from peer_input import encode_all
from peer_tokenizers import load

tokenizer = load("tokenizers")
writer = PairWriter()
encode_all(
    lambda texts: tokenizer.encode_batch(texts, add_special_tokens=False, padding=None, truncation=None),
    lambda encodings: writer.add_rows([np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]),
)
writer.finish()
