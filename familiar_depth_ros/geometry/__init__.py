"""Boxes, cameras, poses, warps and transforms: the mathematics that all stages share.

Start in `camera.py` and `pose.py`, which state the conventions for pixels and for frames.
"""

__all__ = [
    "boxes",
    "camera",
    "network_input",
    "pose",
    "rotations",
    "suppression",
    "symmetry",
    "transforms",
    "undistortion",
    "virtual_camera",
    "warps",
]
