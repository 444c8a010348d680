"""Solids that look alike from several sides."""

from dataclasses import replace

import numpy as np
import pytest
from rendered_solids import CAMERA, CAN_M, can, carton, errors, posed_view, shoot

from familiar_depth_ros import Detector, DetectorSettings, train
from familiar_depth_ros.demo.props import plain
from familiar_depth_ros.demo.rendering import Sprite
from familiar_depth_ros.geometry.pose import Pose
from familiar_depth_ros.templates.teach import add_lesson


def reprinted(shape, textures):
    """With other textures on the panels of these numbers."""
    panels = (replace(p, texture=textures.get(n, p.texture)) for n, p in enumerate(shape.panels))
    return replace(shape, panels=tuple(panels))


def detector_of(folder, shape, above_deg, **keys):
    views = [posed_view(shoot(shape, a, above_deg, 0.5)) for a in range(0, 360, 30)]
    add_lesson(folder, shape.name, [replace(view, keys={**view.keys, **keys}) for view in views])
    return Detector(train(folder), DetectorSettings(track=False))


def test_one_print_on_front_and_back_is_a_tie_until_a_narrow_side_shows(tmp_path):
    shape = reprinted(carton(), {2: carton().panels[0].texture})
    detector = detector_of(tmp_path, shape, 3)
    (found,) = detector.detect(shoot(shape, 180, 0, 0.6).image, CAMERA)
    assert found.symmetry is None
    assert sum(pose.weight > 0.1 for pose in found.poses) >= 2
    assert found.angle_sd_rad > np.pi / 2
    shot = shoot(shape, 220, 5, 0.6)
    (found,) = detector.detect(shot.image, CAMERA)
    assert errors(found.pose.matrix, shot.pose)[0] < 3
    assert found.angle_sd_rad < np.radians(10)


def test_the_same_print_all_round_is_a_symmetry(tmp_path):
    front, side = (panel.texture for panel in carton().panels[:2])
    shape = reprinted(carton(), {2: front, 3: side, 4: plain((90, 140, 60))})
    (found,) = detector_of(tmp_path, shape, 15).detect(shoot(shape, 40, 20, 0.6).image, CAMERA)
    assert (found.symmetry.axis, found.symmetry.order) == ((0, 1, 0), 2)
    assert found.angle_sd_rad < np.radians(5)


def test_a_plain_cylinder_is_free_to_rotate_about_its_axis(tmp_path):
    lid = can().panels[40].texture.pixels
    lid = Sprite(np.where(lid[..., 3:], np.uint8([170, 170, 175, 255]), np.uint8(0)))
    shape = reprinted(can(), {**dict.fromkeys(range(40), plain((40, 60, 220))), 40: lid})
    detector = detector_of(tmp_path, shape, 25, diameter_m=0.09, height_m=0.13)
    shot = shoot(shape, 50, 28, 0.55)
    (found,) = detector.detect(shot.image, CAMERA)
    assert (found.symmetry.axis, found.symmetry.order) == ((0, 1, 0), 0)
    assert found.symmetry.centre_m == pytest.approx((0, 0, CAN_M[0] / 2))
    nearest = found.symmetry.nearest(found.pose, Pose.from_matrix(shot.pose))
    assert np.less(errors(nearest.matrix, shot.pose), (4, 0.02)).all()
