"""ROS messages to arrays and back, for nodes and bags alike.

Start in `images.py` for what comes in, and in `detections.py` for what goes out.
"""

__all__ = ["cameras", "detections", "images", "pictures", "transforms"]
