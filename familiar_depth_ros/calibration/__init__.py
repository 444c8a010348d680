"""A camera's calibration as files and messages state it, checked before a `Camera` is made."""

__all__ = ["camera_info", "checks", "files"]
