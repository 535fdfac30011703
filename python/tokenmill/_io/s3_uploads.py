"""S3's multipart uploads, which outlive the process that began them. s3fs's own files keep theirs private."""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from tokenmill._io import remote

T = TypeVar("T")
# Makes a request about one object.
Call = Callable[..., Any]

# An object has the tag of the upload that it was joined from. S3 itself forgets a finished upload.
_TAG = "tokenmill-upload"
# A server copies so much well within the client's timeout.
_COPY_BYTES = 256 << 20
_COPIES_AT_ONCE = 8
_MAX_PARTS = 10_000


def _attempt(url: str, action: Callable[[Call], T]) -> T:
    def act(files: Any, path: str) -> T:
        bucket, _, key = path.partition("/")
        return action(lambda method, **details: files.call_s3(method, Bucket=bucket, Key=key, **details))

    return remote.attempt(url, act)


def begin(url: str) -> str:
    tag = secrets.token_hex(8)
    reply = _attempt(url, lambda call: call("create_multipart_upload", Metadata={_TAG: tag}))
    return f"{tag}:{reply['UploadId']}"


def _id(upload: str) -> str:
    return upload.partition(":")[2]


def send(piece: Path, url: str, upload: str, number: int) -> str:
    details = {"UploadId": _id(upload), "PartNumber": number + 1, "Body": piece.read_bytes()}
    return str(_attempt(url, lambda call: call("upload_part", **details))["ETag"])


def _is_joined(call: Call, upload: str) -> bool:
    try:
        metadata = call("head_object").get("Metadata", {})
    except FileNotFoundError:
        return False
    return (_TAG, upload.partition(":")[0]) in [(name.lower(), value) for name, value in metadata.items()]


def _parts(call: Call, upload: str) -> Iterator[tuple[int, str]]:
    after: dict[str, int] = {}
    while True:
        page = call("list_parts", UploadId=_id(upload), **after)
        yield from ((part["PartNumber"], part["ETag"].strip('"')) for part in page.get("Parts", []))
        if not page.get("IsTruncated"):
            return
        after = {"PartNumberMarker": page["NextPartNumberMarker"]}


def holds(url: str, upload: str, receipts: list[str]) -> bool:
    wanted = {(number, receipt.strip('"')) for number, receipt in enumerate(receipts, 1)}

    def look(call: Call) -> bool:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if wanted <= set(_parts(call, upload)):
                return True
        return _is_joined(call, upload)

    return _attempt(url, look)


def join(url: str, upload: str, receipts: list[str]) -> None:
    parts = [{"PartNumber": number, "ETag": receipt} for number, receipt in enumerate(receipts, 1)]

    def complete(call: Call) -> None:
        try:
            call("complete_multipart_upload", UploadId=_id(upload), MultipartUpload={"Parts": parts})
        except OSError:
            # An earlier request, whose reply was lost, may have got through.
            if not _is_joined(call, upload):
                raise

    _attempt(url, complete)


def copy(source: str, url: str, size: int) -> None:
    bucket, _, key = remote.locate(source)[1].partition("/")
    original = {"Bucket": bucket, "Key": key}
    if size <= _COPY_BYTES:
        _attempt(url, lambda call: call("copy_object", CopySource=original))
        return
    upload = begin(url)
    step = max(_COPY_BYTES, -(-size // _MAX_PARTS))

    def copy_part(start: int) -> str:
        details = {
            "UploadId": _id(upload),
            "PartNumber": start // step + 1,
            "CopySource": original,
            "CopySourceRange": f"bytes={start}-{min(start + step, size) - 1}",
        }
        return str(_attempt(url, lambda call: call("upload_part_copy", **details))["CopyPartResult"]["ETag"])

    with ThreadPoolExecutor(_COPIES_AT_ONCE) as threads:
        join(url, upload, list(threads.map(copy_part, range(0, size, step))))


def unfinished(folder: str) -> list[tuple[str, str]]:
    def look(files: Any, path: str) -> list[tuple[str, str]]:
        bucket, _, prefix = f"{path.rstrip('/')}/".partition("/")
        found = []
        after: dict[str, str] = {}
        # Without that right, only a rule of the bucket's can remove what a killed run has sent.
        with contextlib.suppress(PermissionError):
            while True:
                page = files.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=prefix, **after)
                found += [
                    (upload["Key"].removeprefix(prefix), upload["UploadId"])
                    for upload in page.get("Uploads", [])
                    if upload["Key"].startswith(prefix)
                ]
                if not page.get("IsTruncated"):
                    break
                after = {name: page.get(f"Next{name}", "") for name in ("KeyMarker", "UploadIdMarker")}
        return found

    return remote.attempt(folder, look)


def abort(url: str, upload_id: str) -> None:
    def act(call: Call) -> None:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            call("abort_multipart_upload", UploadId=upload_id)

    _attempt(url, act)
