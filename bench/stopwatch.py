"""Runs a command, and prints its seconds and its peak resident MiB.

This is a process of its own because Linux counts a parent's memory towards the peak of its child.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
    _, status, usage = os.wait4(child, 0)
    print(time.perf_counter() - start, usage.ru_maxrss / 1024)
    sys.exit(0 if status == 0 else f"ended with status {os.waitstatus_to_exitcode(status)}")
