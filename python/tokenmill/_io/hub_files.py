"""The files of the hub's repositories, found with few requests, since a job array shares one rate limit.

HfFileSystem takes two requests of the hub's API in each process, and lists a folder again for each file.
Here a survey asks only for the branch's commit. Listings are of a commit, so all processes can share them.
"""

import hashlib
import json
import posixpath
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

import fsspec

from tokenmill._io import retry, turns

# As a survey: whatever this process has last seen.
LAST_SEEN = -1

_PATH = re.compile(
    r"(?!buckets/)(?:(?P<kind>dataset|space|model)s/)?(?P<name>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>refs/(?:pr|convert)/[\w.-]+|[^/]+))?(?:/(?P<inner>.*))?"
)
# The size and id of each file, by its path. None for a folder that is not there.
Listing = dict[str, tuple[int, str]] | None


class _Branch(NamedTuple):
    kind: str
    name: str
    revision: str

    def url_of(self, inner: str) -> str:
        from huggingface_hub import hf_hub_url

        return str(hf_hub_url(self.name, inner, repo_type=self.kind, revision=self.revision))


@dataclass
class _View:
    survey: int
    # Not every mirror tells it.
    commit: str | None
    # By the folder, and whether it was listed to any depth.
    listings: dict[tuple[str, bool], Listing] = field(default_factory=dict)


_views: dict[_Branch, _View] = {}


def serves(address: str) -> bool:
    return address.startswith("hf://") and _PATH.fullmatch(address.removeprefix("hf://")) is not None


class HubFiles(fsspec.AbstractFileSystem):  # type: ignore[misc]
    """Only as much as finding and globbing take."""

    cachable = False

    def __init__(self, survey: int) -> None:
        super().__init__()
        self._survey = survey
        self._seen: _View | None = None

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        branch, view, inner = self._resolve(path)
        # The folder of a glob or a likely folder first, since its listing is wanted next.
        wildcard = re.search(r"[*?[]", inner)
        folder = posixpath.dirname(inner[: wildcard.start()]) if wildcard else inner
        files = _known(view, inner)
        if files is None:
            files = _list(branch, view, folder, deep=True)
        if files is None:
            files = _list(branch, view, posixpath.dirname(inner), deep=False)
        if not files or inner not in files:
            raise FileNotFoundError(path)
        return _file(path, *files[inner])

    def find(self, path: str, maxdepth: int | None = None, withdirs: bool = False, **_: Any) -> Any:
        branch, view, inner = self._resolve(path)
        root, start = path.rstrip("/"), inner and f"{inner}/"
        found: dict[str, dict[str, Any]] = {}
        for name, details in (_list(branch, view, inner, deep=True) or {}).items():
            if name.startswith(start):
                full = f"{root}/{name.removeprefix(start)}"
                found[full] = _file(full, *details)
                while withdirs and (full := posixpath.dirname(full)) != root:
                    found[full] = {"name": full, "type": "directory", "size": 0}
        return found

    def url(self, path: str) -> str:
        """Where the file is served, as it was when it was found."""
        branch, view, inner = self._resolve(path)
        return branch._replace(revision=view.commit or branch.revision).url_of(inner)

    def _resolve(self, path: str) -> tuple[_Branch, _View, str]:
        parts = _PATH.fullmatch(path)
        if not parts:
            raise FileNotFoundError(path)
        branch = _Branch(parts["kind"] or "model", parts["name"], unquote(parts["revision"] or "main"))
        view = self._seen or _views.get(branch)
        if not view or not (self._seen or self._survey == LAST_SEEN or self._survey == view.survey != 0):
            commit = _commit_of(branch)
            kept = view.listings if view and commit and view.commit == commit else {}
            view = _views[branch] = _View(self._survey, commit, kept)
        self._seen = view
        return branch, view, (parts["inner"] or "").strip("/")


def _file(path: str, size: int, blob_id: str) -> dict[str, Any]:
    return {"name": path, "type": "file", "size": size, "blob_id": blob_id}


def _commit_of(branch: _Branch) -> str | None:
    """Asks for a file, as those have a higher limit than the API. An absent one takes no redirect."""
    import huggingface_hub as hub

    try:
        commit = hub.get_hf_file_metadata(branch.url_of(".tokenmill-absent")).commit_hash
    except Exception as error:
        response: Any = getattr(error, "response", None)
        if retry.status_of(error) != 404:
            raise
        commit = response.headers.get("X-Repo-Commit")
    return str(commit) if commit and re.fullmatch("[0-9a-f]{40,64}", commit) else None


def _known(view: _View, inner: str) -> Listing:
    """A listing that has the path if it is a file."""
    shallow = (posixpath.dirname(inner), False)
    return view.listings[shallow] or {} if shallow in view.listings else _covering(view, inner)


def _covering(view: _View, folder: str) -> Listing:
    while (files := view.listings.get((folder, True))) is None and folder:
        folder = posixpath.dirname(folder)
    return files


def _list(branch: _Branch, view: _View, folder: str, deep: bool) -> Listing:
    if (files := _covering(view, folder)) is not None:
        return files
    if (folder, deep) not in view.listings:
        ask = _ask_once if view.commit else _ask
        view.listings[folder, deep] = ask(
            branch._replace(revision=view.commit or branch.revision), folder, deep
        )
    return view.listings[folder, deep]


def _ask_once(commit: _Branch, folder: str, deep: bool) -> Listing:
    root = turns.repository_folder(commit.kind, commit.name)
    topic = hashlib.sha256(repr((commit.revision, folder, deep)).encode()).hexdigest()[:32]
    # Not in the repository's folder, which the hub's client takes for damaged if it has no snapshot.
    path = turns.side_folder(root) / f"tokenmill-{topic}.json"
    if (note := turns.read_note(path)) is None:
        with turns.turn(root, topic):
            if (note := turns.read_note(path)) is None:
                note = {"files": retry.retrying(lambda: _ask(commit, folder, deep))}
                turns.write_whole(path, json.dumps(note))
    files: Listing = note["files"]
    return files


def _ask(branch: _Branch, folder: str, deep: bool) -> Listing:
    import huggingface_hub as hub

    try:
        entries = hub.HfApi().list_repo_tree(
            branch.name, folder or None, recursive=deep, revision=branch.revision, repo_type=branch.kind
        )
        return {e.path: (e.size, e.blob_id) for e in entries if isinstance(e, hub.hf_api.RepoFile)}
    except Exception as error:
        if retry.status_of(error) == 404:
            return None
        raise
