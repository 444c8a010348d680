"""Metres for a box of a known class, from the size that such objects have.

Start in `familiar_size.py`. `box_reader.py` prepares another detector's boxes for it, and
`stereo.py` moves finished detections into the frame that the images name.
"""

__all__ = ["box_reader", "class_names", "familiar_size", "sizes", "stereo", "track_ids"]
