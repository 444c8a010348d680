"""Detections as the 3-D messages that RViz shows. None of them ever holds a NaN."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray
from visualization_msgs.msg import Marker

from ...detection import Detection
from ...drawing.labels import colour_of, depth_of, title_of
from ...geometry.camera import Camera
from ...messages.detections import to_hypothesis
from .messages import message_class

VIEW_FRAME = "familiar_depth_view"
_NAMESPACES = ("boxes", "labels")
_UNKNOWN_SIZE_IN_DEPTHS = 0.05
_THINNEST_IN_DEPTHS = 0.01
_TEXT_IN_DEPTHS = 0.03
_FURTHEST_M = 1e6


@dataclass(frozen=True)
class Solid:
    """A detection with a place: a box of its apparent size, as thick as ±2 sd of its depth."""

    detection: Detection
    size_m: tuple[float, float, float]


def solids(detections: Iterable[Detection], camera: Camera | None) -> list[Solid]:
    """Those of the detections whose position is known."""
    placed = (_finite(each) for each in detections if _is_placed(each))
    return [Solid(each, _size_m(each, camera)) for each in placed]


def markers(shown: Sequence[Solid], header: Header, lifetime_s: float, before: int) -> list[Marker]:
    """A box and a label for each solid, and the removal of the rest of the `before` last shown."""
    lifetime = Duration(seconds=lifetime_s).to_msg()
    added = []
    for index, solid in enumerate(shown):
        for namespace, marker in zip(_NAMESPACES, (_box(solid), _label(solid)), strict=True):
            marker.header, marker.lifetime = header, lifetime
            marker.ns, marker.id = namespace, index
            added.append(marker)
    return added + [
        Marker(header=header, ns=namespace, id=index, action=Marker.DELETE)
        for index in range(len(shown), before)
        for namespace in _NAMESPACES
    ]


def detections_3d(shown: Iterable[Solid], header: Header) -> Detection3DArray:
    """Each has at least one hypothesis, which the vision_msgs displays take for granted."""
    entries = [
        Detection3D(
            header=header,
            results=[
                to_hypothesis(each, message_class)
                for each in (solid.detection, *solid.detection.rivals)
            ],
            bbox=BoundingBox3D(
                center=_pose(*solid.detection.position_m), size=_vector(solid.size_m)
            ),
            id=solid.detection.id,
        )
        for solid in shown
    ]
    return Detection3DArray(header=header, detections=entries)


def transforms(shown: Iterable[Solid], header: Header, prefix: str) -> list[TransformStamped]:
    """A frame for each solid that has an id."""
    return [
        TransformStamped(
            header=header,
            child_frame_id=prefix + re.sub(r"\W", "_", f"{found.name}_{found.id}"),
            transform=Transform(translation=_vector(found.position_m)),
        )
        for found in (solid.detection for solid in shown)
        if found.id
    ]


def view_transform(header: Header, prefix: str) -> TransformStamped:
    """An upright frame at the camera, x ahead and z up, which RViz can always take as fixed.

    It is the optical frame's child, so it disturbs no TF tree and needs none.
    """
    upright = Transform(rotation=Quaternion(x=0.5, y=-0.5, z=0.5, w=0.5))
    return TransformStamped(header=header, child_frame_id=prefix + VIEW_FRAME, transform=upright)


def _is_placed(detection: Detection) -> bool:
    return all(abs(coordinate) < _FURTHEST_M for coordinate in detection.position_m)


def _finite(detection: Detection) -> Detection:
    x, y, z = (sd if sd < _FURTHEST_M else 0.0 for sd in detection.position_sd_m)
    return replace(
        detection,
        score=detection.score if isfinite(detection.score) else 0.0,
        position_sd_m=(x, y, z),
        rivals=tuple(_finite(rival) for rival in detection.rivals if _is_placed(rival)),
    )


def _size_m(detection: Detection, camera: Camera | None) -> tuple[float, float, float]:
    box, depth_m = detection.box, detection.depth_m
    width = height = _UNKNOWN_SIZE_IN_DEPTHS
    if camera and 0 < box.area < _FURTHEST_M**2:
        x, y = box.centre
        left, top, right, bottom = camera.rays([(box.x0, y), (x, box.y0), (box.x1, y), (x, box.y1)])
        if np.isfinite([left, top, right, bottom]).all():
            width, height = float(right[0] - left[0]), float(bottom[1] - top[1])
    thickness_m = max(4 * detection.depth_sd_m, _THINNEST_IN_DEPTHS * depth_m)
    return width * depth_m, height * depth_m, thickness_m


def _box(solid: Solid) -> Marker:
    return Marker(
        type=Marker.CUBE,
        pose=_pose(*solid.detection.position_m),
        scale=_vector(solid.size_m),
        color=_colour(solid.detection, alpha=0.6),
    )


def _label(solid: Solid) -> Marker:
    found = solid.detection
    x, y, z = found.position_m
    text_m = _TEXT_IN_DEPTHS * z
    return Marker(
        type=Marker.TEXT_VIEW_FACING,
        pose=_pose(x, y - solid.size_m[1] / 2 - 1.5 * text_m, z),
        # RViz reads the width of a space from x.
        scale=_vector((0.3 * text_m, 0.0, text_m)),
        color=_colour(found, alpha=1.0),
        text=f"{_ascii(title_of(found))}\n{depth_of(found).replace('±', '+/-')}",
    )


def _ascii(text: str) -> str:
    """RViz looks up a glyph for each byte, and has none beyond printable ASCII."""
    unaccented = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(r"[^ -~]", "?", "".join(unaccented))


def _colour(detection: Detection, alpha: float) -> ColorRGBA:
    blue, green, red = (level / 255 for level in colour_of(detection.name))
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)


def _pose(x: float, y: float, z: float) -> Pose:
    return Pose(position=Point(x=x, y=y, z=z))


def _vector(values: tuple[float, float, float]) -> Vector3:
    return Vector3(x=values[0], y=values[1], z=values[2])
