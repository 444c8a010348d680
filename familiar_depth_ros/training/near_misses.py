"""Why an object is not found in a frame.

The frame is searched as it is, and again with one possible cause undone: enlarged, mirrored, and
without colour. Wherever the object comes out best, its size, light and blur are measured.
"""

from collections.abc import Container
from dataclasses import dataclass, replace
from math import sqrt

import cv2
import numpy as np

from ..detection import Detection
from ..detector import Detector
from ..errors import FamiliarDepthError
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..model import Model
from ..settings import DetectorSettings
from ..shape.coverage import missing_sides
from ..support.arrays import Image
from ..support.pixels import is_grey, to_grey
from ..support.yaml_files import suggestion
from ..templates.description import composed

_NEAR_SCORE = 0.1
"""Clutter alone scores less."""
_SAME_PLACE_IOU = 0.3
_MOST_ENLARGED_PIXELS = 1280 * 960
_SMALL_PX = 32
"""The root of a box's area, below which finds fall off."""
_DARK_LEVEL, _BURNT_LEVEL, _BURNT_SHARE = 35, 250, 0.4
_BLURRED_PX, _BLURRED_SHARE = 3.5, 0.015
"""The least Gaussian σ that is called blur, in pixels and in object sizes. Soft edges reach 2.5."""
_FINE_SIGMA_PX, _COARSE_SIGMA_PX = 1.0, 3.0
_CUT_SHARE = 0.85
_MIRRORED_ODDS = 5.0
"""By so much the flipped image must fit better. A symmetrical object fits both about alike."""
_MIRRORED = "the image is mirrored: turn that off in the camera's driver, or teach it so"


@dataclass(frozen=True)
class Explanation:
    """Whether an object is found and, if not, why.

    Attributes:
        verdict: In plain words, with what would help.
        nearest: The object or its best near miss, with its score in the frame as it is.
    """

    verdict: str
    nearest: Detection | None = None

    def __str__(self) -> str:
        if self.nearest is None:
            return self.verdict
        edges = " ".join(f"{edge:.0f}" for edge in self.nearest.box)
        return f"{self.verdict}\nbest match: box {edges}, score {self.nearest.score:.2f}"


def explain(
    model: Model, name: str, image: Image, camera: Camera | None = None, box: Box | None = None
) -> Explanation:
    """Whether `name` is found in a still with the default settings and, if not, why.

    Args:
        box: Where the user sees it, if they say so.
    """
    name = composed(name)
    known = next((each for each in model.objects if each.name == name), None)
    if known is None or not known.templates:
        raise FamiliarDepthError(
            f"the model has no view of {name!r}{suggestion(name, model.names)}"
        )
    whole, threshold = Box(0, 0, *image.shape[1::-1]), DetectorSettings().threshold
    if box and not box.intersection(whole).area >= 1:
        raise FamiliarDepthError(f"the box is not in the image of {whole.x1}×{whole.y1} pixels")
    detector = Detector(model, DetectorSettings(threshold=_NEAR_SCORE, track=False))
    found = detector.detect(image, camera)
    seen = _best(found, name, box)
    undone = {cause: _best(finds, name, box) for cause, finds in _undo(detector, image).items()}
    if seen and seen.score >= threshold and seen.score == max(_scores_at(found, seen.box)):
        flipped = undone["mirrored"]
        if flipped and _MIRRORED_ODDS * (1 - flipped.score) < 1 - seen.score:
            return Explanation(f"{name} is found, but its pose is wrong, since {_MIRRORED}", seen)
        return Explanation(f"{name} is found", seen)

    # More searches bring more chance matches, so only a clear find counts among those.
    cured = {cause: each for cause, each in undone.items() if each and each.score >= threshold}
    lead = max(cured.values(), key=lambda each: each.score, default=seen)
    place = box or (lead.box if lead else None)
    others = [each for each in found if each.name != name and each.score >= threshold]
    rival = next((each for each in others if place and each.box.iou(place) > _SAME_PLACE_IOU), None)
    if rival:
        reason = f"it is taken for {rival.name}: teach both where they differ, or forget one"
    elif lead and lead is cured.get("mirrored"):
        reason = _MIRRORED
    else:
        reason = _poor_image(image, place) or _other_reason(lead, cured, missing_sides(known))
    if lead:
        is_same = seen and seen.box.iou(lead.box) > _SAME_PLACE_IOU
        lead = Detection(name, seen.score if seen and is_same else 0.0, lead.box)
    return Explanation(f"{name} is not found: {reason}", lead)


def blur_px(grey: Image) -> float:
    """The Gaussian σ of the strongest edges, in the direction in which they are most blurred.

    A step that is blurred by σ has a slope in proportion to 1 / √(σ² + s²) after smoothing by s,
    so the ratio of the slopes at two s gives σ (Zhuo and Sim, 2011).
    """
    slopes = []
    for sigma_px in _FINE_SIGMA_PX, _COARSE_SIGMA_PX:
        smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma_px)
        dx, dy = (cv2.Scharr(smooth, -1, *order) for order in ((1, 0), (0, 1)))
        directions = dx, dy, (dx + dy) / sqrt(2), (dx - dy) / sqrt(2)
        slopes.append(np.array([np.percentile(abs(each), 99.5) for each in directions]) + 1e-3)
    squared_ratio = max(float((slopes[0] / slopes[1]).min()) ** 2, 1.05)
    variance = (_COARSE_SIGMA_PX**2 - squared_ratio * _FINE_SIGMA_PX**2) / (squared_ratio - 1)
    return sqrt(max(variance, 0.0))


def _undo(detector: Detector, image: Image) -> dict[str, list[Detection]]:
    """For each cause, what is found without it, with boxes in the frame's own pixels."""
    width = image.shape[1]
    finds = {
        "mirrored": [
            replace(
                each, box=Box(width - each.box.x1, each.box.y0, width - each.box.x0, each.box.y1)
            )
            for each in _with_rivals(detector.detect(cv2.flip(image, 1)))
        ]
    }
    if not is_grey(image):
        finds["colour"] = detector.detect(to_grey(image))
    if image.shape[0] * width <= _MOST_ENLARGED_PIXELS:
        larger = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        finds["small"] = [
            replace(each, box=Box(*(edge / 2 for edge in each.box)))
            for each in _with_rivals(detector.detect(larger))
        ]
    return finds


def _with_rivals(found: list[Detection]) -> list[Detection]:
    return [replace(each, rivals=()) for best in found for each in (best, *best.rivals)]


def _best(found: list[Detection], name: str, box: Box | None) -> Detection | None:
    named = [each for each in _with_rivals(found) if each.name == name]
    there = [each for each in named if box is None or each.box.intersection(box).area > 0]
    return max(there, key=lambda each: each.score, default=None)


def _scores_at(found: list[Detection], box: Box) -> list[float]:
    return [each.score for each in _with_rivals(found) if each.box.iou(box) > _SAME_PLACE_IOU]


def _poor_image(image: Image, place: Box | None) -> str:
    """What is wrong with the image at the object's place, or all over if that is not known."""
    whole = Box(0, 0, *image.shape[1::-1])
    size_px = sqrt(place.area) if place else 0.0
    if place and size_px < _SMALL_PX:
        return (
            f"it is too small, at {place.width:.0f} × {place.height:.0f} px: come "
            f"{1.5 * _SMALL_PX / size_px:.1f} times closer, or raise the camera's resolution"
        )
    inside = (place or whole).intersection(whole)
    x0, y0, x1, y1 = map(round, inside)
    grey, what = to_grey(image)[y0 : y1 + 1, x0 : x1 + 1], "it" if place else "the image"
    if np.percentile(grey, 90) < _DARK_LEVEL:
        return f"{what} is too dark: add light, or lengthen the exposure"
    if np.mean(grey >= _BURNT_LEVEL) > _BURNT_SHARE:
        return f"{what} is overexposed: shorten the exposure, or turn it out of the glare"
    if (sigma_px := blur_px(grey)) > max(_BLURRED_PX, _BLURRED_SHARE * size_px):
        return (
            f"{what} is too blurred, by about {sigma_px:.0f} px: focus the lens, move more "
            "slowly, or shorten the exposure"
        )
    if place and inside.area < _CUT_SHARE * place.area:
        return "the image's edge cuts it: turn the camera towards it"
    return ""


def _other_reason(lead: Detection | None, cured: Container[str], missing: str) -> str:
    if "colour" in cured:
        return "its print matches, but in another colour: check the white balance, or teach it too"
    teach = "`teach --follow` adds the other sides" + (f" ({missing})" if missing else "")
    if lead:
        return f"it matches only in part: it is covered, or turned far from its views; {teach}"
    return (
        f"no view of it matches. If it is wholly in sight and over {_SMALL_PX} px across, it shows "
        f"a side that was never taught; {teach}"
    )
