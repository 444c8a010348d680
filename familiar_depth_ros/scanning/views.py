"""From a reconstruction to the views that are worth keeping."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..objects import Surface, Template
from ..shape.hull import visual_hull
from ..shape.sides import angles_between, viewing_directions
from ..support.arrays import Flags, Floats
from ..templates.photos import MIN_OBJECT_SIDE_PX, SURROUNDINGS
from ..templates.views import TrainingView, pose_keys
from .body import lasting_points
from .bundle import project
from .consistency import Consistency
from .odometry import MIN_CORNERS
from .outlines import own_colours, silhouette, unhidden
from .reconstruction import MAX_ERROR_PX, Keyframe, Reconstruction
from .references import References

MAX_VIEWS = 60

_NEW_SIDE_RAD = np.radians(11.5)
"""Views are from once to twice as far apart, and each is found from about twice as far aside."""
_BLURRING_SPEED_PX = 6.0
"""A keyframe that moved so fast is worth half as much as a still one."""
_MIN_FOUND_SHARE = 0.15
"""Of the points that should show. With fewer, a keyframe is mostly hidden or its pose is wrong."""
_MIN_AGREEING_SHARE = 0.6
"""Of the surface's pixels. With fewer, a view would teach what hides the object."""
_OUTLINE_SLACK_PX = 1.5
_CLEAR_RATIO = 1.5
"""Of the loss of a flat side's other lean over its own."""
_TAUGHT_REACH = 1.5
"""Times those two: how far an earlier lesson's view reaches, so that repeating it adds none."""
_STAND_IN_RAD = np.radians(26)
"""From so far aside, a view still finds and poses its object."""
_GOOD_RAD = np.radians(1)
"""Of `drifts_rad`. A pose that is known so well is as good as any."""
_DRIFT_INFLATION = 3.0
"""On the bundle adjustment's deviations, which take the errors of a corner to be independent."""
_NEW_SIZE_RATIO = 1.5
"""From so much nearer or further, the same side shows other detail."""


class Scan(NamedTuple):
    """The views that a turn gave, and how many more sides showed only in views that disagreed."""

    views: list[TrainingView]
    dropped: int


def new_sides(poses: Iterable[Floats], taught: Floats, reach: float = 1.0) -> list[int]:
    """Those of (n, 4, 4) poses that show a side which no earlier chosen or `taught` one does."""
    chosen, known = [], taught
    for index, pose in enumerate(poses):
        ratios = np.linalg.norm(known[:, :3, 3], axis=1) / np.linalg.norm(pose[:3, 3])
        aside = angles_between(known, pose) / _NEW_SIDE_RAD
        if (np.hypot(aside, np.log(ratios) / np.log(_NEW_SIZE_RATIO)) > reach).all():
            chosen.append(index)
            known = np.concatenate([known, pose[None]])
    return chosen[:MAX_VIEWS]


def cut_views(scene: Reconstruction, taught: Floats) -> Scan:
    """The best view of each of the `new_sides`, with the pixels that move with the object."""
    camera, frames = scene.camera, scene.keyframes
    body = scene.triangulated if scene.surface else lasting_points(scene)
    shares = _found_shares(scene, body)
    worths = shares**2 / [1 + frame.speed_px / _BLURRING_SPEED_PX for frame in frames]
    is_new = [bool(new_sides([pose], taught, _TAUGHT_REACH)) for pose in scene.poses]
    is_sound = (shares > _MIN_FOUND_SHARE) & ~_is_ill_posed(scene)
    ranked = [
        each for each in np.argsort(-worths / (_GOOD_RAD + scene.drifts_rad)) if is_sound[each]
    ]
    sound = [frames[each] for each in sorted(ranked)]
    colours = own_colours(
        [frame.image for frame in sound],
        [camera.pixels(frame.rays[body[frame.ids]]) for frame in sound],
    )
    best = [frames[ranked[each]] for each in new_sides(scene.poses[ranked], taught[:0])]
    surface = scene.surface or _hull(best, scene.points[body], colours, camera)
    if surface is None:
        return Scan([], len(best))
    consistency, known = Consistency(surface, sound, camera), taught
    views: dict[int, TrainingView] = {}
    for number in ranked:
        frame = frames[number]
        if len(views) < MAX_VIEWS and is_new[number] and new_sides([frame.pose], known):
            covered = consistency.mask(frame)
            mask = unhidden(frame.image, covered, consistency.support(frame), colours)
            if mask.sum() > _MIN_AGREEING_SHARE * covered.sum() and _box(mask):
                views[number] = _view(
                    frame,
                    mask,
                    None if scene.surface else covered,
                    scene.drifts_rad[number],
                    camera,
                )
                known = np.concatenate([known, frame.pose[None]])
    return Scan([views[each] for each in sorted(views)], len(new_sides(scene.poses[is_new], known)))


def _is_ill_posed(scene: Reconstruction) -> Flags:
    """(keyframes,): whether a neighbour's pose is known much better, or the other lean fits too.

    A small, flat side that is seen square on hardly shows its slant. As a view, it would draw every
    later fit to its own error.
    """
    variances, directions = scene.drifts_rad**2, viewing_directions(scene.poses)
    is_near = directions @ directions.T > np.cos(_STAND_IN_RAD)
    is_weak = variances > np.where(is_near, variances, np.inf).min(1) + _GOOD_RAD**2
    for number, frame in enumerate(scene.keyframes):
        known = scene.is_known(frame.ids)
        other, ratio = scene.other_lean(frame.pose, frame.ids[known], frame.rays[known])
        is_weak[number] |= (
            ratio < _CLEAR_RATIO and angles_between(other, frame.pose) > _NEW_SIDE_RAD
        )
    return is_weak


def _found_shares(scene: Reconstruction, body: Flags) -> Floats:
    """(keyframes,): of the object's points that should show, those that bear out the pose."""
    references, shares = References(scene), []
    for frame in scene.keyframes:
        fits = scene.errors_px(frame.pose, frame.ids, frame.rays) < MAX_ERROR_PX
        found = np.count_nonzero(fits & body[frame.ids])
        expected = max(np.count_nonzero(body[references.visible(frame.pose)]), found, 1)
        shares.append(found / expected if found >= MIN_CORNERS else 0.0)
    return np.array(shares)


def _hull(
    frames: Sequence[Keyframe], points_m: Floats, colours: Floats, camera: Camera
) -> Surface | None:
    """Of the silhouettes around the points. What only some of them hold is carved away."""
    views = []
    for frame in frames:
        mask = silhouette(frame.image, camera.pixels(project(frame.pose, points_m)), colours)
        if box := _box(mask):
            x, y = camera.rays(np.array(box.centre)).tolist()
            depth_m = frame.pose[2, 3]
            views.append(
                Template(
                    "",
                    frame.image,
                    box,
                    mask,
                    metres_per_px=depth_m / camera.fx_px,
                    distance_m=depth_m,
                    bearing=(x, y),
                    pose=frame.pose,
                )
            )
    return visual_hull(views) if views else None


def _box(mask: Flags) -> Box | None:
    """None if it is too small for a template."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(x, y, x + width, y + height) if min(width, height) >= MIN_OBJECT_SIDE_PX else None


def _view(
    frame: Keyframe, mask: Flags, whole: "Flags | None", drift_rad: float, camera: Camera
) -> TrainingView:
    """`whole` is the silhouette with its hidden parts, from which training carves the hull."""
    box = _box(mask)
    assert box
    x0, y0, x1, y1 = map(round, box.enlarged(SURROUNDINGS).intersection(Box(0, 0, *camera.size_px)))
    keys = {
        "focal_px": round(float(camera.fx_px), 4),
        "principal_point_px": [round(camera.cx_px - x0, 2), round(camera.cy_px - y0, 2)],
        **pose_keys(frame.pose, min(_DRIFT_INFLATION * drift_rad, 1.0)),
    }
    if whole is not None:
        borders = cv2.findContours(whole.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[
            0
        ]
        polygon = cv2.approxPolyDP(max(borders, key=len), _OUTLINE_SLACK_PX, True)[:, 0]
        keys["outline_px"] = (polygon + np.array([0.5 - x0, 0.5 - y0])).tolist()
    return TrainingView(frame.image[y0:y1, x0:x1], keys, mask[y0:y1, x0:x1])
