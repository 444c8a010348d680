"""Frames in; results and drawings out."""
