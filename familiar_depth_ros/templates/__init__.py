"""Template folders: reading their photos and `object.yaml`, and adding lessons to them.

Start in `folder.py` for reading, and in `teach.py` for adding.
"""

__all__ = [
    "corner_picker",
    "description",
    "face_lessons",
    "folder",
    "forget",
    "photos",
    "teach",
    "views",
]
