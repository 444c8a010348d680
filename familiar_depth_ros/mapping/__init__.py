"""A map of objects, and the camera's pose in it."""
