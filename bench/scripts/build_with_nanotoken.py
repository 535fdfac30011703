"""nanotoken reads and parses the files itself, and adds the tokenizer's own special tokens."""

from pathlib import Path

import nanotoken

from megatron_pair import PairWriter
from task import TASK

tokenizer = nanotoken.nanotoken_rs.WordPieceTokenizer.from_json(Path(TASK["tokenizer_file"]).read_bytes())
writer = PairWriter(before=[], after=TASK["after"][len(tokenizer.suffix_ids) :])
writer.add_ragged(*tokenizer.encode_files(nanotoken.JsonlFileSource(TASK["files"])))
writer.finish()
