"""ROS messages to arrays and back, for nodes and bags alike."""

__all__ = ["cameras", "detections", "images", "pictures", "transforms"]
