"""A simulated robot docks on `target_pose` as Nav2's docking server does, with config/docking.yaml.

Its odometry drifts, so only the camera can bring it in. It waits for each frame's answer, so the
machine's load changes nothing. Poses on the floor are x ahead, y left and a heading.
"""

from cmath import phase, rect
from math import atan, degrees, radians, sin
from pathlib import Path

import pytest
import yaml
from geometry_msgs.msg import PoseStamped
from rig import CameraDriver, header_at, with_stamp
from scipy.spatial.transform import Rotation

from familiar_depth_ros.demo.rendering import Placement
from familiar_depth_ros.demo.scene import demo_camera, on_table, render

CONFIG = yaml.safe_load((Path(__file__).parents[2] / "config" / "docking.yaml").read_bytes())
SERVER = CONFIG["docking_server"]["ros__parameters"]
DOCK, GAINS = SERVER["familiar_dock"], SERVER["controller"]
ITEMS = [on_table("space_book", 0, 1.55), on_table("cat_food", -0.4, 1.5)]
FACE = complex(1.55, 0)
STAND_OFF_M = 0.4
FASTEST_TURN_RADPS = 0.75  # Nav2's default
STEP_S, STEPS_A_FRAME = 1 / SERVER["controller_frequency"], 10
BASE_FROM_OPTICAL = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5])


class Robot:
    """A differential drive, which believes that it drives 4 % and turns 6 % less than it does."""

    def __init__(self, rig):
        self.rig, self.steps, self.dock = rig, 0, None
        self.poses = rig.listen(PoseStamped, "target_pose")
        self.camera = CameraDriver(rig).ready(demo_camera())

    def stage(self, error, heading):
        """As `getStagingPose`: blind, from the goal's `dock_pose`, and with navigation's error."""
        self.odometry_place, self.odometry_heading = FACE + DOCK["staging_x_offset"], 0.0
        self.place, self.heading = self.odometry_place + error, heading
        self.steps += 1000

    def drive(self, speed_mps, turn_radps):
        self.place += rect(1.04 * speed_mps * STEP_S, self.heading)
        self.heading += 1.06 * turn_radps * STEP_S
        self.odometry_place += rect(speed_mps * STEP_S, self.odometry_heading)
        self.odometry_heading += turn_radps * STEP_S
        self.steps += 1

    def look(self):
        """As `SimpleNonChargingDock::getRefinedPose`: the dock's place and heading in odometry."""
        eye = (-self.place.imag, ITEMS[0].pose.position_m[1] - 0.03, self.place.real)
        viewpoint = Placement(eye, yaw_deg=-degrees(self.heading))
        header = header_at(1 + self.steps * STEP_S)
        self.camera.ask(render(ITEMS, viewpoint=viewpoint, seed=self.steps).image, header)
        pose = self.rig.until(lambda: with_stamp(self.poses, header)).pose
        at, turn = pose.position, pose.orientation
        to_odometry = Rotation.from_euler("z", self.odometry_heading) * BASE_FROM_OPTICAL
        angles = [DOCK[f"external_detection_rotation_{axis}"] for axis in ("roll", "pitch", "yaw")]
        face = to_odometry * Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])
        heading = phase(complex(*(face * Rotation.from_euler("xyz", angles)).apply([1, 0, 0])[:2]))
        place = self.odometry_place + complex(*to_odometry.apply([at.x, at.y, at.z])[:2])
        offset = complex(*(DOCK[f"external_detection_translation_{axis}"] for axis in "xy"))
        self.dock = place + offset * rect(1, heading), heading

    def approach(self):
        """As `DockingServer::approachDock`, by the control law of Park and Kuipers (2011)."""
        for step in range(round(30 / STEP_S)):
            if step % STEPS_A_FRAME == 0:
                self.look()
            place, heading = self.dock
            if abs(place - self.odometry_place) < DOCK["docking_threshold"]:
                return
            sight = place + rect(0.25, heading) - self.odometry_place
            phi, delta = (wrapped(a - phase(sight)) for a in (heading, self.odometry_heading))
            k_phi, k_delta, speed_mps = GAINS["k_phi"], GAINS["k_delta"], GAINS["v_linear_max"]
            steering = k_delta * (delta - atan(-k_phi * phi))
            steering += (1 + k_phi / (1 + (k_phi * phi) ** 2)) * sin(delta)
            turn_radps = -speed_mps * steering / abs(sight)
            slowing = min(1, FASTEST_TURN_RADPS / max(abs(turn_radps), 1e-9))
            self.drive(slowing * speed_mps, slowing * turn_radps)
        raise AssertionError("the approach timed out")


def wrapped(angle):
    return phase(rect(1, angle))


@pytest.fixture(scope="module")
def robot(shared_rig, demo_model_path):
    settings = CONFIG["/**/detector"]["ros__parameters"]
    shared_rig.start("detector", model=demo_model_path, target="space_book", **settings)
    return Robot(shared_rig)


@pytest.mark.parametrize(("error", "heading_deg"), [(0.25j, 0), (0.2 - 0.15j, 10)])
def test_staged_25_cm_off_it_stops_within_a_centimetre_and_two_degrees(robot, error, heading_deg):
    assert abs(error) == pytest.approx(SERVER["dock_prestaging_tolerance"])
    robot.stage(error, radians(heading_deg))
    robot.approach()
    miss_m, askew_deg = abs(FACE - STAND_OFF_M - robot.place), degrees(robot.heading)
    print(f"stopped {1000 * miss_m:.1f} mm and {askew_deg:.2f}° from the goal")
    assert miss_m < 0.01
    assert abs(askew_deg) < 2
