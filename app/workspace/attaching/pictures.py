"""Reading an image to attach, and what its size in pixels costs in tokens."""

import io
import math
import warnings
from pathlib import Path

from ...errors import FoldchatError
from ..disk.reading import Attachment, Picture, read_bytes

# The strictest provider takes 5 MB of base64, and 8,000 pixels a side.
MAX_IMAGE_BYTES = 3_750_000
MAX_SIDE = 8000
# Claude's rule: a token for each square of pixels, after scaling a larger image down.
PATCH, COUNTED_SIDE, MOST_PATCHES = 28, 2576, 4784


def is_image(path: Path) -> bool:
    return path.suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".webp")


def read_image(path: Path, name: str) -> Attachment:
    """Its type is taken from its bytes: a provider refuses a JPEG that is called a PNG."""
    from PIL import Image

    data = read_bytes(path, name, MAX_IMAGE_BYTES, "Scale it down, or crop it.")
    too_large = FoldchatError(f"{name} is over {MAX_SIDE:,} pixels a side. Scale it down.")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as image,
        ):
            (width, height), kind = image.size, str(image.format).lower()
            image.verify()
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise FoldchatError(
            f"{name} is damaged, or is no PNG, JPEG, GIF or WebP image. Save it again as one."
        ) from None
    if max(width, height) > MAX_SIDE:
        raise too_large
    media_type = "image/jpeg" if kind == "mpo" else f"image/{kind}"  # a phone's JPEG may be an MPO
    picture = Picture(data, media_type, tokens_for(width, height))
    return Attachment(name, f"[image, {width}×{height}]", "image", picture=picture)


def tokens_for(width: int, height: int) -> int:
    scale = min(1, COUNTED_SIDE / max(width, height))
    return min(math.ceil(width * scale / PATCH) * math.ceil(height * scale / PATCH), MOST_PATCHES)
