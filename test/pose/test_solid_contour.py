"""The outline that is found from a surface's folds, against the renderer's."""

import cv2
import numpy as np
import pytest
import trimesh

from familiar_depth_ros.geometry.rotations import from_rotation_vector
from familiar_depth_ros.objects import Surface
from familiar_depth_ros.pose.solid.contour import Contour
from familiar_depth_ros.shape.closeups import SIDE_PX
from familiar_depth_ros.shape.rendering import render
from familiar_depth_ros.shape.surfaces import box, simplified_mesh

FOCAL_PX = 400.0
MATRIX = np.array([[FOCAL_PX, 0, SIDE_PX / 2], [0, FOCAL_PX, SIDE_PX / 2], [0, 0, 1]])


def surfaces():
    ring, carton = trimesh.creation.torus(0.07, 0.025), box(0.12, 0.1, 0.06)
    yield "ring", simplified_mesh(ring.vertices, ring.faces)  # With mixed windings.
    yield "box", carton
    yield "open box", Surface("mesh", carton.vertices_m, carton.triangles[1:])
    fins = np.array(
        [(0, -0.08, 0), (0, 0.08, 0), (0.09, 0, 0), (-0.05, 0, 0.07), (-0.05, 0, -0.07)]
    )
    yield "fins", Surface("mesh", fins, np.int32([(0, 1, 2), (1, 0, 3), (0, 1, 4)]))


@pytest.mark.parametrize("surface", [pytest.param(each, id=name) for name, each in surfaces()])
@pytest.mark.parametrize("seed", range(4))
def test_the_contour_lies_on_the_silhouettes_border_and_goes_all_round(surface, seed):
    rotation = from_rotation_vector(np.random.default_rng(seed).normal(size=3))
    pose = np.column_stack([rotation, (0.01, -0.01, 1)])
    contour = Contour(surface).at(pose, FOCAL_PX)
    seen = (contour[:, :3] @ rotation.T + pose[:, 3]) @ MATRIX.T
    places, mask = seen[:, :2] / seen[:, 2:], render(surface, pose, MATRIX, (SIDE_PX,) * 2).mask

    columns, rows = (places + 1.2 * contour[:, 3:]).astype(int).T
    assert not mask[rows, columns].any()
    border = np.argwhere(mask > cv2.erode(mask.view(np.uint8), None))[:, ::-1] + 0.5
    distances = np.linalg.norm(border[:, None] - places, axis=2)
    assert np.quantile(distances.min(0), 0.9) < 1.5
    assert distances.min(1).max() < 8


@pytest.mark.parametrize("depth_m", [np.nan, 0.0, 1e-9, -1.0])
def test_a_pose_that_means_nothing_gives_only_points_of_the_surface(depth_m):
    surface = box(0.1, 0.1, 0.1)
    points = Contour(surface).at(np.column_stack([np.eye(3), (0, 0, depth_m)]), FOCAL_PX)[:, :3]
    assert (abs(points - (0, 0, 0.05)) < 0.0501).all()
