"""What a picture's header says. Its pixels are never decoded."""

import io
import warnings
from contextlib import suppress

from logbridge.model.blobs import Blob

_HEADER_BYTES = (2**12, 2**20)  # a JPEG may have a thumbnail and a colour profile before its size


def picture_size(content: Blob) -> tuple[int, int] | None:
    """Its width and height, if it is in a format that every tracker's page shows."""
    from PIL import Image

    for length in _HEADER_BYTES:
        head = io.BytesIO(content[:length].read())
        with suppress(Exception), warnings.catch_warnings():  # each format has exceptions of its own
            warnings.simplefilter("ignore")
            return Image.open(head, formats=("PNG", "JPEG", "GIF", "BMP")).size
    return None
