# A tight crop, taken from a known distance with a known camera.
distance_m: 0.75  # along the optical axis, to the middle of the front
focal_px: 525     # of the camera that took the photo, at the photo's resolution
