"""Camera poses from TUM files and from bags' TF, and the columns that they add to tables."""

import csv
import pickle

import cv2
import numpy as np
import pytest
from made_bags import PERIOD_NS, START_NS, recording

from familiar_depth_ros import Pose
from familiar_depth_ros.batch.inputs import InputOptions, open_recording
from familiar_depth_ros.batch.tree import Recording
from familiar_depth_ros.cli.main import main
from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.geometry.transforms import OPTICAL_IN_BODY
from familiar_depth_ros.media.trajectories import read_trajectory, write_trajectory

IMAGE = np.zeros((48, 64, 3), np.uint8)
PLAIN = "0.0 1.5 -2.0 0.25 0.0 0.6 0.0 0.8\n0.5 2.5 -2.0 0.25 0.0 0.0 0.0 1.0\n"
POSES = [(0.0, Pose((1.5, -2, 0.25), (0, 0.6, 0, 0.8))), (0.5, Pose((2.5, -2, 0.25)))]


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode(),
        f"# für evo\n\n{PLAIN}".replace("\n", " \r\n").encode("cp1252"),
        PLAIN.replace(" ", "\t").encode(),
        f"timestamp,tx,ty,tz,qx,qy,qz,qw\n{PLAIN},,,,,,,".replace(" ", ",").encode("utf-8-sig"),
        PLAIN.replace(" ", ", ").encode(),
        PLAIN.replace(" ", ";").replace(".", ",").encode(),
        PLAIN.replace(".", ",").replace("-", "−").encode(),
        "\n".join(reversed((2 * PLAIN).splitlines())).encode(),
    ],
)
def test_a_trajectory_is_read_however_it_was_saved(tmp_path, data):
    (tmp_path / "path.txt").write_bytes(data)
    assert read_trajectory(tmp_path / "path.txt") == POSES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing\n", "holds no pose"),
        ("1 0 0 0 0 1 0 0 0 0 1 0", "line 1: has 12 values"),
        (PLAIN + "1.0 2.5 -2", "line 3: has 3 values"),
        ("t x y z qw qx qy qz\n" + PLAIN, "in that order"),
        ("0\0 \0", "UTF-8"),
        ("0 nan 0 0 0 0 0 1", "NaN"),
        ("0 0 0 0 0 0 0 0", "no rotation"),
        ("1403636579763555584 0 0 0 0 0 0 1", "not in seconds"),
        (PLAIN.replace("0.5 2.5", "0.0 2.5"), "line 2: a second pose"),
    ],
)
def test_a_bad_trajectory_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "path.txt").write_text(text)
    with pytest.raises(MediaError, match=cause):
        read_trajectory(tmp_path / "path.txt")


def test_a_written_trajectory_is_plain_numbers_and_replaces_only_its_like(tmp_path):
    for _ in range(2):
        write_trajectory(tmp_path / "path.txt", POSES)
    assert read_trajectory(tmp_path / "path.txt") == POSES
    assert np.loadtxt(tmp_path / "path.txt").shape == (2, 8)
    (tmp_path / "truth.txt").write_text(PLAIN)
    with pytest.raises(MediaError, match="not an earlier output"):
        write_trajectory(tmp_path / "truth.txt", POSES)


def test_a_table_gains_the_place_in_the_world_where_the_odometry_reaches(tmp_path, capfd):
    (tmp_path / "frames").mkdir()
    for index in range(4):
        cv2.imwrite(str(tmp_path / f"frames/{index}.png"), IMAGE)
    boxes = "".join(f"{index}.png,car,1,22,14,42,34\n" for index in range(4))
    (tmp_path / "boxes.csv").write_text(f"image,object,score,x0,y0,x1,y1\n{boxes}")
    (tmp_path / "path.txt").write_text("0 0 0 5 0 0 0 1\n0.2 2 0 5 0 0 0 1\n")
    command = ["range", tmp_path / "frames", "--proposals", tmp_path / "boxes.csv"]
    command += ["--focal-px", 100, "--odometry", tmp_path / "path.txt", "-o", tmp_path / "out.csv"]
    assert main([*map(str, command)]) != 0
    assert "without --fps" in capfd.readouterr().err
    assert main([*map(str, command), "--fps", "10"]) == 0
    assert "3.png have no camera pose" in capfd.readouterr().err
    *rows, last = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [float(r["world_x_m"]) - float(r["x_m"]) for r in rows] == pytest.approx([0, 1, 2])
    assert float(rows[0]["world_z_m"]) == pytest.approx(float(rows[0]["depth_m"]) + 5, abs=1e-4)
    assert last["depth_m"]
    assert not last["world_x_m"]


def drive(path, namespace="", frames=60):
    """The base is at x = the frame's number. TF comes half as often as images, and late."""
    with recording(path) as bag:
        for index in range(frames + 6):
            if index < frames:
                bag.image(f"{namespace}/camera/image_raw", index, IMAGE)
            if index % 2 and index >= 3:
                stamp_ns, pose = START_NS + (index - 3) * PERIOD_NS, Pose((index - 3, 0, 0))
                bag.transform(f"{namespace}/tf", index, "odom", "base", pose, stamp_ns)
                bag.transform("/other/tf", index, "odom", "base", Pose(), stamp_ns)
            if index == 50:
                bag.transform(f"{namespace}/tf_static", index, "base", "optical", OPTICAL_IN_BODY)
    return path


def camera_poses(path, **options):
    source = open_recording(Recording(path, "bag", "bag"), InputOptions(**options))
    return [frame.camera_pose for frame in pickle.loads(pickle.dumps(source))]


@pytest.mark.parametrize(("name", "namespace"), [("bag", ""), ("bag", "/robot"), ("old.bag", "")])
def test_a_bags_tf_places_each_frame(tmp_path, name, namespace):
    poses = camera_poses(drive(tmp_path / name, namespace), fixed_frame="odom")
    assert [pose.position_m[0] for pose in poses] == pytest.approx(range(60), abs=1e-4)
    assert poses[0].rotation == pytest.approx(OPTICAL_IN_BODY.rotation)


def test_a_late_start_keeps_the_static_transforms_from_before_it(tmp_path):
    poses = camera_poses(drive(tmp_path / "bag", frames=220), fixed_frame="odom", start_s=8.0)
    assert [pose.position_m[0] for pose in poses] == pytest.approx(range(200, 220), abs=1e-4)


def test_a_missing_frame_is_said_once_and_the_images_are_still_read(tmp_path, caplog):
    assert camera_poses(drive(tmp_path / "bag"), fixed_frame="map") == [None] * 60
    (message,) = caplog.messages
    assert "TF has no frame map; above optical it ends at odom" in message


def test_a_simulation_that_is_reset_never_lends_one_run_the_poses_of_the_other(tmp_path, caplog):
    with recording(tmp_path / "bag") as bag:
        for index in range(200):
            run, step = divmod(index, 100)
            stamp_ns = (step + 1) * PERIOD_NS
            bag.image("/image", index, IMAGE, stamp_ns=stamp_ns)
            pose = Pose((step, run, 0), OPTICAL_IN_BODY.orientation)
            bag.transform("/tf", index, "odom", "optical", pose, stamp_ns)
    poses = camera_poses(tmp_path / "bag", fixed_frame="odom")
    assert all(pose.position_m[1] == index // 100 for index, pose in enumerate(poses) if pose)
    assert all(poses[:70] + poses[100:])
    assert "jump back" in caplog.text


def test_an_input_without_tf_is_refused(tmp_path):
    with recording(tmp_path / "bag") as bag:
        bag.image("/image", 0, IMAGE)
    cv2.imwrite(str(tmp_path / "photo.png"), IMAGE)
    for name, cause in ("bag", "which the bag lacks"), ("photo.png", "only a bag has TF"):
        with pytest.raises(MediaError, match=cause):
            camera_poses(tmp_path / name, fixed_frame="odom")
