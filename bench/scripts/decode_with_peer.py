"""From a Megatron pair to JSON Lines, by each peer's quickest call."""

import os
from itertools import pairwise

import numpy as np
import orjson

from peer_tokenizers import load
from task import TASK

BATCH = 256

peer = TASK["side"]
tokenizer = load(peer)
prefix = TASK["dataset"] + "/input_ids"
count = int(np.fromfile(prefix + ".idx", np.uint64, 1, offset=18)[0])
starts = np.append(0, np.cumsum(np.fromfile(prefix + ".idx", np.int32, count, offset=34))).tolist()
ids = np.asarray(np.memmap(prefix + ".bin", TASK["dtype"], "r"))
before, after = len(TASK["before"]), len(TASK["after"])

with open(TASK["output"] + "/back.jsonl", "wb") as lines:
    for first in range(0, count, BATCH):
        rows = [
            ids[start + before : end - after] for start, end in pairwise(starts[first : first + BATCH + 1])
        ]
        if peer == "gigatoken":
            texts = [tokenizer.decode(row.astype(np.uint32)).decode() for row in rows]
        elif peer == "tokenizers":
            texts = [tokenizer.decode(row.astype(np.uint32), skip_special_tokens=False) for row in rows]
        else:
            texts = tokenizer.decode_batch([row.tolist() for row in rows])
        lines.write(b"".join(b'{"text": %b}\n' % orjson.dumps(text) for text in texts))
os._exit(0)
