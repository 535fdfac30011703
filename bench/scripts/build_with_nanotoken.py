"""nanotoken reads and parses the files itself, and adds the tokenizer's own special tokens."""

from pathlib import Path

import nanotoken
import numpy as np

from megatron_pair import PairWriter
from task import TASK

tokenizer = nanotoken.nanotoken_rs.WordPieceTokenizer.from_json(Path(TASK["tokenizer_file"]).read_bytes())
writer = PairWriter(before=[], after=TASK["after"][len(tokenizer.suffix_ids) :])
ids, offsets = tokenizer.encode_files(nanotoken.JsonlFileSource(TASK["files"]))
# An empty document comes back as special tokens alone, and a build drops it.
lengths = np.diff(offsets).astype(np.int64)
kept = lengths > len(TASK["before"]) + len(tokenizer.suffix_ids)
if not kept.all():
    ids, offsets = ids[np.repeat(kept, lengths)], np.append(0, np.cumsum(lengths[kept]))
writer.add_ragged(ids, offsets)
writer.finish()
