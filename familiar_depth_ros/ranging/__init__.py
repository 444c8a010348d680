"""Metres for a box of a known class."""
