"""Rotations that bring a solid onto itself, and one printed side onto another that looks alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...alignment.frame import Frame
from ...geometry.rotations import from_rotation_vector
from ...geometry.symmetry import Symmetry
from ...objects import Template
from ...support.arrays import Floats
from .appearance import COARSE, MEDIUM, Appearance
from .fitting import Scene
from .uncertainty import print_log_odds

_ANGLES_DEG = (90, 120, 180, 240, 270)
_SAME_SHAPE = 0.12
"""In radii: how near most vertices must come to others. A hull is this uneven."""
_VIEWS = 10
"""So many are compared, which show every side that was taught."""
_ALIKE_SHARE, _SAME_SHARE = 0.6, 0.9
"""Of a view's patches: those that match in one view of a twin, and in every view of a symmetry."""


class Twins(NamedTuple):
    """What a solid may be confused with.

    Attributes:
        rotations: (3, 3) each, about its centre, such as from a front to a back of the same print.
        symmetry: The further ones that no view tells apart, in the object's frame.
    """

    rotations: list[Floats]
    symmetry: Symmetry | None


def find_twins(solid: Appearance, views: Sequence[Template]) -> Twins:
    """By fitting some of the views after each rotation about an axis that keeps the shape."""
    from scipy.spatial import cKDTree

    scenes = []
    for view in views[:: len(views) // _VIEWS + 1]:
        assert view.pose is not None
        pose = np.column_stack([view.pose[:3, :3], view.pose[:3] @ np.append(solid.centre_m, 1)])
        scene = Scene(solid, Frame(view.image, view.camera), pose[:, 3])
        scenes.append((scene, scene.aim.rotation.T @ pose))
    vertices, symmetry = solid.surface.vertices_m, None
    rotations: list[Floats] = []
    tree, (x, y, z) = cKDTree(vertices), solid.centre_m.tolist()
    for axis in (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (1.0, 0.0, 0.0):
        alike, same_deg = {}, []
        for angle_deg in _ANGLES_DEG:
            twin = from_rotation_vector(np.multiply(axis, np.radians(angle_deg)))
            misses_m = tree.query(vertices[:: len(vertices) // 200 + 1] @ twin.T)[0]
            if np.quantile(misses_m, 0.9) < _SAME_SHAPE * solid.radius_m:
                shares = [_matching_share(scene, twin_of(pose, twin)) for scene, pose in scenes]
                if max(shares) > _ALIKE_SHARE:
                    alike[angle_deg] = twin
                same_deg += [angle_deg] * (min(shares) > _SAME_SHARE)
        if same_deg and not symmetry and 360 % same_deg[0] == 0:
            order = 0 if len(same_deg) == len(_ANGLES_DEG) else 360 // same_deg[0]
            symmetry = Symmetry(axis, order, (x, y, z))
            alike = {angle: twin for angle, twin in alike.items() if angle not in same_deg}
        rotations += alike.values()
    return Twins(rotations, symmetry)


def twin_of(pose: Floats, rotation: Floats) -> Floats:
    """A (3, 4) pose of the centre after one of `Twins.rotations`."""
    return np.column_stack([pose[:, :3] @ rotation, pose[:, 3]])


def _matching_share(scene: Scene, start: Floats) -> float:
    if not scene.solid.surface.is_given:
        start = scene.fit(start, COARSE).pose
    fit = scene.fit(start, MEDIUM)
    return fit.matches / fit.patches if print_log_odds(fit) > 0 else 0.0
