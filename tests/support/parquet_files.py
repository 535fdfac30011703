"""Writes Parquet files byte by byte, with what no library would put in them."""

import struct

PLAIN, BIT_PACKED, DELTA_LENGTHS, RLE_DICTIONARY = 0, 4, 6, 8
SNAPPY, ZSTD = 1, 6


class Long(int):
    """Thrift's i64. Other integers are i32."""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift(value):
    """The type and the bytes in the compact protocol. A struct is a dict by the numbers of its fields."""
    if isinstance(value, bool):
        return 2 - value, b""
    if isinstance(value, int):
        return 5 + isinstance(value, Long), varint(value << 1 ^ value >> 63)
    if isinstance(value, bytes):
        return 8, varint(len(value)) + value
    if isinstance(value, list):
        kinds, items = zip(*map(thrift, value), strict=True)
        return 9, bytes([0xF0 | kinds[0]]) + varint(len(items)) + b"".join(items)
    fields = ((number, *thrift(member)) for number, member in value.items())
    return 12, b"".join(bytes([kind]) + varint(2 * number) + body for number, kind, body in fields) + b"\0"


def plain(*texts):
    return b"".join(struct.pack("<I", len(text)) + text for text in texts)


def page(body, rows, encoding=PLAIN, size=None, more=None):
    """A data page of version 1. `size` is that of the body when it is decompressed."""
    header = {
        1: 0,
        2: len(body) if size is None else size,
        3: len(body),
        5: {1: rows, 2: encoding, 3: 3, 4: 3},
    }
    return thrift(header | (more or {}))[1] + body


def dictionary(*texts):
    body = plain(*texts)
    return thrift({1: 2, 2: len(body), 3: len(body), 7: {1: len(texts), 2: PLAIN}})[1] + body


def parquet_file(pages, rows, codec=0, optional=False):
    """Has one row group, and one column "text"."""
    size = Long(len(pages))
    chunk = {1: 6, 2: [PLAIN], 3: [b"text"], 4: codec, 5: Long(rows), 6: size, 7: size, 9: Long(4)}
    schema = [{4: b"schema", 5: 1}, {1: 6, 3: int(optional), 4: b"text", 6: 0}]
    group = {1: [{2: Long(4), 3: chunk}], 2: size, 3: Long(rows)}
    footer = thrift({1: 1, 2: schema, 3: Long(rows), 4: [group]})[1]
    return b"PAR1" + pages + footer + struct.pack("<I", len(footer)) + b"PAR1"


def random_snappy(rng, size):
    """A block that holds one plain text of `size` letters, in elements of every kind."""
    block, made = varint(size + 4) + bytes([4 << 2]) + struct.pack("<I", size) + b"a", 1
    while made < size:
        length = min(rng.choice([1, 3, 4, 5, 8, 11, 15, 16, 17, 60, 61, 64, 300]), size - made)
        offset = min(rng.choice([1, 2, 7, 15, 16, 17, 255, 256, 2047, 2048, 65535, 70000]), made)
        kind = rng.randrange(4)
        if kind == 1 and 4 <= length <= 11 and offset < 2048:
            block += bytes([offset >> 8 << 5 | length - 4 << 2 | 1, offset & 255])
        elif kind >= 2 and length <= 64 and offset < 1 << 16 * (kind - 1):
            block += bytes([length - 1 << 2 | kind]) + offset.to_bytes(2 * kind - 2, "little")
        else:
            digits = rng.choice([2, 3, 4] + [1] * (length <= 256) + [0] * 9 * (length <= 60))
            block += bytes([(59 + digits if digits else length - 1) << 2])
            block += (length - 1).to_bytes(4, "little")[:digits] + bytes(rng.choices(b"abcdefg ", k=length))
        made += length
    return block
