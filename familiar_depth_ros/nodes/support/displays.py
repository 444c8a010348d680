"""Detections as the 3-D messages that RViz shows. None of them ever holds a NaN."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np
from geometry_msgs.msg import Pose as PoseMessage
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray
from visualization_msgs.msg import Marker

from ...detection import Detection
from ...drawing.labels import colour_of, depth_of, motion_of, title_of
from ...geometry.camera import Camera
from ...geometry.pose import Pose, Vector
from ...geometry.rotations import from_quaternion
from ...messages.detections import is_oriented, to_hypothesis, to_pose
from .messages import message_class, pose_from_message, pose_message, vector_message

_NAMESPACES = ("boxes", "labels")
_UNKNOWN_SIZE_IN_DEPTHS = 0.05
_THINNEST_IN_DEPTHS = 0.01
_THINNEST_FACE_M = 0.002
# RViz opens this far behind the camera. Labels grow with the distance from there, so that each
# line is about 19 px high, and rise no further above the optical axis than its window shows.
_VIEWPOINT_BEHIND_M = 0.6
_TEXT_IN_DISTANCES = 0.03
_HIGHEST_LABEL_IN_DISTANCES = 0.2
_FURTHEST_M = 1e6


@dataclass(frozen=True)
class Solid:
    """A detection with a place, and its 3-D box.

    The box is the object's own where its size and orientation are known. Otherwise it faces the
    camera, has the apparent size, and is as thick as ±2 sd of the depth.
    """

    detection: Detection
    centre: PoseMessage
    size_m: tuple[float, float, float]


def solids(detections: Iterable[Detection], camera: Camera | None) -> list[Solid]:
    """Those of the detections whose position is known."""
    placed = (_finite(each) for each in detections if is_placed(each))
    return [
        true_box(each) if each.bounds_m and is_oriented(each) else _apparent_box(each, camera)
        for each in placed
    ]


def markers(shown: Sequence[Solid], frame_id: str, lifetime_s: float, before: int) -> list[Marker]:
    """A box and a label for each solid, and the removal of the rest of the `before` last shown.

    `frame_id` is the fixed frame if the detections have a camera pose, and else the camera's.
    """
    # The stamp 0 means the latest transform. RViz does not wait for a marker's, so with the
    # image's stamp it fails whenever odometry is a little behind the camera.
    header, lifetime = Header(frame_id=frame_id), Duration(seconds=lifetime_s).to_msg()
    added = []
    for index, solid in enumerate(shown):
        for namespace, marker in zip(_NAMESPACES, (box_marker(solid), _label(solid)), strict=True):
            marker.header, marker.lifetime = header, lifetime
            if camera_pose := solid.detection.camera_pose:
                marker.pose = pose_message(camera_pose @ pose_from_message(marker.pose))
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
            bbox=BoundingBox3D(center=solid.centre, size=vector_message(solid.size_m)),
            id=solid.detection.id,
        )
        for solid in shown
    ]
    return Detection3DArray(header=header, detections=entries)


def is_placed(detection: Detection) -> bool:
    """Whether it has a position that can be shown."""
    return all(abs(coordinate) < _FURTHEST_M for coordinate in detection.position_m)


def _finite(detection: Detection) -> Detection:
    x, y, z = (sd if sd < _FURTHEST_M else 0.0 for sd in detection.position_sd_m)
    return replace(
        detection,
        score=detection.score if isfinite(detection.score) else 0.0,
        position_sd_m=(x, y, z),
        rivals=tuple(_finite(rival) for rival in detection.rivals if is_placed(rival)),
    )


def true_box(detection: Detection) -> Solid:
    """Of a detection that has a pose and `bounds_m`."""
    least, greatest = np.array(detection.bounds_m)
    middle_m = from_quaternion(detection.orientation) @ (least + greatest) / 2
    centre = replace(detection, position_m=tuple(middle_m + detection.position_m))
    # A flat face has no thickness, and RViz refuses such a box.
    x, y, z = np.maximum(greatest - least, _THINNEST_FACE_M).tolist()
    return Solid(detection, to_pose(centre, message_class), (x, y, z))


def _apparent_box(detection: Detection, camera: Camera | None) -> Solid:
    box, depth_m = detection.box, detection.depth_m
    width = height = _UNKNOWN_SIZE_IN_DEPTHS
    if camera and 0 < box.area < _FURTHEST_M**2:
        x, y = box.centre
        left, top, right, bottom = camera.rays([(box.x0, y), (x, box.y0), (box.x1, y), (x, box.y1)])
        if np.isfinite([left, top, right, bottom]).all():
            width, height = float(right[0] - left[0]), float(bottom[1] - top[1])
    thickness_m = max(4 * detection.depth_sd_m, _THINNEST_IN_DEPTHS * depth_m)
    size_m = width * depth_m, height * depth_m, thickness_m
    return Solid(detection, pose_message(Pose(detection.position_m)), size_m)


def box_marker(solid: Solid) -> Marker:
    """Translucent, in the colour of its object."""
    return Marker(
        type=Marker.CUBE,
        pose=solid.centre,
        scale=vector_message(solid.size_m),
        color=_colour(solid.detection.name, alpha=0.5),
    )


def _label(solid: Solid) -> Marker:
    found = solid.detection
    x, y, z = found.position_m
    distance_m = z + _VIEWPOINT_BEHIND_M
    text_m = _TEXT_IN_DISTANCES * distance_m
    parts = title_of(found), depth_of(found).replace("±", "+/-"), motion_of(found)
    lines = [part for part in parts if part]
    above_m = y - solid.size_m[1] / 2 - 0.6 * len(lines) * text_m
    place_m = x, max(above_m, -_HIGHEST_LABEL_IN_DISTANCES * distance_m), z
    label = text_marker(found.name, lines, place_m, text_m)
    label.color = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)  # It may lie in front of its own box.
    return label


def text_marker(name: str, lines: Iterable[str], position_m: Vector, height_m: float) -> Marker:
    """Text in the colour of the object of that name."""
    return Marker(
        type=Marker.TEXT_VIEW_FACING,
        pose=pose_message(Pose(position_m)),
        # RViz reads the width of a space from x.
        scale=vector_message((0.3 * height_m, 0.0, height_m)),
        color=_colour(name, alpha=1.0),
        text="\n".join(_ascii(line) for line in lines),
    )


def _ascii(text: str) -> str:
    """RViz looks up a glyph for each byte, and has none beyond printable ASCII."""
    unaccented = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(r"[^ -~]", "?", "".join(unaccented))


def _colour(name: str, alpha: float) -> ColorRGBA:
    blue, green, red = (level / 255 for level in colour_of(name))
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)
