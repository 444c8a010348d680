"""What the nodes share: their life cycle, their inputs, and the topics that they publish.

Start in `managed.py`.
"""

__all__ = [
    "boxes",
    "calibration",
    "camera",
    "displays",
    "frames",
    "inputs",
    "managed",
    "map_displays",
    "map_store",
    "messages",
    "model_file",
    "playback",
    "shapes",
    "statuses",
    "target",
    "tf_input",
    "tracks",
]
