"""The backgrounds, joined into one large picture in which to look for mistakes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..support.arrays import Image
from .levels import Levels, scaled, toned

_WIDTH_PX = 1280
_PIXELS = 1_500_000  # Mining takes time in proportion.
_ENOUGH_PIXELS = 1_400_000  # Close to that, no stock photo is worth adding.


def make_mosaic(backgrounds: Sequence[Image]) -> tuple[Image, float]:
    """A toned picture of about the same size for any input, and the share of stock photos in it.

    Too much background is shrunk. Too little is topped up, since a classifier that has seen little
    clutter takes clutter for objects.
    """
    own_px = sum(image.shape[0] * image.shape[1] for image in backgrounds)
    scale = np.sqrt(_PIXELS / max(own_px, _PIXELS))
    tiles, stock_px = [scaled(toned(image), scale, scale) for image in backgrounds], 0
    if own_px < _ENOUGH_PIXELS:
        for photo in _stock_photos():
            tiles.append(photo)
            stock_px += photo.size
            if own_px + stock_px >= _ENOUGH_PIXELS:
                break
    return _pack(tiles), stock_px / (own_px + stock_px)


def views_of(mosaic: Image) -> list[Levels]:
    """The mosaic as it is, on its side, stretched, and faint: each holds other mistakes."""
    faint = mosaic[::-1] // 4 + 90
    views = mosaic, mosaic.T, scaled(mosaic[:, ::-1], 1.7, 1.3), faint
    return [Levels(np.ascontiguousarray(view)) for view in views]


def _stock_photos() -> Iterator[Image]:
    """Toned photographs that are installed with scikit-image, the most cluttered first."""
    from skimage import data

    yield scaled(toned(data.stereo_motorcycle()[0]), 0.85, 0.85)
    for texture in data.brick, data.grass, data.gravel:
        yield scaled(toned(texture()), 0.4, 0.4)
    for scene in data.camera, data.rocket, data.coffee, data.astronaut, data.chelsea, data.text:
        yield scaled(toned(scene()), 0.85, 0.85)


def _pack(tiles: Sequence[Image]) -> Image:
    """Side by side in strips, with tiles of like height together."""
    strips: list[list[Image]] = [[]]
    for tile in sorted(tiles, key=len):
        if sum(each.shape[1] for each in strips[-1]) + tile.shape[1] / 2 > _WIDTH_PX and strips[-1]:
            strips.append([])
        strips[-1].append(tile)
    rows = [np.hstack([_filled(t, t.shape[1], len(strip[-1])) for t in strip]) for strip in strips]
    return np.vstack([_filled(row, _WIDTH_PX, len(row)) for row in rows])


def _filled(image: Image, width_px: int, height_px: int) -> Image:
    """Cut, or continued by its mirror image, to this size."""
    image = image[:height_px, :width_px]
    return np.pad(image, ((0, height_px - len(image)), (0, width_px - image.shape[1])), "symmetric")
