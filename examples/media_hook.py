"""A media hook for a model that cuts an image into slices, as MiniCPM-V does.

    tokenmill build chats.jsonl --as chat -t MODEL --chat-template minicpmv2_6 \\
        --media-hook examples/media_hook.py:sliced -o data/chats

The slicing rule here is made up. For a real model, return what its own processor writes for the image.
"""

import math
from typing import Any

from PIL import Image

from tokenmill.chat import Media

SLICE_PIXELS = 448
RUN = "<unk>" * 64


def sliced(media: Media) -> dict[str, Any]:
    if media.type != "image" or isinstance(media.file, list):
        raise ValueError("this model takes only images")  # Costs only this record, as an OSError does.
    with Image.open(media.file) as image:
        columns, rows = (math.ceil(side / SLICE_PIXELS) for side in image.size)
    text = f"<image_id>{media.index}</image_id><image>{RUN}</image>"
    if rows * columns > 1:
        text += "\n".join([f"<slice>{RUN}</slice>" * columns] * rows)
    return {"tokens": text + "\n", "grid": [rows, columns]}
