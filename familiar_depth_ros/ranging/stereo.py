"""Positions from the second camera of a stereo pair, whose images carry the first one's frame.

Every stage works from the camera's own optical centre. Only results that leave are moved.
"""

from collections.abc import Iterable

from ..detection import Detection, Vector
from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..support.records import changed


def in_reference_frame(
    detections: Iterable[Detection], camera: Camera | None, camera_pose: Pose | None = None
) -> list[Detection]:
    """Detections that were measured from the optical centre, in the frame that the images name.

    Each also gets `camera_pose`, that frame's pose in the fixed frame, from which its `world_`
    attributes follow.
    """
    origin_m = camera.origin_m if camera else (0.0, 0.0, 0.0)
    if camera_pose is None and not any(origin_m):
        return list(detections)
    return [_moved(found, origin_m, camera_pose) for found in detections]


def in_camera_frame(detections: Iterable[Detection], camera: Camera | None) -> list[Detection]:
    """The inverse of `in_reference_frame`."""
    if camera is None or not any(camera.origin_m):
        return list(detections)
    x, y, z = camera.origin_m
    return [_moved(found, (-x, -y, -z)) for found in detections]


def _moved(found: Detection, shift_m: Vector, camera_pose: Pose | None = None) -> Detection:
    (x, y, z), (dx, dy, dz) = found.position_m, shift_m
    rivals = tuple(_moved(rival, shift_m, camera_pose) for rival in found.rivals)
    poses = found.poses
    if any(shift_m):
        poses = tuple(each._replace(pose=Pose(shift_m) @ each.pose) for each in poses)
    return changed(
        found,
        position_m=(x + dx, y + dy, z + dz),
        poses=poses,
        rivals=rivals,
        camera_pose=camera_pose,
    )
