"""Surfaces, and the renderer against rays that are cast by formula."""

import numpy as np
import pytest
import trimesh

from familiar_depth_ros.geometry.rotations import from_rotation_vector, make_pose
from familiar_depth_ros.shape.rendering import render
from familiar_depth_ros.shape.surfaces import box, cylinder, edges_of, simplified_mesh

MATRIX = np.array([[200.0, 0, 50], [0, 200, 40], [0, 0, 1]])
POSE = make_pose(from_rotation_vector((0.5, -0.7, 0.2)), (0.02, -0.01, 0.5))


def test_a_box_is_seen_where_rays_meet_its_slabs():
    seen = render(box(0.1, 0.14, 0.06), POSE, MATRIX, (100, 80))
    rows, columns = np.indices((80, 100)) + 0.5
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(MATRIX).T @ POSE[:3, :3]
    eye = -POSE[:3, 3] @ POSE[:3, :3]
    depths = np.array([(corner - eye) / rays for corner in ([-0.05, -0.07, 0], [0.05, 0.07, 0.06])])
    entering, leaving = depths.min(0).max(-1), depths.max(0).min(-1)
    np.testing.assert_array_equal(seen.mask, entering < leaving)
    np.testing.assert_allclose(seen.depths_m[seen.mask], entering[seen.mask], rtol=1e-6)


def test_the_points_of_a_cylinder_lie_on_its_wall_or_a_lid():
    seen = render(cylinder(0.08, 0.12), POSE, MATRIX, (100, 80))
    x, y, z = seen.points_m(*np.nonzero(seen.mask)).T
    on_wall, on_lid = abs(np.hypot(x, z - 0.04) - 0.04) < 1e-4, abs(abs(y) - 0.06) < 1e-6
    assert (on_wall | on_lid).all()
    assert min(on_wall.sum(), on_lid.sum()) > 100


def test_what_is_behind_the_camera_is_not_drawn():
    behind = make_pose(np.eye(3), (0, 0, -0.5))
    assert not render(box(0.1, 0.1, 0.1), behind, MATRIX, (100, 80)).mask.any()


@pytest.mark.parametrize("surface", [box(1, 2, 3), cylinder(1, 2)], ids=lambda each: each.kind)
def test_a_given_shape_is_closed(surface):
    edges = edges_of(surface.triangles)
    assert len(surface.vertices_m) - len(edges) + len(surface.triangles) == 2  # Euler's formula.
    assert (edges[:, 3] < 2 * len(surface.triangles)).all()


def test_a_fine_mesh_is_thinned_and_its_seams_are_closed():
    ball = trimesh.creation.icosphere(6, 0.05)
    loose = ball.triangles.reshape(-1, 3)
    thinned = simplified_mesh(loose, np.arange(len(loose)).reshape(-1, 3))
    edges = edges_of(thinned.triangles)
    assert len(thinned.triangles) < len(ball.faces) / 2
    assert (edges[:, 3] < 2 * len(thinned.triangles)).mean() > 0.99
    np.testing.assert_allclose(np.linalg.norm(thinned.vertices_m, axis=1), 0.05, rtol=0.002)
