"""Files in and out: images, videos, bags, tables and maps.

Start in `sources.py`, which opens any input as frames, and in `outputs.py`, which writes results.
"""

__all__ = [
    "bag_proposals",
    "box_picker",
    "camera_poses",
    "exif",
    "formats",
    "frames",
    "images",
    "map_files",
    "outputs",
    "picture_window",
    "sizes",
    "sources",
    "spreadsheets",
    "tables",
    "trajectories",
]
