"""Solids that were taught by posed views: their hulls, and their poses from other sides."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rendered_solids import CAMERA, CARTON_M, can, carton, errors, pose_of, posed_view, shoot

from familiar_depth_ros import Detector, DetectorSettings, Model, train
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.rotations import from_quaternion, turn_between
from familiar_depth_ros.shape.hull import with_surface
from familiar_depth_ros.templates.teach import add_lesson

BOUNDS_M = np.array([[-0.5, -0.5, 0], [0.5, 0.5, 1]]) * CARTON_M


def taught(folder, shape, sides_deg):
    add_lesson(folder, shape.name, [posed_view(shoot(shape, a, 20, 0.5)) for a in sides_deg])
    return train(folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("solids")
    taught(folder / "templates", carton(), range(5, 360, 24)).save(folder / "model.npz")
    return Model.load(folder / "model.npz")


@pytest.fixture(scope="module")
def shots():
    return [shoot(carton(), around_deg, 33, 0.7) for around_deg in (17, 65, 138, 208, 281)]


def only(model, image, camera=CAMERA):
    (found,) = Detector(model, DetectorSettings(track=False)).detect(image, camera)
    return found


def errors_of(found, shot):
    return errors(pose_of(vars(found)), shot.pose)


def test_the_box_is_the_cartons_although_no_view_is_level_with_its_top(model):
    np.testing.assert_allclose(model.objects[0].bounds_m, BOUNDS_M, atol=0.006)


def test_a_finger_in_one_view_leaves_no_hole(model):
    known = model.objects[0]
    first, *others = known.templates
    mask, (x, y) = first.mask.copy(), map(round, first.box.centre)
    mask[y - 15 : y + 15, x:] = False
    hull = with_surface(
        replace(known, templates=(replace(first, mask=mask), *others))
    ).surface.vertices_m
    depth_inside_m = np.minimum(hull - BOUNDS_M[0], BOUNDS_M[1] - hull).min(1)
    assert depth_inside_m.max() < 0.008


def test_a_side_between_the_views_gets_its_pose_box_and_bounds(model, shots):
    for shot in shots:
        found = only(model, shot.image)
        angle_deg, depth_share = errors_of(found, shot)
        x, y, width, height = cv2.boundingRect(shot.mask.astype(np.uint8))
        assert angle_deg < 2.5
        assert depth_share < 0.015
        assert found.box.iou(Box(x, y, x + width, y + height)) > 0.88
        assert found.bounds_m == model.objects[0].bounds_m


def test_the_covariance_holds_the_error_and_lies_along_the_ray(model, shots):
    for shot in shots:
        found = only(model, shot.image)
        turn = turn_between(from_quaternion(found.orientation), shot.pose[:3, :3])
        error = np.append(shot.pose[:3, 3] - found.position_m, turn)
        assert error @ np.linalg.solve(found.covariance, error) < 22.5  # χ² of 6 at 99.9 %.
        assert found.angle_sd_rad < np.radians(5)
        widest = np.linalg.eigh(found.covariance[:3, :3])[1][:, -1]
        assert abs(widest @ found.position_m) > 0.9 * np.linalg.norm(found.position_m)


def test_a_grey_frame_gives_the_pose_too(model, shots):
    found = only(model, cv2.cvtColor(shots[1].image, cv2.COLOR_BGR2GRAY))
    assert np.less(errors_of(found, shots[1]), (3, 0.02)).all()


def test_the_pose_is_fitted_through_the_lens(model, shots):
    camera = replace(CAMERA, cx_px=CAMERA.cx_px + 40, distortion=(-0.9, 0.9))
    centres = np.dstack(np.meshgrid(np.arange(640), np.arange(480))) + 0.5
    sources = np.nan_to_num(CAMERA.pixels(camera.rays(centres)) - 0.5).astype(np.float32)
    image = cv2.remap(shots[1].image, sources, None, cv2.INTER_LINEAR)
    assert np.less(errors_of(only(model, image, camera), shots[1]), (2.5, 0.015)).all()


def test_without_a_camera_there_is_no_orientation(model, shots):
    assert np.isnan(only(model, shots[0].image, None).orientation).all()


def test_a_turning_solid_is_one_track(model):
    detector = Detector(model, DetectorSettings(track=True))
    for number, around_deg in enumerate(range(20, 110, 3)):
        shot = shoot(carton(), around_deg, 25, 0.55, turned=True, seed=number)
        (found,) = detector.detect(shot.image, CAMERA, number / 15)
        assert found.id == "1"
        assert errors_of(found, shot)[0] < 5


def test_one_view_gives_a_pose_near_it_and_owns_up_to_its_error(tmp_path):
    shot = shoot(can(), 15, 25, 0.6)
    found = only(taught(tmp_path, can(), [0]), shot.image)
    angle_deg, depth_share = errors_of(found, shot)
    assert angle_deg < 12  # The view itself is 16° off, and one outline tells little of a shape.
    assert angle_deg < 2 * np.degrees(found.angle_sd_rad)
    assert depth_share < 0.04


def test_views_that_contradict_each_other_give_no_hull(model):
    known = replace(model.objects[0], surface=None, bounds_m=())
    first, second = known.templates[:2]
    pose = second.pose.copy()
    pose[1, 3] += 1
    contradictory = with_surface(replace(known, templates=(first, replace(second, pose=pose))))
    assert contradictory.surface is None


def test_a_solid_that_was_stored_in_format_2_is_carved_again(model, shots, tmp_path):
    """That format held the hull as points and normals."""
    model.save(tmp_path / "model.npz")
    entries = dict(np.load(tmp_path / "model.npz"))
    manifest = json.loads(entries["manifest"].tobytes())
    for known in manifest["objects"]:
        known["hull"] = known.pop("surface")["vertices_m"]
    entries.update(
        format_version=2, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    )
    np.savez(tmp_path / "model.npz", **entries)
    assert only(Model.load(tmp_path / "model.npz"), shots[0].image) == only(model, shots[0].image)
