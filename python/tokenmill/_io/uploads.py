"""Writes files behind URLs, whole or in pieces. The engine's `UploadStore` says what each function does."""

import contextlib
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenmill._io import remote, s3_uploads, urls

_PIECE_BYTES = 16 << 20
# What one request to GCS may compose.
_MAX_COMPOSED = 32
# These show a file while it is written, and can rename one over another.
_DISKS = {"file", "local", "sftp", "ssh"}


def _is_s3(url: str) -> bool:
    return urls.parse(url).scheme in ("s3", "s3a")


def _protocols(files: Any) -> set[str]:
    return {files.protocol} if isinstance(files.protocol, str) else set(files.protocol)


@contextlib.contextmanager
def _replacing(files: Any, path: str) -> Iterator[str]:
    """The path to write to, so that the file appears whole."""
    protocols = _protocols(files)
    folder, _, name = path.rpartition("/")
    draft = f"{folder}/.tokenmill-draft/{name}" if protocols & _DISKS else path
    # On an object store this could create a bucket.
    if not protocols & {"s3", "gs", "gcs", "hf"}:
        files.makedirs(draft.rpartition("/")[0], exist_ok=True)
    yield draft
    if draft != path:
        files.mv(draft, path)


def put(file: Path, url: str) -> None:
    def act(files: Any, path: str) -> None:
        with _replacing(files, path) as draft:
            files.put_file(str(file), draft)

    remote.attempt(url, act)


def write(text: str, url: str) -> None:
    def act(files: Any, path: str) -> None:
        with _replacing(files, path) as draft:
            files.pipe_file(draft, text.encode())

    remote.attempt(url, act)


def copy(source: str, url: str, size: int) -> None:
    if _is_s3(url):
        return s3_uploads.copy(source, url, size)

    def act(files: Any, path: str) -> None:
        with _replacing(files, path) as draft:
            try:
                files.cp_file(remote.locate(source)[1], draft)
            except NotImplementedError:
                _concatenate(files, [remote.locate(source)[1]], draft)

    return remote.attempt(url, act)


def remove(url: str) -> None:
    remote.remove(url)


def sizes(folder: str) -> dict[str, int]:
    return {name: size or 0 for _, size, _, name in remote.list_files(folder, may_be_glob=False)}


def piece_bytes(url: str) -> int:
    # The hub must be told a file's hash before its first byte.
    return 0 if urls.parse(url).scheme == "hf" else _PIECE_BYTES


def begin(url: str) -> str:
    return s3_uploads.begin(url) if _is_s3(url) else secrets.token_hex(8)


def _piece(location: str, upload: str, name: object) -> str:
    """Outside S3, pieces are files in a hidden folder, which the engine removes."""
    return f"{location.rpartition('/')[0]}/.tokenmill-pieces-{upload}/{name}"


def send(piece: Path, url: str, upload: str, number: int) -> str:
    if _is_s3(url):
        return s3_uploads.send(piece, url, upload, number)
    put(piece, _piece(url, upload, number))
    return str(piece.stat().st_size)


def holds(url: str, upload: str, receipts: list[str]) -> bool:
    if _is_s3(url):
        return s3_uploads.holds(url, upload, receipts)
    stored = sizes(_piece(url, upload, ""))
    return all(str(stored.get(str(number))) == size for number, size in enumerate(receipts))


def join(url: str, upload: str, receipts: list[str]) -> None:
    if _is_s3(url):
        return s3_uploads.join(url, upload, receipts)
    path = remote.locate(url)[1]
    pieces = [_piece(path, upload, number) for number in range(len(receipts))]

    def merge(target: str, sources: list[str]) -> str:
        def act(files: Any, _: str) -> None:
            with _replacing(files, target) as draft:
                files.merge(draft, sources) if is_gcs else _concatenate(files, sources, draft)

        remote.attempt(url, act)
        return target

    is_gcs = urls.parse(url).scheme in ("gs", "gcs")
    while is_gcs and len(pieces) > _MAX_COMPOSED:
        pieces = [
            merge(_piece(path, upload, f"{start}-of-{len(pieces)}"), pieces[start : start + _MAX_COMPOSED])
            for start in range(0, len(pieces), _MAX_COMPOSED)
        ]
    merge(path, pieces)
    return None


def _concatenate(files: Any, sources: list[str], target: str) -> None:
    """For a store that cannot do it by itself."""
    with files.open(target, "wb") as out:
        for source in sources:
            with files.open(source, "rb") as piece:
                shutil.copyfileobj(piece, out, 4 << 20)


def unfinished(folder: str) -> list[tuple[str, str]]:
    return s3_uploads.unfinished(folder) if _is_s3(folder) else []


def abort(url: str, upload: str) -> None:
    s3_uploads.abort(url, upload)


def commit(folder: str, added: dict[str, Path], removed: list[str]) -> None:
    """For the hub."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    def act(files: Any, path: str) -> None:
        place = files.resolve_path(path)
        prefix = place.path_in_repo.rstrip("/") + "/" if place.path_in_repo else ""
        # An earlier attempt may have got through, and the hub refuses to delete what is absent.
        files.invalidate_cache()
        changes: list[Any] = [
            CommitOperationDelete(prefix + name) for name in removed if files.exists(f"{path}/{name}")
        ]
        changes += [CommitOperationAdd(prefix + name, str(file)) for name, file in added.items()]
        HfApi(endpoint=files.endpoint, token=files.token).create_commit(
            place.repo_id,
            changes,
            commit_message=f"Write {place.path_in_repo or 'a dataset'} with tokenmill",
            repo_type=place.repo_type,
            revision=place.revision,
        )
        files.invalidate_cache()

    remote.attempt(folder.rstrip("/"), act)
