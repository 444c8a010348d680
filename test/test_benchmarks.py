"""Every script in benchmarks/ runs on a tiny input. What it measures there means nothing."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pytest
import rendered_solids as solids
import yaml

from familiar_depth_ros import Detection
from familiar_depth_ros.demo.files import write_set
from familiar_depth_ros.demo.scene import demo_camera_pose, demo_shots
from familiar_depth_ros.evaluation import evaluate
from familiar_depth_ros.geometry.rotations import to_quaternion
from familiar_depth_ros.media.animations import video
from familiar_depth_ros.media.tables import TableWriter, read_detections, read_truth
from familiar_depth_ros.media.trajectories import write_trajectory
from familiar_depth_ros.templates.teach import add_lesson

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
KEPT_OBJECTS = "space_book", "cat_food"
TAG_36H11 = "001000", "011010", "000101", "000110", "101110", "101011"
RUN_ELSEWHERE = {"node_soak.py": "nodes/test_endurance.py"}


class Case(NamedTuple):
    """A command, a text from the end of what it prints, and the extras that it needs.

    In the command, `{set}` is a small labelled set and `{out}` an empty folder.
    """

    command: str
    prints: str
    needs: tuple[str, ...] = ()


CASES = [
    Case("sets.py {set}", "| set | package |"),
    Case("sets.py {set} --proposals", "| rescored |"),
    Case("sets.py {set} --range", "| set | range |"),
    Case("sets.py {set} --training", "| set | "),
    Case("sets.py {set} --false-alarms {set}/templates/background", "| set | 2 | 0 |"),
    Case("baseline.py {set}/templates {set}/frames -o /dev/stdout", "0000.jpg,space_book"),
    Case("components.py {set} --features 1000", "| 1,000 | ", ("faiss", "sklearn")),
    Case("compose_patches.py {set}/photos {out}/patches --frames 2", ""),
    Case("compose_set.py {set}/photos {out}/composed --objects 2 --frames 2", ""),
    Case("fit_evidence.py {set} {set}", "Left out"),
    Case("mapping.py --objects 10 20 --laps 1.2", "| 20 | "),
    Case("mapping.py --video {set}/tour {set}/tour", "| frame by frame | 100.0 |"),
    Case("markers.py {set}", "| package |", ("pupil_apriltags",)),
    Case("node_speed.py {set} --seconds 1 --rate-hz 5", "95th percentile, % of that"),
    Case("node_teaching.py --runs 1", "| 1 |"),
    Case("ranging.py --runs 1", "| tracked in images |"),
    Case(
        "recordings.py --clip-frames 3 --recordings 2 --sightings 20",
        "| 20 |",
        ("distributed", "chromium"),
    ),
    Case("rescoring_features.py {set}", "all others"),
    Case(
        "scaling.py --frames 2 --runs 1 --objects 4 5 --large-px 320 240 --arrivals 1",
        "| newcomers |",
    ),
    Case("stages.py {set}", "| + tracking |"),
    Case(
        "turning.py --solids carton --turned camera --shapes given --turn-deg 60 --stills 2 "
        "--views 5",
        "with 5 views",
    ),
    Case("turning.py --video {set}/turn", "| mesh | 1.000 |"),
    Case("ways_in.py --sizes 320x240 --frames 3 --only MCAP", "detect MCAP bag", ("rosbags",)),
]


@pytest.fixture(scope="module")
def small_set(tmp_path_factory):
    """Two of the demo's objects in six frames, with proposals, and with tags in their place."""
    folder = write_set(tmp_path_factory.mktemp("benchmarks") / "set", count=6)
    for each in (folder / "templates").iterdir():
        if each.is_dir() and each.name not in (*KEPT_OBJECTS, "background"):
            shutil.rmtree(each)
    (folder / "photos").mkdir()
    for number in range(50):
        (folder / f"photos/{number}.jpg").symlink_to(folder / f"frames/000{number % 6}.jpg")
    shutil.copytree(folder / "frames", folder / "tags")
    with (folder / "proposals.csv").open("w", newline="") as file:
        table = TableWriter(file)
        for frame, boxes in read_truth(folder / "truth.csv").items():
            table.write(
                frame, [Detection(b.name, 0.7, b.box) for b in boxes if b.name in KEPT_OBJECTS]
            )
            draw_tag(folder / "tags" / frame, *map(round, boxes[0].box.centre))
    write_tour(folder / "tour")
    write_turn(folder / "turn")
    for each in "tour", "turn":
        shutil.copy(folder / "camera.yaml", folder / each)
    return folder


def write_tour(folder):
    """The same frames, played slowly enough for their objects to enter a map."""
    for name in "trajectory.txt", "odometry.txt":
        write_trajectory(folder / name, [(k / 2, demo_camera_pose(k)) for k in range(6)])
    (folder / "set.yaml").write_text("{frames: ../frames, templates: ../templates}")
    rows = [
        "{:04d}.jpg,{},0,{},{},{}\n".format(number, true.name, *true.position_m)
        for number, shot in enumerate(demo_shots(6))
        for true in shot.truth
    ]
    (folder / "truth.csv").write_text("".join(["image,object,ignore,x_m,y_m,depth_m\n", *rows]))


def write_turn(folder):
    """A sixth of a turn round the carton. Posed views take the place of its mesh."""
    shots = [solids.shoot(solids.carton(), around_deg, 20, 0.45) for around_deg in range(0, 60, 3)]
    add_lesson(folder / "meshes", "it", list(map(solids.posed_view, shots[::6])))
    cv2.imwrite(str(folder / "lesson.png"), shots[0].image)
    corners_px = solids.front_corners_px(shots[0].pose).ravel().tolist()
    about = {"object": "it", "corners_px": corners_px, "size_m": solids.CARTON_M.tolist()}
    (folder / "set.yaml").write_text(yaml.safe_dump(about))
    with video(folder / "video.mp4", 10) as add, (folder / "truth.csv").open("w") as truth:
        print("image,object,x0,y0,x1,y1,depth_m,qx,qy,qz,qw", file=truth)
        for number, shot in enumerate(shots):
            add(shot.image)
            x, y, width, height = cv2.boundingRect(shot.mask.view(np.uint8))
            pose = shot.pose[2, 3], *to_quaternion(shot.pose[:3, :3])
            print(number, "it", x, y, x + width, y + height, *pose, sep=",", file=truth)


def draw_tag(path, x, y):
    """A tag of 6 px a cell, with its black border and its white margin."""
    cells = np.pad(np.pad([list(map(int, row)) for row in TAG_36H11], 1), 1, constant_values=1)
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    image[y - 30 : y + 30, x - 30 : x + 30] = np.kron(cells, np.full((6, 6), 255))
    cv2.imwrite(str(path), image)


def run(command, **folders):
    script, *arguments = (word.format(**folders) for word in shlex.split(command))
    done = subprocess.run(
        [sys.executable, BENCHMARKS / script, *arguments],
        capture_output=True,
        text=True,
        check=False,
        env={**os.environ, "ROS_LOG_DIR": str(folders["out"] / "ros_log")},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_script_has_a_case():
    scripts = {
        path.name for path in BENCHMARKS.glob("*.py") if "__main__" in path.read_text("utf-8")
    }
    assert scripts == {case.command.split()[0] for case in CASES} | RUN_ELSEWHERE.keys()
    for script, test in RUN_ELSEWHERE.items():
        assert script in (Path(__file__).parent / test).read_text("utf-8")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.command[:32])
def test_a_script_runs_to_its_end(case, small_set, tmp_path):
    missing = [name for name in case.needs if not (find_spec(name) or shutil.which(name))]
    if missing and not os.environ.get("REQUIRE_EXTRAS"):
        pytest.skip(f"needs {', '.join(missing)}")
    assert case.prints in run(case.command, set=small_set, out=tmp_path)


def test_the_stock_recipe_gives_the_pose_of_a_face(small_set, tmp_path):
    files = "{set}/templates {set}/frames --camera {set}/camera.yaml -o {out}/stock.csv"
    run(f"baseline.py --pose {files}", set=small_set, out=tmp_path)
    truth = {
        frame: [box for box in boxes if box.name == "space_book"]
        for frame, boxes in read_truth(small_set / "truth.csv").items()
    }
    assert evaluate(truth, read_detections(tmp_path / "stock.csv")).figures["posed"] > 0.5
