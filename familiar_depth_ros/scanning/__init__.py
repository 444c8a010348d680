"""Teaching an object all round: structure from motion while it or the camera turns.

Start in `scanner.py`, which takes frames and gives views with poses.
"""

__all__ = ["scanner", "views"]
