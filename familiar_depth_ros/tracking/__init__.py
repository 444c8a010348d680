"""Tracks: ids, motion and filtered state from frame to frame."""
