"""The map's update time, memory and error as it grows, on simulated detections and odometry.

A robot drives at 0.5 m/s round a hall with an object every 0.9 m, of 50 kinds, and its camera gives
10 frames a second. Two laps of 1,000 objects take an hour. Times are CPU time of the mapper alone.

With `--video`, a recorded set is mapped instead, and the camera of a later one is found in it.
"""

import argparse
import csv
import pickle
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from math import tau
from pathlib import Path

from harness import LabelledSet, print_header, print_row

# isort: split
import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from familiar_depth_ros import (
    Detector,
    DetectorSettings,
    Localizer,
    Mapper,
    Model,
    ObjectMap,
    Pose,
    train,
)
from familiar_depth_ros.geometry.rotations import turn_between
from familiar_depth_ros.mapping.localizer import Fix
from familiar_depth_ros.media.images import list_images, read_image
from familiar_depth_ros.media.trajectories import read_trajectory

sys.path.append(str(Path(__file__).parents[1] / "test"))
from simulated_drives import REACH_M, Robot, lap, ring

SPACING_M, ASIDE_M, KINDS = 0.9, 1.4, 50
PLACED_WITHIN_M, PLACED_WITHIN_DEG, OVERSIZE = 0.1, 5.0, 1.25
PATH_FILES = "trajectory.txt", "odometry.txt"

Trajectory = list[tuple[float, Pose]]


def aligned_error_cm(mapped: np.ndarray, true: np.ndarray) -> float:
    """The median, after the rigid motion that fits best."""
    true, mapped = true - true.mean(0), mapped - mapped.mean(0)
    aligned = Rotation.align_vectors(true, mapped)[0].apply(mapped)
    return 100 * np.median(np.linalg.norm(aligned - true, axis=1))


def timed_drive(localizer: Localizer, things: list, radius_m: float, laps: float) -> np.ndarray:
    """The milliseconds of each update."""
    robot, tree = Robot([]), cKDTree([each.pose.position_m for each in things])
    times_ms = []
    for pose in lap(radius_m, laps):
        robot.things = [things[k] for k in tree.query_ball_point(pose.position_m, REACH_M)]
        frame, began_s = robot.go(pose), time.process_time()
        localizer.update(*frame)
        times_ms.append(1000 * (time.process_time() - began_s))
    return np.array(times_ms)


def measure(count: int, laps: float) -> None:
    radius_m = max(count * SPACING_M / tau - ASIDE_M, 1.0)
    things, mapper = ring(count, radius_m + ASIDE_M, KINDS), Mapper()
    times_ms = timed_drive(mapper, things, radius_m, laps)
    began_s = time.process_time()
    mapper.refine()
    fit_s, object_map = time.process_time() - began_s, mapper.object_map()
    megabytes = len(pickle.dumps(list(mapper._landmarks))) / 1e6

    # Ids count the objects in the order in which the robot came past them.
    mapped = np.array([each.position_m for each in object_map.objects])
    true = np.array([each.pose.position_m for each in things])
    error_cm = np.nan
    if len(mapped) == count:
        true = np.roll(true, -np.linalg.norm(true - mapped[0], axis=1).argmin(), axis=0)
        error_cm = aligned_error_cm(mapped, true)
    localising_ms = timed_drive(
        Localizer(object_map), things, radius_m, min(20 / radius_m / tau, 1)
    )
    print_row(
        *(count, len(times_ms) / 600, len(mapped), error_cm, np.median(times_ms), times_ms.mean()),
        *(fit_s, megabytes, np.median(localising_ms)),
        decimals=2,
    )


def replay(
    localizer: Localizer, model: Model, video: LabelledSet, path: Trajectory, track: bool
) -> Iterator[Fix | None]:
    """As `map` and `localize` do."""
    detector, camera = Detector(model, DetectorSettings(track=track)), video.camera
    for file, (stamp_s, pose) in zip(list_images(video.frames), path, strict=True):
        frame = camera, stamp_s, pose
        yield localizer.update(detector.detect(read_image(file), *frame), *frame)


def map_of(model: Model, video: LabelledSet, path: Trajectory, track: bool = False) -> ObjectMap:
    mapper = Mapper()
    list(replay(mapper, model, video, path, track))
    mapper.refine()
    return mapper.object_map()


def true_positions_m(video: LabelledSet, path: Trajectory) -> dict[str, np.ndarray]:
    """Of each object, as the median over the frames that label it."""
    cameras = {
        file.name: pose for file, (_, pose) in zip(list_images(video.frames), path, strict=True)
    }
    seen_m = defaultdict(list)
    with (video.folder / "truth.csv").open(encoding="utf-8") as file:
        for row in (each for each in csv.DictReader(file) if each["ignore"] == "0"):
            point_m = [float(row[column]) for column in ("x_m", "y_m", "depth_m")]
            seen_m[row["object"]].append(cameras[row["image"]].apply(point_m))
    return {name: np.median(points_m, axis=0) for name, points_m in seen_m.items()}


def map_video(model: Model, video: LabelledSet) -> ObjectMap:
    """Judge the map from the drifting path, and the scales; return the map from the true path."""
    true, drifting = (read_trajectory(video.folder / name) for name in PATH_FILES)
    positions_m = true_positions_m(video, true)
    # In a world that is smaller, all objects were taught too large.
    shrunk = [(s, Pose(np.divide(k.position_m, OVERSIZE), k.orientation)) for s, k in true]
    print_header("mapped", "objects", "entries", "median error, cm", "error of a wrong size, %")
    for track in False, True:
        objects = map_of(model, video, drifting, track).objects
        pairs_m = np.array([(each.position_m, positions_m[each.name]) for each in objects])
        scales = np.array([each.scale for each in map_of(model, video, shrunk, track).objects])
        print_row(
            *("--track" if track else "--no-track", len(positions_m), len(objects)),
            aligned_error_cm(*pairs_m.swapaxes(0, 1)),
            100 * np.median(abs(scales * OVERSIZE - 1)),
        )
    return map_of(model, video, true)


def localise_video(model: Model, video: LabelledSet, object_map: ObjectMap) -> None:
    true, drifting = (read_trajectory(video.folder / name) for name in PATH_FILES)
    print_header("localised", "placed, %", "median error, cm", "median sd, cm", "median angle, °")
    stamps_only = [(stamp_s, None) for stamp_s, _ in true]
    for way, path in ("with odometry", drifting), ("frame by frame", stamps_only):
        fixes = replay(Localizer(object_map), model, video, path, track=path is drifting)
        rows = [
            (
                np.linalg.norm(np.subtract(fix.pose.position_m, pose.position_m)),
                fix.position_sd_m,
                np.degrees(np.linalg.norm(turn_between(fix.pose.rotation, pose.rotation))),
            )
            for fix, (_, pose) in zip(fixes, true, strict=True)
            if fix
        ]
        placed = sum(m <= PLACED_WITHIN_M and deg <= PLACED_WITHIN_DEG for m, _, deg in rows)
        print_row(way, 100 * placed / len(true), *np.median(rows, axis=0) * (100, 100, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[30, 100, 300, 1000])
    parser.add_argument("--laps", type=float, default=2.0)
    parser.add_argument("--video", type=Path, nargs=2, metavar=("SET", "LATER_SET"))
    arguments = parser.parse_args()
    if arguments.video:
        first, later = map(LabelledSet, arguments.video)
        model = train(first.templates)
        localise_video(model, later, map_video(model, first))
        return
    print_header(
        *("objects", "minutes", "entries", "median error, cm", "median update, ms"),
        *("mean with fits, ms", "last fit, s", "kept, MB", "localising, ms"),
    )
    for count in arguments.objects:
        measure(count, arguments.laps)


if __name__ == "__main__":
    main()
