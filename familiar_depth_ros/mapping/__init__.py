"""A map of objects, and the camera's pose in it.

Start in `localizer.py`, which finds the camera in a map, and go on to `mapper.py`, which also
builds the map. `object_map.py` is the map as users see it.
"""

__all__ = ["localizer", "mapper", "object_map"]
