"""Metres for a box of a known class."""

__all__ = ["box_reader", "class_names", "familiar_size", "sizes", "stereo", "track_ids"]
