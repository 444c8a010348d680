"""The topic `shapes`: each object's 3-D box in its own frame, which a `Detection2D` cannot hold."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import Point, Pose
from std_msgs.msg import Header
from vision_msgs.msg import (
    BoundingBox3D,
    Detection3D,
    Detection3DArray,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
)

from ...detection import Detection, Vector
from ...geometry.camera import Camera
from ...geometry.rotations import from_quaternion
from ...messages.detections import is_oriented
from ...objects import FamiliarObject
from .displays import is_placed
from .inputs import Input
from .managed import ManagedNode
from .messages import vector_message

# Of a rectangle about its middle, in sides, from the top left and clockwise.
_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def shapes_message(objects: Iterable[FamiliarObject], header: Header) -> Detection3DArray:
    """An entry for each object whose size is known."""
    entries = []
    for known in objects:
        if known.bounds_m:
            least, greatest = np.array(known.bounds_m)
            x, y, z = ((least + greatest) / 2).tolist()
            centre = Pose(position=Point(x=x, y=y, z=z))
            name = ObjectHypothesis(class_id=known.name, score=1.0)
            box = BoundingBox3D(center=centre, size=vector_message(greatest - least))
            results = [ObjectHypothesisWithPose(hypothesis=name)]
            entries.append(Detection3D(header=header, results=results, bbox=box))
    return Detection3DArray(header=header, detections=entries)


class ShapesInput:
    """Subscribes to `shapes`, if anyone publishes it."""

    def __init__(self, node: ManagedNode) -> None:
        self._input = Input(node, "shapes", ("vision_msgs/msg/Detection3DArray",), self._on_shapes)
        self._bounds_m: dict[str, tuple[Vector, ...]] = {}

    def update(self, wanted: bool) -> None:
        """Subscribe or unsubscribe."""
        self._input.update(wanted, depth=1)

    def add_to(self, detections: Iterable[Detection]) -> list[Detection]:
        """The detections with their objects' `bounds_m`."""
        known = self._bounds_m
        return [replace(d, bounds_m=known[d.name]) if d.name in known else d for d in detections]

    def _on_shapes(self, message: Detection3DArray) -> None:
        bounds_m = {}
        for entry in message.detections:
            middle, size = entry.bbox.center.position, entry.bbox.size
            reach_m = np.outer([-0.5, 0.5], [size.x, size.y, size.z])
            corners = np.array([middle.x, middle.y, middle.z]) + reach_m
            if entry.results and np.isfinite(corners).all():
                bounds_m[entry.results[0].hypothesis.class_id] = tuple(map(tuple, corners.tolist()))
        self._bounds_m = bounds_m


def outlined(detection: Detection, camera: Camera | None) -> Detection:
    """A copy whose `corners_px` outline the side of its 3-D box that looks largest."""
    if not (camera and detection.bounds_m and is_placed(detection) and is_oriented(detection)):
        return detection
    least, greatest = np.array(detection.bounds_m)
    middle_m, size_m = (least + greatest) / 2, greatest - least
    rotation = from_quaternion(detection.orientation)
    position_m = np.subtract(detection.position_m, camera.origin_m)
    to_camera_m = -rotation.T @ position_m - middle_m
    areas_m2 = np.roll(size_m, 1) * np.roll(size_m, 2)
    normal = int(np.argmax(areas_m2 * (np.abs(to_camera_m) - size_m / 2)))
    side = np.insert(_CORNERS, normal, np.sign(to_camera_m[normal]) / 2, axis=1)
    points_m = (middle_m + side * size_m) @ rotation.T + position_m
    if points_m[:, 2].min() <= 0:
        return detection
    corners_px = camera.pixels(points_m[:, :2] / points_m[:, 2:])
    return replace(detection, corners_px=tuple(map(tuple, corners_px.tolist())))
