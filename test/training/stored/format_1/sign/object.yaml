category: true
focal_px: 500
images:
  round.png: {distance_m: 4, box: [8, 8, 56, 56]}
