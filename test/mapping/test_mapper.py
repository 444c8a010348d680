"""Simulated drives with exact truth: what enters the map, where, and with which size."""

from concurrent.futures import Future
from dataclasses import replace
from itertools import pairwise
from math import hypot, nan

import numpy as np
import pytest
from simulated_drives import Robot, Thing, lap, looking, ring, sweep

from familiar_depth_ros import MappedObject, Mapper, MapSettings, ObjectMap, Pose
from familiar_depth_ros.geometry.symmetry import Symmetry
from familiar_depth_ros.mapping.landmarks import SCALE_SD, Keyframe, KeyframeObservation, Landmark
from familiar_depth_ros.mapping.loops import Loop, corrections
from familiar_depth_ros.mapping.observations import observe
from familiar_depth_ros.mapping.odometry import Odometer

HERE, AWAY = (0, 0, 0), (0, 0, 90)
SWAY = sweep((0, -0.3, 0), (0, 0.3, 0), 25)


def shelf(*names, x=1.4):
    """Side by side before a robot at the origin."""
    middle = (len(names) - 1) / 2
    return [Thing(n, looking(x, 0.4 * (k - middle), 10 * k)) for k, n in enumerate(names)]


def drive(mapper, robot, poses):
    fixes = [mapper.update(*robot.go(pose)) for pose in poses]
    mapper.refine()
    return mapper.object_map().objects, fixes


def parked(place, seconds):
    return [looking(*place)] * round(10 * seconds)


def apart_m(first, second):
    return np.linalg.norm(np.subtract(first.position_m, second.position_m))


def errors_m(objects, things):
    return [min(apart_m(o, t.pose) for t in things if t.name == o.name) for o in objects]


@pytest.mark.parametrize(
    ("count", "radius_m", "names"), [(10, 1.5, None), (14, 3.5, 3), (14, 3.5, 1)]
)
def test_a_loop_leaves_one_entry_for_each_object_within_its_deviation(count, radius_m, names):
    things = ring(count, radius_m + 1.6, names, seed=11)
    robot, path = Robot(things, seed=11), list(lap(radius_m, 1.35, step_m=0.06))
    objects, fixes = drive(Mapper(), robot, path)
    assert sorted(o.name for o in objects) == sorted(t.name for t in things)
    assert not any(o.gone or o.size_warning for o in objects)
    for error_m, mapped in zip(errors_m(objects, things), objects, strict=True):
        assert error_m < min(3 * hypot(*mapped.position_sd_m), 0.12 * radius_m)
    assert apart_m(fixes[-1].pose, path[-1]) < apart_m(robot.odometry, path[-1])
    assert all(apart_m(f.pose, p) < 4 * f.position_sd_m for f, p in zip(fixes, path, strict=True))


def test_a_change_of_lean_tells_nothing_of_the_scale():
    """A far face is taken for its mirror image at times, and a parked camera has no parallax."""
    robot = Robot([Thing("box", looking(2.2, 0, 40))], seed=1)
    frames = [robot.go(looking(*HERE)) for _ in range(20)]
    seen = [each for frame in frames for each in observe(frame[0])]
    reading = Odometer(MapSettings()).read(*frames[0][2:], "")
    landmark, keyframe = Landmark.seen(seen[0], reading.pose), Keyframe(reading, reading.pose, 1)
    for each in seen:
        landmark.keep(KeyframeObservation(keyframe, each), reading.pose)
    assert landmark.scale == pytest.approx(1, abs=0.05)
    assert landmark.covariance[6, 6] ** 0.5 > 0.5 * SCALE_SD


def test_a_kilometre_that_ends_far_from_its_start_is_bent_back():
    true, odometer = list(lap(160, step_m=5)), Odometer(MapSettings())
    drifted, pull = [true[0]], Pose(orientation=(0, 0.003, 0, 1))
    for last, pose in pairwise(true):
        drifted.append(drifted[-1] @ last.inverse() @ pose @ pull)
    keyframes = [Keyframe(odometer.read(k, p, ""), p.matrix, 1) for k, p in enumerate(drifted)]
    loop = Loop(None, {}, tied_s=0, since_s=len(true) - 1, is_jump=False)
    moves = corrections(loop, keyframes, (true[-1] @ drifted[-1].inverse()).matrix)
    assert apart_m(true[-1], drifted[-1]) > 100
    for keyframe, pose in zip(keyframes, true, strict=True):
        assert apart_m(Pose.from_matrix(moves[keyframe] @ keyframe.pose), pose) < 1.5


def test_parallax_tells_a_smaller_copy_from_the_real_thing():
    things = shelf("box", "box", "mug")
    things[0].scale = 0.7
    objects, _ = drive(Mapper(), Robot(things), sweep((-0.5, -0.5, 15), (0.2, 0.5, -15), 50))
    small, *others = sorted(objects, key=lambda each: each.scale)
    assert small.scale == pytest.approx(0.7, abs=0.03)
    assert "times the size that was taught" in small.size_warning
    assert [each.size_warning for each in others] == [None, None]
    assert max(errors_m(objects, things)) < 0.06


@pytest.mark.parametrize("poses", [parked(HERE, 3), sweep((0, 0, -15), (0, 0, 15), 30)])
def test_without_parallax_the_scale_stays_1_with_a_wide_deviation(poses):
    (mapped,), _ = drive(Mapper(), Robot([Thing("box", looking(1, 0, 0), scale=0.7)]), poses)
    assert mapped.scale == pytest.approx(1, abs=0.01)
    assert mapped.scale_sd > 0.15 and not mapped.size_warning


def test_a_parked_robot_grows_no_surer():
    robot, mapper = Robot(shelf("box"), noise=0.5), Mapper()
    (before,), _ = drive(mapper, robot, parked(HERE, 2))
    (after,), _ = drive(mapper, robot, parked(HERE, 30))
    assert after.sightings > 10 * before.sightings
    assert hypot(*after.orientation_sd_rad) > 0.8 * hypot(*before.orientation_sd_rad)
    assert hypot(*after.position_sd_m) > 0.8 * hypot(*before.position_sd_m)


@pytest.mark.parametrize("kind", ["brief", "flickering", "carried"])
def test_a_ghost_never_enters(kind):
    robot, mapper = Robot([]), Mapper()
    for frame in range(100):
        shown = {"brief": frame < 8, "flickering": frame % 6 == 0, "carried": True}[kind]
        y = 0.025 * abs(frame % 80 - 40) - 0.5 if kind == "carried" else 0
        robot.things = [Thing("ghost", looking(1.3, y, 0))] * shown
        mapper.update(*robot.go(looking(*HERE)))
    assert mapper.object_map().objects == ()


@pytest.mark.parametrize("names", [("mug",), ("mug", "box", "book")])
@pytest.mark.parametrize(
    "place", [(1.0, 0.25, 0, 1.0), (1.4, None, 45, 0.8)], ids=["moved", "turned"]
)
def test_a_moved_object_keeps_its_id_and_does_not_drag_the_robot(names, place):
    things, mapper = shelf(*names), Mapper()
    robot = Robot(things)
    before, _ = drive(mapper, robot, SWAY + sweep((0, 0.3, 0), HERE, 10))
    x, y, yaw_deg, z = place
    things[0].pose = looking(x, y or things[0].pose.position_m[1], yaw_deg, z)
    after, fixes = drive(mapper, robot, parked(HERE, 6))
    assert [(o.name, o.id, o.gone) for o in after] == [(o.name, o.id, False) for o in before]
    mug = mapper.object_map().find("mug")
    assert apart_m(mug, things[0].pose) < 0.05
    assert abs(np.dot(mug.orientation, things[0].pose.orientation)) > np.cos(np.radians(6) / 2)
    assert max(apart_m(fix.pose, robot.pose) for fix in fixes) < 0.05


def test_an_object_moved_out_of_sight_gets_its_id_back_once_the_old_place_is_seen_empty():
    (mug,), mapper = shelf("mug"), Mapper()
    robot = Robot([mug])
    (before,), _ = drive(mapper, robot, parked(HERE, 2) + sweep(HERE, AWAY, 10))
    mug.pose = looking(0, 1.2, 90)
    both, _ = drive(mapper, robot, parked(AWAY, 6))
    assert len(both) == 2 and apart_m(mapper.object_map().find("mug"), mug.pose) < 0.1
    (after,), _ = drive(mapper, robot, sweep(AWAY, HERE, 10) + parked(HERE, 4))
    assert after.id == before.id and not after.gone and apart_m(after, mug.pose) < 0.1


def test_an_object_is_gone_only_if_its_place_is_in_plain_view_and_empty():
    (mug,), mapper = shelf("mug"), Mapper()
    robot = Robot([mug], noise=0)
    drive(mapper, robot, parked(HERE, 2))
    seen_s, robot.things = robot.stamp_s, []

    def is_gone(poses):
        return drive(mapper, robot, poses)[0][0].gone

    assert not is_gone(sweep(HERE, AWAY, 5) + parked(AWAY, 5))
    assert not is_gone(sweep(AWAY, (-2, 0, 90), 20) + parked((-2, 0, 0), 5)), "from too far"
    robot.things = [Thing("box", looking(0.8, 0, 0))]
    assert not is_gone(sweep((-2, 0, 90), AWAY, 20) + parked(HERE, 5)), "behind another object"
    robot.things = []
    assert is_gone(parked(HERE, 4))
    assert mapper.object_map().find("mug").last_seen_s == seen_s
    robot.things = [mug]
    assert not is_gone(parked(HERE, 2))


def test_two_copies_stay_two_even_side_by_side():
    things = [Thing("box", looking(1.2, y, 0)) for y in (0, 0.21)] + [
        Thing("box", looking(0, 1.2, 90))
    ]
    objects, _ = drive(
        Mapper(), Robot(things), SWAY + sweep((0, 0.3, 0), AWAY, 15) + parked(AWAY, 5)
    )
    assert len(objects) == 3 and not any(each.gone for each in objects)


def test_two_shelves_with_the_same_things_stay_two():
    things = [Thing(n, looking(1.3, y + dy, 0)) for y in (0, 3) for n, dy in (("a", 0), ("b", 0.4))]
    objects, _ = drive(Mapper(), Robot(things), sweep((0, -0.5, 0), (0, 3.8, 0), 110))
    assert len(objects) == 4 and max(errors_m(objects, things)) < 0.2


def test_a_robot_that_is_carried_off_while_it_maps_finds_itself_and_doubles_nothing():
    things, mapper = shelf("mug", "box", "book"), Mapper()
    robot = Robot(things)
    before, _ = drive(mapper, robot, SWAY + sweep((0, 0.3, 0), (-1, 1, 120), 20))
    robot.carry_to(looking(*HERE))
    after, fixes = drive(mapper, robot, parked(HERE, 2) + sweep(HERE, (0.2, 0.2, 0), 20))
    assert [each.id for each in after] == [each.id for each in before]
    assert max(errors_m(after, things)) < 0.05 and apart_m(fixes[-1].pose, robot.pose) < 0.08


def test_two_cameras_feed_one_map():
    things = [*shelf("mug"), Thing("box", looking(-1.4, 0, 180))]
    robot, mapper, rear = Robot(things), Mapper(), Pose((0, 0, -0.3), (0, 1, 0, 0))
    for pose in SWAY + sweep((0, 0.3, 0), (0, 0, 180), 30) + parked((0, 0, 180), 2):
        mapper.update(*robot.go(pose), "front")
        fix = mapper.update(*robot.look(rear), "rear")
    mapper.refine()
    objects = mapper.object_map().objects
    assert len(objects) == 2 and max(errors_m(objects, things)) < 0.06
    assert fix.ids == (mapper.object_map().find("mug").id,)


@pytest.mark.parametrize("order", [0, 2, 4])
def test_an_object_that_looks_the_same_when_turned_is_one_entry(order):
    things = shelf("can", "box")
    things[0].symmetry = Symmetry((0, 0, 1), order)
    objects, _ = drive(Mapper(), Robot(things), SWAY * 1 + SWAY[::-1])
    assert len(objects) == 2 and max(errors_m(objects, things)) < 0.04


def test_an_object_with_a_position_alone_is_mapped_without_an_orientation():
    robot, mapper = Robot(shelf("car")), Mapper()
    for pose in SWAY:
        found, *rest = robot.go(pose)
        mapper.update([replace(each, orientation=(nan,) * 4, poses=()) for each in found], *rest)
    mapper.refine()
    (mapped,) = mapper.object_map().objects
    assert not mapped.is_oriented and errors_m([mapped], robot.things)[0] < 0.05


def test_a_saved_map_is_continued_in_its_own_frame_and_a_stated_pose_stays_as_it_is():
    things, first = shelf("mug", "box"), Mapper()
    (mug, box), _ = drive(first, Robot(things), SWAY)
    true = next(each.pose for each in things if each.name == box.name)
    stated = MappedObject(box.name, 7, true.position_m, true.orientation)
    things.append(Thing("book", looking(0, 1.3, 90)))
    robot, mapper = (
        Robot(things, seed=1, odometry=looking(5, 5, 45)),
        Mapper(ObjectMap((mug, stated))),
    )
    objects, fixes = drive(
        mapper,
        robot,
        sweep(AWAY, HERE, 5) + SWAY[12:] + sweep((0, 0.3, 0), AWAY, 20) + parked(AWAY, 2),
    )
    assert fixes[0] is None
    assert [each.id for each in objects] == [mug.id, 7, 8] and max(errors_m(objects, things)) < 0.1
    assert (objects[1].position_m, objects[1].orientation) == (true.position_m, true.orientation)


def test_a_recording_that_starts_again_adds_nothing_twice():
    things, mapper = shelf("mug", "box"), Mapper()
    for seed in 0, 1:
        robot = Robot(things, seed=seed, odometry=looking(seed, 0, 0) if seed else None)
        objects, fixes = drive(mapper, robot, SWAY + parked((0, 0.3, 0), 4))
    assert len(objects) == 2 and max(errors_m(objects, things)) < 0.05
    assert apart_m(fixes[-1].pose, robot.pose) < 0.08


def test_odometry_that_is_reset_to_zero_adds_nothing_twice():
    things, mapper = shelf("mug"), Mapper()
    robot = Robot(things)
    drive(mapper, robot, SWAY)
    robot.odometry = looking(-3, 2, 90)
    (mug,), fixes = drive(mapper, robot, SWAY[::-1])
    assert errors_m([mug], things)[0] < 0.05 and apart_m(fixes[-1].pose, robot.pose) < 0.1


def test_an_object_that_is_often_taken_for_another_is_one_entry():
    (carton,), mapper = shelf("milk"), Mapper()
    robot = Robot([carton])
    for frame in range(100):
        carton.name = "juice" if frame % 25 > 14 else "milk"
        mapper.update(*robot.go(looking(*HERE)))
    assert [each.label for each in mapper.object_map().objects] == ["milk #1"]


def test_two_entries_that_a_fit_brings_to_one_place_are_merged():
    robot, mapper = Robot(shelf("mug")), Mapper()
    drive(mapper, robot, SWAY)
    (mug,) = mapper._landmarks
    mug.pose = looking(3, 3, 0).matrix  # As an estimate that has gone astray between two fits.
    mapper._landmarks.reset([mug])
    mapper._adjuster._due_s = np.inf
    objects, _ = drive(mapper, robot, SWAY[::-1])
    assert [each.id for each in objects] == [1]


def test_on_level_ground_the_map_does_not_tilt():
    things = ring(8, 3.0, seed=3)
    robot, path = Robot(things, drift=0), list(lap(1.5))
    tilts = []
    for level_ground in False, True:
        mapper = Mapper(settings=MapSettings(level_ground=level_ground))
        _, fixes = drive(mapper, replace(robot), path)
        tilts.append(max(np.arccos(fix.map_from_odom.rotation[2, 2].clip(max=1)) for fix in fixes))
    assert tilts[1] < min(tilts[0] / 3, np.radians(0.3))


def test_a_fit_that_ends_many_frames_later_gives_the_same_map():
    class Slow:
        jobs = ()

        def submit(self, job):
            self.jobs += ((job, Future()),)
            return self.jobs[-1][1]

        def finish(self):
            for job, future in self.jobs:
                future.set_result(job())
            self.jobs = ()

    things, slow = ring(8, 3.0, seed=5), Slow()
    path = list(lap(1.5, 1.2))
    expected, _ = drive(Mapper(), Robot(things), path)
    robot, mapper = Robot(things), Mapper(executor=slow)
    for frame, pose in enumerate(path):
        mapper.update(*robot.go(pose))
        if frame % 40 == 39 or pose is path[-1]:
            slow.finish()
    mapper.refine()
    objects = mapper.object_map().objects
    assert max(apart_m(*pair) for pair in zip(objects, expected, strict=True)) < 0.02


def test_what_is_kept_does_not_grow_with_the_drive():
    robot, mapper, sizes = Robot(shelf("mug", "box"), rate_hz=3), Mapper(), []
    for _ in range(2):
        drive(mapper, robot, (SWAY[::2] + SWAY[::-2]) * 4)
        sizes.append(sum(len(each.observations) for each in mapper._landmarks))
    assert sizes[0] == sizes[1]


def test_an_object_far_down_a_road_is_as_uncertain_as_the_odometry_that_led_there():
    """The fit's weak priors must not add up, or they would hold a large map where it is."""
    things = [Thing("near", looking(1.4, 0, 0)), Thing("far", looking(1.4, 600, 0))]
    mapper, robot = Mapper(), Robot(things, drift=0.0, rate_hz=2)
    path = [*SWAY, *sweep((0, 0.3, 0), (0, 599.7, 0), 300)]
    by_odometry_m = [mapper.update(*robot.go(pose)) for pose in path][-1].position_sd_m
    (_, far), _ = drive(mapper, robot, sweep((0, 599.7, 0), (0, 600.3, 0), 25))
    # The second look tells a little more of the odometry's biases.
    assert 0.5 * by_odometry_m < hypot(*far.position_sd_m) < by_odometry_m
