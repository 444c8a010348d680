"""From the fits of templates to an object's position and orientation, with their covariance.

Start in `locator.py`, which chooses between a solid, a flat face and a size alone. `solver.py`
refines the poses of the first two.
"""

__all__ = [
    "depth",
    "hypotheses",
    "locator",
    "photo_clues",
    "plane_pose",
    "rectangles",
    "registration",
    "slant",
    "solid",
    "solver",
]
