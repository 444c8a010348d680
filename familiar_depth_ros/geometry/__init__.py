"""Boxes, cameras, and depth with its uncertainty."""
