"""Simulated drives through a map that was written by hand."""

from dataclasses import replace
from math import nan

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from simulated_drives import Robot, Thing, lap, looking, ring, sweep

from familiar_depth_ros import Box, Detection, Localizer, MappedObject, ObjectMap, Pose
from familiar_depth_ros.geometry.symmetry import Symmetry
from familiar_depth_ros.mapping.localizer import Fix

HERE = looking(0, 0, 0)


def bundle(things):
    objects = (
        MappedObject(t.name, k, t.pose.position_m, t.pose.orientation)
        for k, t in enumerate(things, 1)
    )
    return Localizer(ObjectMap(tuple(objects)))


def by_ruler(things, seed):
    """As a person would measure them: to 5 mm and about a degree."""
    errors = np.random.default_rng(seed).normal(0, [[0.005], [0.02]], (len(things), 2, 3))
    offs = [Pose(shift, Rotation.from_rotvec(turn).as_quat()) for shift, turn in errors]
    return [replace(t, pose=t.pose @ off) for t, off in zip(things, offs, strict=True)]


def shelf(*names, x=1.2):
    return [
        Thing(n, looking(x, 0.45 * k - 0.4, 12 * k, 0.7 + 0.2 * (k % 2)))
        for k, n in enumerate(names)
    ]


def error(fix, true):
    turn = Rotation.from_quat(fix.pose.orientation) * Rotation.from_quat(true.orientation).inv()
    return np.r_[np.subtract(fix.pose.position_m, true.position_m), turn.as_rotvec()]


def error_m(fix, true):
    return np.linalg.norm(error(fix, true)[:3])


def squared_deviations(fix, true):
    return error(fix, true) @ np.linalg.solve(fix.covariance, error(fix, true))


def stay(localizer, robot, seconds, pose=HERE):
    return [localizer.update(*robot.go(pose)) for _ in range(round(10 * seconds))]


@pytest.mark.parametrize("with_odometry", [False, True])
def test_the_covariance_is_honest(with_odometry):
    squares = []
    for seed in range(3):
        things = ring(16, 3.0, names=6, seed=seed)
        robot, localizer = Robot(things, seed, odometry=Pose()), bundle(by_ruler(things, seed))
        path = list(lap(1.3, 0.6))
        fixes = [localizer.update(*robot.go(pose)[: 4 if with_odometry else 1]) for pose in path]
        assert sum(map(bool, fixes)) > (0.85 if with_odometry else 0.4) * len(path)
        squares += [squared_deviations(f, p) for f, p in zip(fixes, path, strict=True) if f]
    assert 2 < np.median(squares) < 8  # 5.3 is exact.
    assert np.mean(np.greater(squares, 30)) < 0.02


def test_together_objects_tell_each_others_lean():
    things = shelf("a", "b", "c", x=2.6)
    found = Robot(things, noise=0).detect(HERE)
    wrong = [
        replace(each, orientation=each.poses[1].pose.orientation, poses=each.poses[::-1])
        for each in found
    ]
    fix = bundle(things).update(wrong)
    assert sorted(fix.ids) == [1, 2, 3] and error_m(fix, HERE) < 0.001


def test_an_ambiguous_pose_is_withheld():
    far, twins = [Thing("a", looking(1.7, 0, 30))], [*shelf("a"), Thing("a", looking(-5, 0, 180))]
    can = [Thing("a", looking(0.8, 0, 0), symmetry=Symmetry((0, 0, 1), 0))]
    either_way_up = [Thing("a", looking(0.8, 0.2, 0), symmetry=Symmetry((0, 0, 1), 2))]
    for things in far, twins, can, either_way_up:
        found = Robot(things, noise=0).detect(HERE)
        assert len(found) == 1 and bundle(things).update(found) is None
        more = [*things, Thing("b", looking(1.7, 0.6, -10))]
        assert error_m(bundle(more).update(Robot(more, noise=0).detect(HERE)), HERE) < 0.001


def test_objects_that_are_seen_one_after_another_settle_which_twin_it_was():
    things = [Thing("a", looking(1, 0, 0)), Thing("b", looking(0, 1, 90))]
    things += [Thing("a", looking(9, 0, 0)), Thing("b", looking(9, 5, 90))]
    robot, localizer = Robot(things, odometry=Pose()), bundle(things)
    assert not any(stay(localizer, robot, 2))
    fixes = [localizer.update(*robot.go(pose)) for pose in sweep((0, 0, 0), (0, 0, 90), 20)]
    assert error_m(fixes[-1], robot.pose) < 0.05


def test_odometry_carries_the_pose_on_with_a_growing_covariance():
    things = shelf("a", "b")
    robot, localizer = Robot(things, odometry=looking(3, 4, 50)), bundle(things)
    seen = stay(localizer, robot, 1)[-1]
    last = [localizer.update(*robot.go(pose)) for pose in sweep((0, 0, 0), (-3, 1, 150), 50)][-1]
    assert last.ids == () and last.position_sd_m > 2 * seen.position_sd_m
    assert squared_deviations(last, robot.pose) < 20
    assert error_m(replace(last, pose=last.map_from_odom @ robot.odometry), robot.pose) < 0.3


def test_the_covariance_of_another_frame_on_the_robot_has_the_lever():
    yaw = np.diag([0, 0, 0, 0, 0, 0.01**2])  # A turn about the map's z alone.
    fix = Fix(looking(0, 0, 0), yaw, (), None).moved(Pose((0, 0, -2)))
    assert fix.pose.position_m == pytest.approx((-2, 0, 0.8))
    error_of_a_turn = np.array([0, -0.02, 0, 0, 0, 0.01])
    np.testing.assert_allclose(
        fix.covariance, np.outer(error_of_a_turn, error_of_a_turn), atol=1e-12
    )


def test_a_parked_robot_grows_no_surer():
    things = shelf("a", "b")
    fixes = stay(bundle(things), Robot(things, noise=0.2), 30)
    assert np.median([f.position_sd_m for f in fixes[-20:]]) > 0.9 * np.median(
        [f.position_sd_m for f in fixes[5:25]]
    )


def test_a_gyroscopes_bias_is_learnt():
    things = shelf("a", "b", "c")
    robot, localizer = Robot(things, drift=0, noise=0.3), bundle(things)
    for frame in range(200):
        robot.things = things * (frame < 150)
        found, camera, stamp_s, odometry = robot.go(looking(0, 0.2 * np.sin(frame / 10), 0))
        drift = Pose(orientation=Rotation.from_rotvec((0, 0.02 * stamp_s, 0)).as_quat())
        fix = localizer.update(found, camera, stamp_s, odometry @ drift)
    assert np.linalg.norm(error(fix, robot.pose)[3:]) < 0.3 * 0.02 * 5


def test_a_long_straight_drive_with_a_shaking_camera_teaches_no_error_of_turns():
    things = [Thing(f"thing{k}", looking(1.5, k, 0)) for k in range(32)]
    robot, localizer = Robot(things, drift=0, noise=2), bundle(things)
    before = [localizer.update(*robot.go(p)) for p in sweep((0, 0, 0), (0, 30, 0), 600)][-1]
    turned = sweep((0, 30, 0), (0, 30, 180), 20) + [looking(0, 30, 180)] * 20
    robot.things = []
    after = [localizer.update(*robot.go(pose)) for pose in turned][-1]
    assert before and np.linalg.norm(error(after, robot.pose)[3:]) < np.radians(4)


def test_a_moved_object_does_not_drag_the_robot():
    things = shelf("a", "b", "c")
    robot, localizer = Robot(things), bundle(things)
    stay(localizer, robot, 1)
    things[0].pose = looking(0.9, -0.1, 20)
    assert max(error_m(fix, HERE) for fix in stay(localizer, robot, 5)) < 0.05


def test_one_object_that_contradicts_odometry_has_the_pose_withheld_until_another_decides():
    things = shelf("a", "b")
    robot, localizer = Robot(things, noise=0.3), bundle(things)
    stay(localizer, robot, 1)
    robot.things = [Thing("a", looking(0.9, 0.1, 20))]
    fixes = stay(localizer, robot, 4)
    assert fixes[-1] is None and all(error_m(fix, HERE) < 0.05 for fix in fixes if fix)
    robot.things += things[1:]
    assert error_m(stay(localizer, robot, 1)[-1], HERE) < 0.05


@pytest.mark.parametrize("names", [("a",), ("a", "b"), ("a", "a", "a")])
def test_it_recovers_when_the_robot_is_carried_off(names):
    things, there = shelf(*names), looking(0.1, -0.5, 15)
    robot, localizer = Robot(things), bundle(things)
    assert error_m(stay(localizer, robot, 2)[-1], HERE) < 0.1
    robot.carry_to(there)
    assert error_m(stay(localizer, robot, 2.5, there)[-1], there) < 0.1


def test_detections_that_say_too_little_are_passed_over():
    things, box = shelf("a", "b"), Box(0, 0, 1, 1)
    useless = [
        Detection("a", 0.9, box),
        Detection("", 0.9, box, (0, 0, 1)),
        Detection("c", 0.9, box, (0, 0, 1)),
    ]
    useless += [Detection("a", nan, box, (0, 0, 1)), Detection("b", 0.9, box, (0, 0, -1))]
    assert bundle(things).update(useless) is None
    assert (
        error_m(bundle(things).update(useless + Robot(things, noise=0).detect(HERE)), HERE) < 0.001
    )
