"""Every way to a position reports it in the stereo pair's frame, and moves it only once."""

from dataclasses import replace

import numpy as np
import pytest

from familiar_depth_ros import Box, Camera, Detection, Detector, Pose, Rescorer
from familiar_depth_ros.detection import PoseHypothesis
from familiar_depth_ros.media.sources import open_source
from familiar_depth_ros.ranger import Ranger
from familiar_depth_ros.ranging.stereo import in_reference_frame

BASELINE_M = 0.12


@pytest.mark.parametrize("way", ["detect", "range", "rescore", "refine", "detect and refine"])
def test_the_right_camera_reports_in_the_left_ones_frame(demo_set, demo_model, way):
    image = next(iter(open_source(demo_set / "frames"))).image
    left = Camera.load(demo_set / "camera.yaml")
    boxes = [Detection(d.name, d.score, d.box) for d in Detector(demo_model).detect(image, left)]

    def positions(camera):
        found = Detector(demo_model).detect(image, camera) if "detect" in way else boxes
        if way == "range":
            found = Ranger(model=demo_model).range(found, camera)
        elif way == "rescore":
            found = Rescorer(demo_model).rescore(image, found, camera)
        elif "refine" in way:
            found = Rescorer(demo_model).refine(image, found, camera).detections
        return np.array([each.position_m for each in found])

    shifts = positions(replace(left, origin_m=(BASELINE_M, 0, 0))) - positions(left)
    assert boxes
    np.testing.assert_allclose(shifts, [(BASELINE_M, 0, 0)] * len(boxes), atol=1e-9)


def test_every_pose_hypothesis_moves_with_the_position():
    camera = replace(Camera.centred((640, 480), 500), origin_m=(0.1, 0, 0))
    poses = (PoseHypothesis(1.0, Pose((0, 0, 1)), np.eye(6)),)
    found = Detection("card", 1.0, Box(0, 0, 9, 9), (0, 0, 1), poses=poses)
    (moved,) = in_reference_frame([found], camera)
    assert moved.poses[0].pose.position_m == moved.position_m == (0.1, 0, 1)
