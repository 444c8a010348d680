"""A camera's calibration as files and messages state it, checked before a `Camera` is made.

Start in `camera_info.py`, the one form into which every source is read.
"""

__all__ = ["camera_info", "checks", "files"]
