"""Tracks: ids, motion and filtered state from frame to frame. It knows nothing of templates.

Start in `tracker.py`. It predicts each track's box (`prediction.py`), pairs the tracks with
detections (`association.py`), and filters their poses and speeds (`estimates.py`).
"""

__all__ = ["camera_motion", "collision", "patches", "prediction", "track", "tracker"]
