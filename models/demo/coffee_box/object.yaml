# Two wider photos. A key at the top holds for both, and `images` gives each its own.
focal_px: 525
images:
  near.jpg: {distance_m: 0.5, box: [194, 135, 446, 345]}  # left, top, right, bottom in pixels
  far.jpg: {distance_m: 0.9, box: [250, 182, 390, 298]}
