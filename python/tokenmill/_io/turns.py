"""Lets one of the processes that share the hub's cache ask the hub for all of them."""

import contextlib
import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenmill._core import Error, without_credentials
from tokenmill._io import retry


def repository_folder(kind: str, name: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE).expanduser() / "--".join([f"{kind}s", *name.split("/")])


def side_folder(repository: Path) -> Path:
    """Where the hub's client keeps a repository's locks."""
    return repository.parent / ".locks" / repository.name


def read_note(path: Path) -> Any:
    """None if there is none."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def write_whole(path: Path, text: str) -> None:
    """A cache that cannot be written to only makes the next loads slower."""
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text)
        draft.replace(path)


@contextlib.contextmanager
def turn(repository: Path, topic: str) -> Iterator[None]:
    """Waits for the others. If the hub has failed one meanwhile, all fail, and do not each wait for it."""
    from huggingface_hub.utils import WeakFileLock  # type: ignore[attr-defined]

    locks = side_folder(repository)
    failure = locks / f"tokenmill-{topic}.failed"
    before = read_note(failure)
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            locks.mkdir(parents=True, exist_ok=True)
            held.enter_context(WeakFileLock(locks / f"tokenmill-{topic}.lock"))
        if (now := read_note(failure)) and now != before:
            raise Error(f"the hub has just failed another process: {now['cause']}")
        try:
            yield
        except Exception as error:
            if retry.may_pass(cause := retry.cause_of(error)):
                text = without_credentials(f"{type(cause).__name__}: {cause}".partition("\n")[0])
                write_whole(failure, json.dumps({"cause": text, "id": uuid.uuid4().hex}))
            raise
