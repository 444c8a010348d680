"""Boxes, cameras, warps and rotations."""
