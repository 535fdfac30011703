"""A pool's worker dies of an error in unpickling its task, and the pool's caller then waits for ever."""

from collections.abc import Callable
from multiprocessing import parent_process
from typing import Any, NoReturn

from tokenmill import _core


class _Unusable:
    """Raises at any use what kept the object from being opened."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __getattr__(self, *_: Any) -> NoReturn:
        raise self._error

    __len__ = __iter__ = __getitem__ = __reduce__ = __getattr__


def opened_or_unusable(opener: Callable[[], Any]) -> Any:
    """In a child process, the error is put off until the task runs, from where it reaches the caller."""
    try:
        return opener()
    except (_core.Error, OSError, ValueError) as error:
        if parent_process() is None:
            raise
        return _Unusable(error)
