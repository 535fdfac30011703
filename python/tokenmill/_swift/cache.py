"""Converts a template on its first use, and keeps the result.

A request is {"name", "cache", "version"?, "agent_template"?}. A reply has a "definition"; or a "refusal" and
perhaps a "remedy"; or, for a name that ms-swift lacks too, "names" or a "remedy".
"""

import contextlib
import datetime
import hashlib
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Reply = dict[str, Any]

_CURRENT = "4.5.2"
_RENAMED = {"swift_default": "default"}


def answer(request: bytes) -> bytes:
    return json.dumps(_reply_to(**json.loads(request))).encode()


def _reply_to(name: str, cache: str | None, version: str | None = None, agent_template: str = "") -> Reply:
    installed = _installed_version()
    wanted = version or installed or _CURRENT
    name, agent_template = _RENAMED.get(name, name), agent_template.strip('"')
    if "/" in name or "." in name or name == "generation":
        return {}
    # A template that the program has registered exists only in its own process.
    if wanted == installed and "swift" in sys.modules:
        return convert_here(name, agent_template)
    file = _file_for(cache, wanted, name, agent_template)
    if kept := _read(file):
        return kept
    if installed is None and version is None:
        return {"remedy": f"For those, run: pip install ms-swift=={wanted}"}
    if installed != wanted:
        return {
            "refusal": f"it would come from ms-swift {wanted}, and {installed or 'none'} is installed",
            "remedy": f"Run pip install --no-deps --target DIR ms-swift=={wanted}, and set PYTHONPATH=DIR. "
            "It needs the packages of a full ms-swift, and only for the first use.",
        }
    reply = _convert_elsewhere(name, agent_template)
    if file and "definition" in reply and "dev" not in wanted:
        _write(file, reply)
    return reply


def convert_here(name: str, agent_template: str) -> Reply:
    from tokenmill._swift.convert import convert
    from tokenmill._swift.library import Refusal, load_library

    try:
        library = load_library()
        if library.find(name) is None:
            return {"names": library.names()}
        return {"definition": convert(library, name, agent_template or None)}
    except (ImportError, Refusal) as refusal:
        return {"refusal": str(refusal)}


def _installed_version() -> str | None:
    try:
        return importlib.metadata.version("ms-swift")
    except importlib.metadata.PackageNotFoundError:
        return None


def _file_for(cache: str | None, version: str, *key: str) -> Path | None:
    """The converter's own code is part of the key, since a later one may know more."""
    digest = hashlib.sha256(json.dumps(key).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return Path(cache, "ms-swift", version, f"{digest.hexdigest()[:32]}.json") if cache else None


def _read(file: Path | None) -> Reply | None:
    try:
        kept = json.loads(file.read_bytes()) if file else {}
        return (
            kept if "definition" in kept and kept.get("day") in (None, str(datetime.date.today())) else None
        )
    except (OSError, TypeError, ValueError):
        return None


def _write(file: Path, reply: Reply) -> None:
    """Some templates tell the model the date, and so hold for one day."""
    today, text = datetime.date.today(), json.dumps(reply)
    is_dated = any(today.strftime(form) in text for form in ("%Y-%m-%d", "%d %b %Y"))
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
            json.dump({**reply, "day": str(today) if is_dated else None}, draft)
        os.replace(draft.name, file)


def _convert_elsewhere(name: str, agent_template: str) -> Reply:
    """Importing ms-swift prints, patches transformers and holds a gigabyte, so another process does it."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "reply.json")
        done = subprocess.run(
            [sys.executable, "-m", __name__, name, agent_template, file],
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(os.path.abspath(one) for one in sys.path if one),
            },
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode == 0:
            return dict(json.loads(file.read_bytes()))
    last_line = done.stderr.strip().rpartition("\n")[2]
    return {"refusal": f"ms-swift failed: {last_line or f'exit code {done.returncode}'}"}


if __name__ == "__main__":
    Path(sys.argv[3]).write_text(json.dumps(convert_here(*sys.argv[1:3])))
