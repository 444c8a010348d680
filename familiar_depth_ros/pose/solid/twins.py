"""Rotations that bring a solid onto itself, and one printed side onto another that looks alike."""

from collections.abc import Sequence

import numpy as np

from ...alignment.frame import Frame
from ...geometry.rotations import from_rotation_vector
from ...objects import Template
from ...support.arrays import Floats
from .appearance import COARSE, MEDIUM, Appearance
from .fitting import Scene
from .uncertainty import print_log_odds

_ANGLES_RAD = np.radians([90, 120, 180, 240, 270])
_SAME_SHAPE = 0.12
"""In radii: how near most vertices must come to others. A hull is this uneven."""
_VIEWS = 10
"""So many are compared, which show every side that was taught."""
_ALIKE_SHARE = 0.6
"""Of a view's patches."""


def find_twins(solid: Appearance, views: Sequence[Template]) -> list[Floats]:
    """(3, 3) each: about the centre and an axis of the solid, such as from a front to its back."""
    from scipy.spatial import cKDTree

    vertices, scenes, twins = solid.surface.vertices_m, [], []
    for view in views[:: len(views) // _VIEWS + 1]:
        assert view.pose is not None
        pose = np.column_stack([view.pose[:3, :3], view.pose[:3] @ np.append(solid.centre_m, 1)])
        scene = Scene(solid, Frame(view.image, view.camera), pose[:, 3])
        scenes.append((scene, scene.aim.rotation.T @ pose))
    tree = cKDTree(vertices)
    for twin in (from_rotation_vector(a * axis) for axis in np.eye(3) for a in _ANGLES_RAD):
        misses_m = tree.query(vertices[:: len(vertices) // 200 + 1] @ twin.T)[0]
        is_same = np.quantile(misses_m, 0.9) < _SAME_SHAPE * solid.radius_m
        if is_same and any(_is_alike(scene, pose, twin) for scene, pose in scenes):
            twins.append(twin)
    return twins


def twin_of(pose: Floats, twin: Floats) -> Floats:
    """A (3, 4) pose of the centre after one of `find_twins`."""
    return np.column_stack([pose[:, :3] @ twin, pose[:, 3]])


def _is_alike(scene: Scene, pose: Floats, twin: Floats) -> bool:
    start = twin_of(pose, twin)
    if not scene.solid.surface.is_given:
        start = scene.fit(start, COARSE).pose
    fit = scene.fit(start, MEDIUM)
    return print_log_odds(fit) > 0 and fit.matches > _ALIKE_SHARE * fit.patches
