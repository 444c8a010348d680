# A small indoor robot: a 640 × 480 camera, and objects from a hand's breadth to a room away.
/**/detector:
  ros__parameters:
    max_depth_m: 8.0  # a match that seems further off than any wall is a false one

/**/visualizer:
  ros__parameters:
    publish_tf: true  # a frame for each object, to drive to or reach for

/**/trainer:
  ros__parameters:
    buffer_mb: 32  # a second of frames to teach from, on a computer with little memory
