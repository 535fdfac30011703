"""Training from S3, on SeaweedFS. scripts/read_from_s3.py says what each measure is."""

from export_cases import WEB_TWICE, OwnWriter
from jobs import Script
from measure import Case, Target
from subjects import QWEN3


def reading(measure: str, side: str = "tokenmill") -> Script:
    options = (("measure", measure),)
    return OwnWriter(WEB_TWICE, QWEN3, "object_storage", side, "conformance", options, reads_dataset=True)


REMOTE_CASES = [
    Case("s3-blocks-mosaic", reading("cpu"), [reading("cpu", "mosaic")], [Target("total", at_least=10)]),
    Case("s3-blocks-litdata", reading("cpu"), [reading("cpu", "litdata")], [Target("total", at_least=2)]),
    Case("s3-blocks-bytes", reading("bytes"), targets=[Target("ratio", at_most=1.1)]),
    Case("s3-exact-2M-tokens", reading("rate"), targets=[Target("seconds", at_most=1)]),
    Case("s3-first-batch", reading("first"), targets=[Target("seconds", at_most=1)]),
]
