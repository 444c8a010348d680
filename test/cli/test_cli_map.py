"""`map` and `localize` on rendered frames of a camera that looks away and comes back."""

import numpy as np
import pytest

from familiar_depth_ros import Pose, read_map
from familiar_depth_ros.demo.scene import TABLE_Y_M, demo_camera_pose, demo_items, demo_shot
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.media.trajectories import read_trajectory, write_trajectory

FRAMES = range(66, 135, 6)
FPS = 2


@pytest.fixture(scope="module")
def tour(tmp_path_factory, demo_set):
    """The options that read it. Its second odometry begins somewhere else."""
    folder = tmp_path_factory.mktemp("tour")
    for index in FRAMES:
        write_image(folder / "frames" / f"{index:03d}.jpg", demo_shot(index).image)
    for name, start in ("odometry", Pose()), ("later", Pose((3, 1, 0), (0, 0, 1, 1))):
        path = ((k / FPS, start @ demo_camera_pose(index)) for k, index in enumerate(FRAMES))
        write_trajectory(folder / f"{name}.txt", path)
    return folder, [
        folder / "frames",
        "--camera",
        demo_set / "camera.yaml",
        "--fps",
        FPS,
        "--track",
    ]


def test_a_map_is_made_drawn_and_found_again(command, tour, demo_model_path, tmp_path):
    folder, options = tour
    odometry = "--odometry", folder / "odometry.txt"
    made = command("map", demo_model_path, *options, *odometry, "-o", "m.yaml", "--plot", "m.svg")
    assert made.status == 0 and "4 objects from 12 frames" in made.err and "warning" not in made.err
    object_map = read_map(tmp_path / "m.yaml")
    for item in demo_items():
        mapped, (right, down, ahead) = object_map.find(item.prop.name), item.pose.position_m
        assert mapped.position_m == pytest.approx((ahead, -right, TABLE_Y_M - down), abs=0.02)
        assert mapped.label in made.out and mapped.label in (tmp_path / "m.svg").read_text()

    counts = []
    for more in [], ["--odometry", folder / "later.txt"]:
        assert not command(
            "localize", demo_model_path, "m.yaml", *options, *more, "-o", "p.txt"
        ).status
        path = read_trajectory(tmp_path / "p.txt")
        true = [demo_camera_pose(FRAMES[round(stamp_s * FPS)]).position_m for stamp_s, _ in path]
        errors_m = np.linalg.norm(np.subtract([pose.position_m for _, pose in path], true), axis=1)
        assert np.median(errors_m) < 0.015 and errors_m.max() < 0.1  # Some show one object only.
        counts.append(len(path))
    assert 6 <= counts[0] < counts[1] == len(FRAMES)


def test_what_cannot_work_is_refused_and_loses_nothing(refusal, tour, demo_model_path, tmp_path):
    folder, options = tour
    make = "map", demo_model_path, *options, "--odometry", folder / "odometry.txt"
    (tmp_path / "m.yaml").write_text(text := "objects: [{name: catfood, position_m: [0, 0, 1]}]")
    (tmp_path / "notes.yaml").write_text("milk: 2")
    assert "--odometry" in refusal("map", demo_model_path, *options, "-o", "m.yaml")
    assert "not replaced" in refusal(*make, "-o", "notes.yaml")
    assert "a plot is written as" in refusal(*make, "-o", "m.yaml", "--plot", "m.doc")
    line = refusal("localize", demo_model_path, "m.yaml", *options, "-o", "p.txt")
    assert "did you mean cat_food" in line
    assert (tmp_path / "m.yaml").read_text() == text
