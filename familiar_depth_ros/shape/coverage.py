"""Which sides of an object its templates show."""

import numpy as np

from ..objects import FamiliarObject, Template

SIDES = {
    "front": (0, 0, -1),
    "right": (1, 0, 0),
    "back": (0, 0, 1),
    "left": (-1, 0, 0),
    "top": (0, -1, 0),
    "bottom": (0, 1, 0),
}
"""Where each faces, in the object's frame."""
_SEEN_COSINE = np.cos(np.radians(55))
"""From further round, a side is too foreshortened to be recognised square on."""


def sides_shown(template: Template) -> list[str]:
    """The sides that a view shows well, the best first; none if its pose is not known."""
    if template.face and not template.face.joined:
        return []  # Its pose is in a frame of its own.
    if template.corners_px is not None or template.face:
        return ["front"]
    if template.pose is None:
        return []
    to_camera = -template.pose[:3, 3] @ template.pose[:3, :3]
    cosines = {side: to_camera @ axis / np.linalg.norm(to_camera) for side, axis in SIDES.items()}
    return sorted((s for s in SIDES if cosines[s] > _SEEN_COSINE), key=lambda s: -cosines[s])


def missing_sides(known: FamiliarObject) -> str:
    """A phrase that names the sides that no view is known to show; empty if there are none."""
    shown = [sides_shown(template) for template in known.templates]
    if known.category or not shown:
        return ""
    if not any(shown):
        shown[0] = ["front"]  # The first view's face is then the object's frame.
    missing = ", ".join(side for side in SIDES if not any(side in each for each in shown))
    unplaced = ", unless a view without a pose shows it" if not all(shown) else ""
    return missing and f"not taught: {missing}{unplaced}"
