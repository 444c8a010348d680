"""Detections drawn on their frame."""

from collections.abc import Iterable, Sequence
from itertools import product
from math import floor, inf, isfinite, log2

import cv2
import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..ranging.stereo import in_camera_frame
from ..support.arrays import Bytes, Image
from .labels import colour_of, depth_of, label_of, motion_of, title_of
from .lettering import lettering
from .poses import draw_axes, draw_face

__all__ = ["colour_of", "draw_detections", "label_of"]

_MOST_LABELS = 50
_LONGEST_LINE = 40  # characters
_HARMLESS_SHARE = 0.05  # of a tag: about its margin
_INK = (20, 20, 20)
_MASK_TINT = 0.45
_DARKEST = 24

Colour = tuple[int, int, int]


def draw_detections(
    image: Image,
    detections: Iterable[Detection],
    depth_map: bool = False,
    mask: "Bytes | None" = None,
    camera: Camera | None = None,
) -> Image:
    """A BGR copy of `image` with each box and face, and labels for the best fifty that have room.

    Args:
        depth_map: Draw Chen and Liu's depth map: boxes on black, the brighter the nearer.
        mask: Of the image's size; its non-zero pixels inside a box take the box's colour.
        camera: The image's. With it, an object that has an orientation gets its axes.
    """
    canvas = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image.copy()
    whole = Box(0, 0, canvas.shape[1], canvas.shape[0])
    detections = in_camera_frame(detections, camera)
    shown = [
        (detection, box)
        for detection in sorted(detections, key=lambda detection: -detection.score)
        if (box := _visible(detection.box, whole))
    ]
    if depth_map:
        _shade(canvas, shown)
    text_px = max(round(whole.area**0.5 / 42), 10)
    line_px = max(text_px // 6, 1)
    for detection, box in reversed(shown):
        if mask is not None:
            _tint(_part(canvas, box), _part(mask, box), colour_of(detection.name))
        # The face's outline is the more exact, so the box makes way for it.
        _outline(canvas, box, colour_of(detection.name), 1 if detection.corners_px else line_px)
        draw_face(canvas, detection, colour_of(detection.name), line_px)
        if camera:
            draw_axes(canvas, detection, camera, line_px)
    taken: list[Box] = []
    for detection, box in sorted(shown[:_MOST_LABELS], key=lambda pair: _precedence(pair[0])):
        tag = _tag(detection, text_px)
        if place := _free_place(tag.shape[1], tag.shape[0], box, whole, taken):
            taken.append(place)
            _stamp(_part(canvas, place), tag, colour_of(detection.name))
    return canvas


def _precedence(detection: Detection) -> tuple[float, str]:
    """Near objects first. Finer steps of depth, or the score, would make the tags jump about."""
    octave = floor(log2(detection.depth_m)) if 0 < detection.depth_m < inf else inf
    return octave, title_of(detection)


def _visible(box: Box, whole: Box) -> Box | None:
    """The part of `box` in the image, in whole pixels."""
    if not all(map(isfinite, box)):
        return None
    visible = Box(*map(round, box.intersection(whole)))
    return visible if visible.area else None


def _part(image: Image, box: Box) -> Image:
    return image[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1)]


def _shade(canvas: Image, shown: Sequence[tuple[Detection, Box]]) -> None:
    """Fill the boxes from far to near by inverse depth, so that the nearest is white."""
    canvas[:] = 0
    metric = [(found.depth_m, box) for found, box in shown if 0 < found.depth_m < inf]
    relative = [
        (found.relative_depth, box) for found, box in shown if 0 < found.relative_depth < inf
    ]
    depths = sorted(metric or relative, reverse=True)
    for depth, box in depths:
        _part(canvas, box)[:] = round(_DARKEST + (255 - _DARKEST) * depths[-1][0] / depth)


def _tint(part: Image, mask: Bytes, colour: Colour) -> None:
    tinted = cv2.addWeighted(part, 1 - _MASK_TINT, np.full_like(part, colour), _MASK_TINT, 0)
    np.copyto(part, tinted, where=mask[..., None] > 0)


def _outline(canvas: Image, box: Box, colour: Colour, thickness_px: int) -> None:
    x0, y0, x1, y1 = map(int, box)
    for inset in range(thickness_px):
        cv2.rectangle(canvas, (x0 + inset, y0 + inset), (x1 - 1 - inset, y1 - 1 - inset), colour)


def _tag(detection: Detection, text_px: int) -> Bytes:
    """The coverage of the title, the depth and the motion as lines, with a margin."""
    lines = [lettering(title_of(detection)[:_LONGEST_LINE], text_px)]
    if depth := depth_of(detection)[:_LONGEST_LINE]:
        lines.append(lettering(depth, text_px, bold=True))
    if motion := motion_of(detection)[:_LONGEST_LINE]:
        lines.append(lettering(motion, text_px))
    margin = text_px // 3
    height, width = sum(map(len, lines)), max(line.shape[1] for line in lines)
    tag, top = np.zeros((height + margin, width + 2 * margin), np.uint8), margin // 2
    for line in lines:
        tag[top : top + len(line), margin : margin + line.shape[1]] = line
        top += len(line)
    return tag


def _free_place(width: int, height: int, box: Box, whole: Box, taken: Sequence[Box]) -> Box | None:
    """The first place above, below or inside `box` that leaves the other tags legible, if any."""
    tops = (box.y0 - height, box.y1, box.y0, box.y1 - height)
    fitting = [top for top in tops if 0 <= top <= whole.y1 - height] or [0]
    for left, top in product((box.x0, box.x1 - width), fitting):
        left = max(min(left, whole.x1 - width), 0)
        place = Box(left, top, left + width, top + height)
        if sum(place.intersection(other).area for other in taken) <= _HARMLESS_SHARE * place.area:
            return place
    return None


def _stamp(part: Image, tag: Bytes, colour: Colour) -> None:
    blends = np.linspace(colour, _INK, 256).round().astype(np.uint8)
    part[:] = blends.take(tag[: part.shape[0], : part.shape[1]], axis=0)
