"""gigatoken reads, decompresses and parses the files itself, and adds no special tokens."""

import gigatoken
import numpy as np

from megatron_pair import PairWriter
from peer_tokenizers import load
from task import TASK

tokenizer = load("gigatoken")
source = gigatoken.ParquetFileSource if TASK["files"][0].endswith(".parquet") else gigatoken.JsonlFileSource
rows = tokenizer.encode_files(source(TASK["files"])).layout
writer = PairWriter()
writer.add_ragged(np.asarray(rows.content.data), np.asarray(rows.offsets.data))
writer.finish()
