"""snaptokens gives a batch as two buffers."""

import numpy as np

from megatron_pair import PairWriter
from peer_input import encode_all
from peer_tokenizers import load

writer = PairWriter()
encode_all(
    load("snaptokens").encode_batch_flat,
    lambda flat: writer.add_ragged(np.frombuffer(flat[0], np.uint32), np.frombuffer(flat[1], np.int64)),
)
writer.finish()
