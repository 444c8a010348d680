# A road vehicle: a wide camera that looks ahead, and templates with `category: true`.
/**/detector:
  ros__parameters:
    max_depth_m: 120.0
    min_size_px: 20  # smaller vehicles have too few pixels to range
    area_top: 0.3    # no vehicle's centre is in the sky
    silence_s: 0.5   # at speed, a stalled camera should be known at once

/**/visualizer:
  ros__parameters:
    silence_s: 0.5
