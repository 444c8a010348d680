"""The pose of a cylinder of known size in a lesson's photo, by its outline and its rims."""

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..geometry.rotations import facing, from_rotation_vector, make_pose
from ..support.arrays import Floats, Image

_PICTURE_PX = 200
"""The marked area's diagonal, in the picture in which edges are sought."""
_BLURS_PX = (3.0, 0.9)
_TILTS_RAD = np.radians([-40, -25, -10, 10, 25, 40])
"""The starts. A camera that looks down on a standing cylinder sees a positive one."""
_EDGE_KNEE = 10.0
"""In grey levels: an edge of this contrast counts half, so that a strong one is no better."""
_MARK_SLACK = 0.14
"""Of the diagonal: a box whose sides are so far from the user's cancels all support."""
_MIN_SUPPORT = 0.3
"""Of the edges. Clutter reaches about this much."""
_ALONG, _AROUND = np.linspace(-0.45, 0.45, 20), np.linspace(-1.4, 1.4, 20)


def cylinder_pose(
    image: Image, corners_px: Floats, diameter_m: float, height_m: float, camera: Camera
) -> Floats:
    """(4, 4): the frame of the cylinder's front, which is the side that faces a pinhole camera.

    Args:
        corners_px: (4, 2): roughly around it, clockwise from the top left.

    Raises:
        ValueError: No cylinder of these proportions is there.
    """
    from scipy.optimize import minimize

    scale = _PICTURE_PX / np.hypot(*np.ptp(corners_px, axis=0))
    camera = camera.resized((round(scale * camera.width_px), round(scale * camera.height_px)))
    small = cv2.resize(image, camera.size_px, interpolation=cv2.INTER_AREA).astype(np.float32)
    marks = scale * corners_px
    box, across = np.append(marks.min(0), marks.max(0)), marks[1:3].sum(0) - marks[::3].sum(0)
    focal_px, size_m = camera.fx_px, np.array([diameter_m / 2, height_m, diameter_m / 2])

    def pose_of(numbers: Floats) -> Floats:
        """Of the centre, from its pixel, the radius in pixels, and hundredths of tilt and roll."""
        ray, tilt, roll = camera.rays(numbers[:2]), numbers[3] / 100, numbers[4] / 100
        aim, distance_m = facing(ray), focal_px * size_m[0] / max(numbers[2], 1)
        rotation = aim @ from_rotation_vector((0, 0, roll)) @ from_rotation_vector((tilt, 0, 0))
        return make_pose(rotation, np.append(ray, 1) * distance_m)

    def cost(numbers: Floats, picture: Floats, blur_px: float) -> float:
        pose = pose_of(numbers)
        lines = np.nan_to_num(camera.project(_lines(pose, size_m) @ pose[:3, :3].T + pose[:3, 3]))
        misses = np.append(lines.min((0, 1)), lines.max((0, 1))) - box
        return float(
            (misses**2).mean() / (_MARK_SLACK * _PICTURE_PX) ** 2
            - _support(picture, lines, blur_px)
        )

    starts = [
        np.array(
            [*marks.mean(0), np.hypot(*across) / 4, 100 * tilt, 100 * np.arctan2(*across[::-1])]
        )
        for tilt in _TILTS_RAD
    ]
    fits = starts
    for blur_px in _BLURS_PX:
        picture, steps = cv2.GaussianBlur(small, (0, 0), blur_px), 3 * np.eye(6, 5)
        results = [
            minimize(
                cost,
                fit,
                (picture, blur_px),
                "Nelder-Mead",
                options={"initial_simplex": fit + steps, "xatol": 0.1, "fatol": 1e-3},
            )
            for fit in fits
        ]
        # A blurred picture merges the outline with a label's border, so the starts are kept too.
        fits = [*starts, *(result.x for result in results)]
    best = min(results, key=lambda result: result.fun)
    if -best.fun < _MIN_SUPPORT:
        raise ValueError(
            f"no outline of a cylinder of {diameter_m:g} × {height_m:g} m is there: check the "
            "sizes, mark it tightly, and show it upright before a background of another colour"
        )
    return pose_of(best.x) @ make_pose(np.eye(3), (0, 0, -size_m[0]))


def _lines(pose: Floats, size_m: Floats) -> Floats:
    """(lines, points, 3), from the centre: both straight sides, and the rims that show."""
    eye = -pose[:3, 3] @ pose[:3, :3] / size_m
    reach = np.arccos(min(1 / np.hypot(eye[0], eye[2]), 1))

    def line(angles: Floats, heights: Floats) -> Floats:
        angles, heights = np.broadcast_arrays(angles, heights)
        return np.column_stack([np.sin(angles), heights, -np.cos(angles)])

    ends = np.array([-0.5, 0.5])
    lines = [line(angle, _ALONG) for angle in 2 * reach * ends] + [line(_AROUND, y) for y in ends]
    # Where neither lid shows, that is a near rim once more, so that all poses have as many lines.
    lines.append(line(_AROUND + np.pi * (abs(eye[1]) > 0.5), ends[int(eye[1] > 0)]))
    return np.array(lines) * size_m


def _support(picture: Floats, lines_px: Floats, reach_px: float) -> float:
    """From 0 to 1: how strong the edges along (lines, points, 2) are."""
    normals = np.gradient(lines_px, axis=1)[..., ::-1] * (1, -1)
    normals *= reach_px / (np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-9)
    sides = np.vstack([lines_px - normals, lines_px + normals]).astype(np.float32) - 0.5
    seen = cv2.remap(picture, sides, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    first, second = seen.reshape(2, lines_px[..., 0].size, -1)
    contrasts = np.sqrt(((first - second) ** 2).mean(1))
    return float((contrasts / (contrasts + _EDGE_KNEE)).mean())
