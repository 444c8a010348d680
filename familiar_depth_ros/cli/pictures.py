"""The one picture that `inspect` and `why` write."""

from pathlib import Path

from ..media.images import encode_image
from ..support.arrays import Image
from ..support.atomic import writing
from ..support.ownership import signed_write


def write_picture(path: Path, image: Image) -> None:
    """Raises `MediaError` rather than replace a file that is no earlier output."""
    content = encode_image(image, path)
    with writing(path), signed_write(path) as temporary:
        temporary.write_bytes(content)
