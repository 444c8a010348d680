"""Tracks: ids, motion and filtered state from frame to frame.

`tracker.Tracker` is the way in. The package imports nothing itself, so that nodes can use
`collision` without loading the filters.
"""
