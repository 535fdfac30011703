"""The `tokenmill` command: the C++ command line, with what Python adds to it."""

import atexit
import os
import signal
import sys

from tokenmill._core import run_cli


def main() -> None:
    # Python's handler would only note Ctrl-C until the engine returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # pyarrow imports NumPy, whose idle threads for linear algebra would spin on the build's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = run_cli([os.fsencode(argument) for argument in sys.argv[1:]])
    # All files are closed by now, and taking Python apart would only make the user wait.
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(status)


if __name__ == "__main__":
    main()
