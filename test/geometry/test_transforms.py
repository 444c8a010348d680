"""The transform buffer, against SciPy's interpolation and plain matrix products."""

import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from familiar_depth_ros import Pose
from familiar_depth_ros.errors import LateTransformError, TransformError
from familiar_depth_ros.geometry.transforms import OPTICAL_IN_BODY, TransformBuffer


def random_pose(random):
    return Pose(random.normal(size=3), random.normal(size=4))


def driving(stamps_s, **options):
    """A base that moves along x at 1 m/s."""
    buffer = TransformBuffer(**options)
    for stamp_s in stamps_s:
        buffer.add("odom", "base", Pose((stamp_s, 0, 0)), stamp_s)
    return buffer


def test_a_lookup_crosses_the_tree_and_interpolates_in_any_order_of_arrival():
    random, buffer = np.random.default_rng(0), TransformBuffer()
    stamps_s = np.linspace(100, 100.9, 10)
    poses = [random_pose(random) for _ in stamps_s]
    mount, dock = random_pose(random), random_pose(random)
    for index in random.permutation(10):
        buffer.add("/odom", "base", poses[index], stamps_s[index])
    buffer.add("base", "/camera", mount)
    buffer.add("odom", "dock", dock)
    slerp = Slerp(stamps_s, Rotation.from_quat([pose.orientation for pose in poses]))
    for stamp_s in (*random.uniform(100, 100.9, 20), *stamps_s):
        base = np.eye(4)
        base[:3, :3] = slerp(stamp_s).as_matrix()
        base[:3, 3] = [
            np.interp(stamp_s, stamps_s, axis) for axis in np.array([p.position_m for p in poses]).T
        ]
        expected = np.linalg.inv(dock.matrix) @ base @ mount.matrix
        assert buffer.lookup("dock", "/camera", stamp_s).matrix == pytest.approx(expected, abs=1e-9)


def test_a_late_transform_above_both_frames_does_not_matter():
    buffer = driving([0.0])
    buffer.add("base", "camera", Pose((0, 0, 1)))
    assert buffer.lookup("base", "camera", 50.0).position_m == (0, 0, 1)


def test_only_a_transform_that_may_still_come_is_late():
    buffer = driving([1.0, 1.1, 4.0])
    with pytest.raises(LateTransformError, match=r"odom → base ends 0\.250 s before"):
        buffer.lookup("odom", "base", 4.25)
    for stamp_s, cause in (0.5, r"begins 0\.500 s after"), (2.0, r"a gap of 2\.900 s"):
        with pytest.raises(TransformError, match=cause) as raised:
            buffer.lookup("odom", "base", stamp_s)
        assert not isinstance(raised.value, LateTransformError)


def test_a_rounded_stamp_finds_the_pose_at_an_end_or_beside_a_gap():
    buffer = driving([1.0, 1.1, 4.0])
    found = [buffer.lookup("odom", "base", s).position_m[0] for s in (0.9999, 1.1001, 4.0001)]
    assert found == [1.0, 1.1, 4.0]


def test_a_frame_that_rests_may_be_published_seldom():
    buffer = TransformBuffer()
    for stamp_s in 0.0, 5.0:
        buffer.add("map", "odom", Pose((1, 2, 3)), stamp_s)
    assert buffer.lookup("map", "odom", 2.0).position_m == (1, 2, 3)


def test_missing_frames_and_loops_are_named():
    with pytest.raises(TransformError, match="no transforms"):
        TransformBuffer().lookup("odom", "base", 0.0)
    buffer = driving([0.0])
    buffer.add("mount", "camera", Pose())
    for target, source, cause in [
        ("odom", "eye", "no frame eye"),
        ("map", "base", "no frame map; above base it ends at odom"),
        ("odom", "camera", "their trees end at mount and at odom"),
    ]:
        with pytest.raises(TransformError, match=cause):
            buffer.lookup(target, source, 0.0)
    buffer.add("base", "odom", Pose())
    with pytest.raises(TransformError, match="loop: base → odom → base"):
        buffer.lookup("odom", "base", 0.0)


def test_a_restart_does_not_mix_two_runs():
    buffer = driving(np.arange(0, 5, 0.1))
    buffer.add("base", "camera", Pose())
    for stamp_s in 0.05, 0.25:
        buffer.add("odom", "base", Pose((0, 7, 0)), stamp_s)
    assert buffer.restarts == 1
    assert buffer.lookup("odom", "camera", 0.1).position_m == (0, 7, 0)
    with pytest.raises(LateTransformError):
        buffer.lookup("odom", "camera", 3.0)


def test_memory_is_bounded_over_time_and_over_ever_new_frames():
    buffer, sizes = TransformBuffer(history_s=2.0), []
    for step in range(4000):
        buffer.add("odom", "base", Pose(), step / 10)
        buffer.add("odom", "stuck", Pose(), 0.0)
        buffer.add("base", f"mug_{step:04}", Pose(), step / 10)
        if step in (1999, 3999):
            sizes.append(len(pickle.dumps(buffer._moving)))
    assert sizes[1] <= 1.01 * sizes[0]
    assert buffer.lookup("odom", "base", 398.5) == Pose()


def test_a_body_frame_is_not_taken_for_an_optical_one():
    buffer = driving([0.0])
    pitched = Pose((0, 0, 0.3), Rotation.from_euler("y", 0.5).as_quat())
    buffer.add("base", "camera_link", pitched)
    with pytest.raises(TransformError, match=r"camera_link is not an optical frame.*points up"):
        buffer.camera_pose("odom", "camera_link", 0.0)
    buffer.add("camera_link", "eye", OPTICAL_IN_BODY)
    with pytest.raises(TransformError, match="give them the frame_id eye"):
        buffer.camera_pose("odom", "camera_link", 0.0)
    ahead = buffer.camera_pose("odom", "eye", 0.0).rotation[:, 2]
    assert ahead == pytest.approx([np.cos(0.5), 0, -np.sin(0.5)])


def test_a_camera_may_look_at_the_ceiling_if_its_frame_says_that_it_is_optical():
    buffer = driving([0.0])
    buffer.add("base", "up_optical_frame", Pose())
    assert buffer.camera_pose("odom", "up_optical_frame", 0.0) == Pose()
