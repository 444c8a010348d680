"""The map's update time, memory and error as it grows, on simulated detections and odometry.

A robot drives at 0.5 m/s round a hall with an object every 0.9 m, of 50 kinds, and its camera gives
10 frames a second. Two laps of 1,000 objects take an hour. Times are CPU time of the mapper alone.
"""

import argparse
import pickle
import sys
import time
from math import tau
from pathlib import Path

from harness import print_header, print_row

# isort: split
import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from familiar_depth_ros import Localizer, Mapper

sys.path.append(str(Path(__file__).parents[1] / "test"))
from simulated_drives import REACH_M, Robot, lap, ring

SPACING_M, ASIDE_M, KINDS = 0.9, 1.4, 50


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
        true, mapped = true - true.mean(0), mapped - mapped.mean(0)
        aligned = Rotation.align_vectors(true, mapped)[0].apply(mapped)
        error_cm = 100 * np.median(np.linalg.norm(aligned - true, axis=1))
    localising_ms = timed_drive(
        Localizer(object_map), things, radius_m, min(20 / radius_m / tau, 1)
    )
    print_row(
        *(count, len(times_ms) / 600, len(mapped), error_cm, np.median(times_ms), times_ms.mean()),
        *(fit_s, megabytes, np.median(localising_ms)),
        decimals=2,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[30, 100, 300, 1000])
    parser.add_argument("--laps", type=float, default=2.0)
    arguments = parser.parse_args()
    print_header(
        *("objects", "minutes", "entries", "median error, cm", "median update, ms"),
        *("mean with fits, ms", "last fit, s", "kept, MB", "localising, ms"),
    )
    for count in arguments.objects:
        measure(count, arguments.laps)


if __name__ == "__main__":
    main()
