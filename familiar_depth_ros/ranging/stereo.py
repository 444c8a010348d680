"""Positions from the second camera of a stereo pair, whose images carry the first one's frame.

Every stage works from the camera's own optical centre. Only results that leave are moved.
"""

from collections.abc import Iterable

from ..detection import Detection
from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..support.records import changed


def in_reference_frame(detections: Iterable[Detection], camera: Camera | None) -> list[Detection]:
    """Detections that were measured from the optical centre, in the frame that the images name."""
    if camera is None or not any(camera.origin_m):
        return list(detections)
    shift = Pose(camera.origin_m)
    return [_moved(found, shift) for found in detections]


def in_camera_frame(detections: Iterable[Detection], camera: Camera | None) -> list[Detection]:
    """The inverse of `in_reference_frame`."""
    if camera is None or not any(camera.origin_m):
        return list(detections)
    shift = Pose(camera.origin_m).inverse()
    return [_moved(found, shift) for found in detections]


def _moved(found: Detection, shift: Pose) -> Detection:
    (x, y, z), (dx, dy, dz) = found.position_m, shift.position_m
    return changed(
        found,
        position_m=(x + dx, y + dy, z + dz),
        poses=tuple(each._replace(pose=shift @ each.pose) for each in found.poses),
        rivals=tuple(_moved(rival, shift) for rival in found.rivals),
    )
