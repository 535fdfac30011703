"""tuetoken gives a batch as two arrays. Its bulk call takes special tokens for plain text."""

from megatron_pair import PairWriter
from peer_input import encode_all
from peer_tokenizers import load

writer = PairWriter()
encode_all(
    load("tuetoken").encode_ordinary_to_buffer, lambda flat: writer.add_ragged(flat["data"], flat["offsets"])
)
writer.finish()
