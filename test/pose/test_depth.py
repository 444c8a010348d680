from math import isnan

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Camera
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.objects import FamiliarObject, Template
from familiar_depth_ros.pose.depth import WarpRanger, missing_depth_reason

SIZE_PX = (640, 480)
CAMERA = Camera(*SIZE_PX, 500, 500, 319.5, 239.5)
FACE = np.mgrid[-1:2, -1:2, 0:1].reshape(3, -1).T * 0.1


def template(**known):
    return Template("", np.zeros((100, 100, 3), np.uint8), Box(0, 0, 100, 100), **known)


def project(turn_deg, position_m, camera=CAMERA):
    points = FACE @ cv2.Rodrigues(np.radians(turn_deg))[0].T + position_m
    return camera.pixels(points[:, :2] / points[:, 2:])


def locate(views, turn_deg, position_m, camera=CAMERA, by_size=False):
    """Locate a 20 cm face exactly fitted by templates from `views`, each a turn and a position."""
    templates, warps = [], []
    for view_turn_deg, (x, y, z) in views:
        shown = project(view_turn_deg, (x, y, z))
        templates.append(
            template(
                metres_per_px=z / 500, distance_m=np.nan if by_size else z, bearing=(x / z, y / z)
            )
        )
        seen = project(turn_deg, position_m, camera)
        warps.append(cv2.findHomography((shown - shown[4]) / 50, seen)[0])
    count = len(views)
    ranger = WarpRanger(templates, np.tile(np.diag([50.0, 50, 1]), (count, 1, 1)))
    return ranger.locate(np.arange(count), np.array(warps), np.zeros(count), camera, SIZE_PX)


FRONT = ((0, 0, 0), (0, 0, 1.0))


def test_a_face_that_only_moved_is_located_exactly():
    assert locate([FRONT], (0, 0, 70), (0, 0, 2.5)).position_m == pytest.approx(
        (0, 0, 2.5), abs=3e-3
    )


@pytest.mark.parametrize("turn_deg", [(0, 0, 0), (0, 30, 0), (55, 0, 0), (30, -35, 40)])
@pytest.mark.parametrize("position_m", [(0, 0, 0.8), (0.6, -0.3, 1.5)])
@pytest.mark.parametrize("by_size, error", [(True, 0.01), (False, 0.05)])
def test_a_turn_does_not_change_the_depth(turn_deg, position_m, by_size, error):
    # Only a template with a size is known to be square on. By area, 55° would be 32 % off.
    found = locate([FRONT], turn_deg, position_m, by_size=by_size)
    assert found.position_m == pytest.approx(position_m, rel=error, abs=1e-3)
    assert abs(found.position_m[2] - position_m[2]) < 2 * found.position_sd_m[2]


@pytest.mark.parametrize("view", [((0, 45, 0), (0, 0, 0.7)), ((0, 20, 0), (0.35, 0.2, 0.8))])
def test_nor_does_a_slanted_or_off_centre_template(view):
    assert locate([view], (0, 0, 0), (0, 0, 1.0)).position_m[2] == pytest.approx(1.0, rel=0.05)


def test_several_templates_are_surer_than_one():
    views = [((0, 45, 0), (0, 0, 2.0)), ((45, 0, 0), (0, 0, 2.0)), ((20, 20, 0), (0, 0, 2.0))]
    one, three = (locate(some, (0, 0, 0), (0, 0, 3.0)) for some in (views[:1], views))
    assert three.position_m[2] == pytest.approx(3.0, rel=0.03)
    assert three.position_sd_m[2] < one.position_sd_m[2] / 2


def test_lens_distortion_is_undone():
    wide = Camera(*SIZE_PX, 350, 350, 319.5, 239.5, "plumb_bob", (-0.3, 0.08))
    found = locate([FRONT], (0, 0, 0), (0.9, 0.4, 1.5), wide, by_size=True)
    assert found.position_m == pytest.approx((0.9, 0.4, 1.5), rel=0.03)


SIZED = {"metres_per_px": 0.002}
SAME_CAMERA = {"distance_m": 1.0, "camera_size_px": SIZE_PX}


@pytest.mark.parametrize(
    "known, camera, size_px, has_x, has_z, warning",
    [
        (SIZED, CAMERA, SIZE_PX, True, True, None),
        (SIZED, None, SIZE_PX, False, False, "camera_info"),
        (SAME_CAMERA, CAMERA, SIZE_PX, True, True, None),
        (SAME_CAMERA, None, SIZE_PX, False, True, None),
        (SAME_CAMERA, None, (320, 240), False, False, "640×480, not 320×240"),
        ({}, CAMERA, SIZE_PX, False, False, None),
    ],
)
def test_what_is_unknown_is_nan(known, camera, size_px, has_x, has_z, warning):
    shown = template(**known)
    warp = np.array([[[25.0, 0, size_px[0] / 2], [0, 25, size_px[1] / 2], [0, 0, 1]]])
    ranger = WarpRanger([shown], np.diag([50.0, 50, 1])[None])
    found = ranger.locate(np.zeros(1, int), warp, np.zeros(1), camera, size_px)
    assert found.relative_depth == pytest.approx(2, rel=1e-3)
    assert isnan(found.position_m[0]) != has_x
    assert found.position_m[2] == pytest.approx(2 if has_z else np.nan, rel=1e-3, nan_ok=True)
    reason = missing_depth_reason([FamiliarObject("box", (shown,))], camera, size_px)
    assert warning in reason if warning else reason is None
