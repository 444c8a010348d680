"""Encoded images, as cameras, phones and editors save them.

Pillow opens them, because it tells an image's size before unpacking it and refuses a truncated one,
where OpenCV prints to the terminal and may return half a picture. OpenCV decodes two kinds: a
complete JPEG file, which it unpacks straight into BGR, and 16-bit colour, which Pillow cuts to 8.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from math import isqrt
from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image

from ..errors import MediaError
from ..geometry.boxes import Box
from ..support.arrays import Bytes, Flags, Image

MAX_IMAGE_PIXELS = 80_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_EXIF_ORIENTATION = 0x0112
# For each EXIF orientation: whether to transpose, and then OpenCV's code for the flip.
_TURNS: dict[Any, tuple[bool, int | None]] = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}
_QUARTER_TURNS: dict[Any, int] = {6: 1, 3: 2, 8: 3}
_TIFF_BITS = 258
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_STRIP_PIXELS = 1 << 20
# For stretching 16-bit values.
_SAMPLE_PIXELS = 20_000
_OUTLIER_SHARE = 0.001  # 17×17 of 640×480 pixels: a glint, and too small for an object.
_FEWEST_LEVELS = 128  # Faint objects go missing as soon as the contrast is halved.


class Picture:
    """An encoded image, known to be within the size limit.

    Attributes:
        size_px: Width and height.
        quarter_turns: How far the stored image is turned clockwise to be upright.
    """

    def __init__(self, content: Any, name: str, is_file: bool = True) -> None:
        """Open the bytes `content`. `name` begins any error.

        A camera's frame, unlike a file, is not turned as EXIF says: its calibration describes the
        sensor's rows. And OpenCV would print a line for each, since many webcams pad their JPEGs.
        """
        self._name, self._content = name, content
        with self._explained():
            self._image = PIL.Image.open(BytesIO(content), formats=_FORMATS)
            check_size(self._image.size, name)
            orientation, self._is_deep_colour = None, _is_deep_colour(self._image)
            if self._image.format == "TIFF":
                self._image.load()  # Which turns it.
            elif is_file:
                orientation = self._image.getexif().get(_EXIF_ORIENTATION)
        self._transposed, self._flip = _TURNS.get(orientation, (False, None))
        self.quarter_turns = _QUARTER_TURNS.get(orientation, 0)
        self._is_whole_jpeg = (
            is_file
            and self._image.format in ("JPEG", "MPO")
            and self._image.mode in ("L", "RGB")
            and _last_scan_ends(content)
        )
        width, height = self._image.size
        self.size_px = (height, width) if self._transposed else (width, height)

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Picture":
        """Open an image file, whatever its extension claims."""
        try:
            if Path(path).stat().st_size > 8 * MAX_IMAGE_PIXELS:
                raise MediaError(f"{path}: too large to be an image")
            return cls(Path(path).read_bytes(), str(path))
        except OSError as error:
            raise MediaError(f"{path}: {error.strerror}") from error

    def exif(self, directory: int) -> dict[int, Any]:
        """The tags of one EXIF directory; none if it is damaged, which leaves the pixels good."""
        with suppress(MediaError), self._explained():
            return dict(self._image.getexif().get_ifd(directory) or {})
        return {}

    def reduce(self, at_most: float) -> int:
        """Have a JPEG decoded 2, 4 or 8 times smaller, which is quicker. Returns the factor."""
        width, height = self._image.size
        for factor in (8, 4, 2):
            # A partial block at the edge would shift a turned image.
            if factor <= at_most and width % factor == height % factor == 0:
                self._image.draft(self._image.mode, (width // factor, height // factor))
                self._is_whole_jpeg = False
                break
        return width // self._image.width

    def pixels(self, area: Box | None = None) -> Image:
        """The image or an `area` of it, in the pixels that `reduce` left, without alpha."""
        values = self._values(area)
        if values.dtype.kind == "f":
            raise MediaError(f"{self._name}: has floating-point pixels: save it with 8 or 16 bits")
        return np.require(to_8_bits(values), requirements="W")

    def opaque(self) -> "Flags | None":
        """Where the image is more opaque than not, or None if that is everywhere."""
        with self._explained():
            if not ({"A", "a"} & set(self._image.getbands()) or "transparency" in self._image.info):
                return None
            alpha = self._upright(np.asarray(self._image.convert("RGBA").getchannel("A")))
        opaque = alpha > alpha.max() // 2
        return None if opaque.all() else opaque

    def non_zero(self) -> Flags:
        """The image as a mask. On a transparent ground, even black paint counts."""
        values, opaque = self._values(), self.opaque()
        painted = values > 0 if values.ndim == 2 else cv2.inRange(values, (0,) * 3, (0,) * 3) == 0
        if opaque is None:
            return painted
        return painted & opaque if (painted & opaque).any() else opaque

    def _values(self, area: Box | None = None) -> Any:
        """BGR, or grey at the file's own depth."""
        with self._explained():
            if self._is_deep_colour or (self._is_whole_jpeg and not area):
                values = self._upright(self._decoded_by_opencv())
                return values[_slices(area)].copy() if area else values
            image = self._image.crop(self._as_stored(area)) if area else self._image
            if image.mode in ("1", "LA"):
                image = image.convert("L")
            elif image.mode not in ("L", "RGB", "F") and not image.mode.startswith("I"):
                image = image.convert("RGBA").convert("RGB")  # Directly, a palette's alpha warns.
            image.load()  # Older NumPy swallows an error that is raised as it asks for pixels.
            if image.mode == "RGB":
                return self._upright(_as_bgr(image))
            values = np.asarray(image)
        return self._upright(values.astype(np.uint16) if image.mode.startswith("I") else values)

    def _decoded_by_opencv(self) -> Any:
        if self._is_deep_colour:
            self._image.load()  # To refuse a truncated one.
        flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        values = cv2.imdecode(np.frombuffer(self._content, np.uint8), flags)
        if values is None or values.shape[1::-1] != self._image.size:
            raise ValueError
        return values

    def _as_stored(self, area: Box) -> Box:
        """Where an upright `area` lies in the file, so that only that need be turned."""
        x0, y0, x1, y1 = area
        width, height = self._image.size[::-1] if self._transposed else self._image.size
        if self._flip in (1, -1):
            x0, x1 = width - x1, width - x0
        if self._flip in (0, -1):
            y0, y1 = height - y1, height - y0
        return Box(y0, x0, y1, x1) if self._transposed else Box(x0, y0, x1, y1)

    def _upright(self, values: Any) -> Any:
        values = cv2.transpose(values) if self._transposed else values
        if self._flip is None:
            return values
        return cv2.flip(values, self._flip, values if values.flags.writeable else None)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning) as error:
            raise _too_large(self._name) from error
        except PIL.UnidentifiedImageError as error:
            raise MediaError(
                f"{self._name}: not a JPEG, PNG, BMP, PPM, TIFF or WebP image: save it as one"
            ) from error
        except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
            raise MediaError(f"{self._name}: the image is truncated or damaged") from error


def _last_scan_ends(jpeg: bytes) -> bool:
    """Whether a JPEG is complete. Phones append data of their own to it."""
    return jpeg.endswith(_JPEG_END) or jpeg.rfind(_JPEG_END) > jpeg.rfind(_JPEG_SCAN)


def _is_deep_colour(image: Any) -> bool:
    """Whether an image that is not yet loaded has more than 8 bits in each of its colours."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(_TIFF_BITS, ())
    layout = image.tile[0][3] if image.format in ("PNG", "PPM") else ()
    return ";16" in layout if isinstance(layout, str) else 65535 in layout


def _slices(area: Box) -> tuple[slice, slice]:
    return slice(int(area.y0), int(area.y1)), slice(int(area.x0), int(area.x1))


def _as_bgr(image: PIL.Image.Image) -> Image:
    """Copied in strips, since Pillow's export holds its result twice."""
    width, height = image.size
    bgr, rows = np.empty((height, width, 3), np.uint8), max(_STRIP_PIXELS // max(width, 1), 1)
    for top in range(0, height, rows):
        strip = image if height <= rows else image.crop((0, top, width, min(top + rows, height)))
        bgr[top : top + rows].ravel()[:] = np.frombuffer(strip.tobytes("raw", "BGR"), np.uint8)
    return bgr


def check_size(size_px: tuple[int, int], name: str) -> None:
    """Raise `MediaError` if an image of that width and height is over the limit."""
    if size_px[0] * size_px[1] > MAX_IMAGE_PIXELS:
        raise _too_large(name)


def _too_large(name: str) -> MediaError:
    return MediaError(
        f"{name}: the image is over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels: shrink it"
    )


def to_8_bits(values: Any) -> Bytes:
    """Scale 16-bit values by the fewest of 8, 10, 12, 14 or 16 bits that hold them all.

    Many sensors fill only the low 10 or 12 bits. Where that scale would leave the picture flat, as
    a hot pixel or a thermal camera's offset does, the range of most of its pixels is stretched.
    """
    if values.dtype == np.uint8:
        return values
    brightest = int(values.max())
    used = brightest.bit_length()
    black, white = 0, 2 ** max(8, used + used % 2) - 1
    low, high = _usual_range(values) or (black, white)
    if white > 255 and 0 < (high - low) * 255 < _FEWEST_LEVELS * white:
        margin = (high - low) // 4  # For the tails that the sample leaves out.
        black = max(low - margin, 0) if values.ndim == 2 else 0  # An offset would change colours.
        white = max(min(high + margin, brightest), black + 255)
    gain = 255 / (white - black)
    values = np.maximum(values, black) if black else values
    return cv2.convertScaleAbs(values, alpha=gain, beta=-gain * black)


def _usual_range(values: Any) -> tuple[int, int] | None:
    """The least and the greatest value but for outliers; None if there are too few to tell."""
    step = isqrt(values.shape[0] * values.shape[1] // _SAMPLE_PIXELS) or 1
    sample = values[::step, ::step]
    if not (outliers := int(_OUTLIER_SHARE * sample.shape[0] * sample.shape[1])):
        return None
    ranks = [outliers, sample.size - 1 - outliers]
    low, high = np.partition(sample.ravel(), ranks)[ranks].tolist()
    return low, high
