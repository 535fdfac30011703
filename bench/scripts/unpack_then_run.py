"""Decompresses the files on all cores, and becomes the task's command "then"."""

import os
from concurrent.futures import ThreadPoolExecutor

import zstandard  # noqa: F401

from peer_input import read_through
from peer_tokenizers import THREADS
from task import TASK

with ThreadPoolExecutor(THREADS) as pool:
    list(pool.map(read_through, TASK["files"]))
os.execvp(TASK["then"][0], TASK["then"])
