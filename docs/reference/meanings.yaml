# What docs/update_reference.py cannot read from the code. That script compares the columns and the
# keys with the code's, and test/nodes/test_node_interfaces.py compares the topics with the nodes'.

columns:
  image object: The [frame's name](../inputs.md) and the object's name.
  score: From 0 to 1; see [scores](../results.md#scores-and-rivals).
  x0 y0 x1 y1: The box's left, top, right and bottom edge, in pixels.
  depth_m depth_sd_m: The distance along the optical axis, and its standard deviation.
  x_m y_m: The offset to the right of that axis, and below it.
  relative_depth: The distance over that in the object's photo. It needs no known size.
  id: The same for one tracked object in every frame of a recording.
  time_s: The time since the recording's first frame.
  qx qy qz qw: The [orientation](../results.md#the-objects-frame) in the optical frame.
  angle_sd_rad: The root of the trace of the orientation's covariance.
  vx_mps vy_mps vz_mps: The object's velocity less the camera's.
  ttc_s: The time to collision, which is the depth over the closing speed.
  rival rival_score: The next best name for this place, and its score.
  miss_m: How far from the camera the object will pass if nothing changes.
  world_x_m world_y_m world_z_m: Only with camera poses. The position in the fixed frame.
  world_qx world_qy world_qz world_qw: The orientation in that frame.
  world_vx_mps world_vy_mps world_vz_mps: The object's own velocity in that frame.

sightings:
  input object id: The recording, and the track in it.
  first_time_s last_time_s: The times since the recording's first frame.
  frames: The number of frames in which it was seen.
  min_depth_m min_ttc_s: Its nearest depth, and its least time to collision.
  best_image best_time_s: The frame with the highest score, and then the largest box.
  score rival rival_score x0 y0 x1 y1: As in that frame's row of detections.

object keys:
  width_m height_m: >-
    The real size of what a square-on crop, box or mask spans; with `corners_px`, that of the face.
    If you give both, they must have the box's proportions to within 20 %.
  corners_px: >-
    The top left, top right, bottom right and bottom left corner of a rectangular face at any slant.
    One side is enough with `focal_px`, or if the face is seen square on. A face that lies on its
    side needs both.
  thickness_m: With `corners_px` and `focal_px`, the face is the front of a box of this thickness.
  position_m orientation: >-
    The object's frame in the photo's optical frame, as x, y, z and a unit quaternion x, y, z, w.
    They need `focal_px`, and make the object a solid.
  diameter_m: With `height_m` and a pose, the object is a cylinder. `teach --diameter` finds the pose.
  distance_m: >-
    From the lens to the middle of the object's front, along the optical axis. It needs `focal_px`
    or `camera_size_px`.
  focal_px: >-
    The focal length at the photo's resolution, which is `k[0]` of a `camera_info`. Cropping keeps
    it, and resizing scales it. An uncropped photo's EXIF tags give it too, to a few percent.
  camera_size_px: >-
    `[width, height]`, in place of `focal_px`, if the robot's own uncalibrated camera took the photo.
    The object then gets a depth at that resolution only. You may crop such a photo, but not resize it.
  box: The object's `[left, top, right, bottom]` in a wider photo.
  principal_point_px: >-
    `[cx, cy]` in this photo; by default its middle. Give it for a crop with corners or a pose.
  orientation_sd_rad outline_px: >-
    Written by `teach --follow`: how far the pose may be off, and the outline with its hidden parts.
  mesh mesh_unit_m: >-
    At the top only. An OBJ, PLY, glTF or GLB file, and the length of its unit, which is 1 by default.
  symmetry: >-
    At the top only. `{axis: y, order: 2}` says that the object is the same after each half turn about
    that axis of its frame. The order 0 stands for any angle.
  object_height_m: >-
    At the top only. The real object's height, which gives a depth to another detector's boxes of it.
  category: >-
    At the top only. `true` for many individuals of about one size. A category named `car`, `truck`,
    `bus` or `motorcycle` also gets that vehicle's proportions.

nodes:
  detector:
    executable: detector_node
    subscribes:
      image: [sensor_msgs/msg/Image, "or `CompressedImage`, in every node"]
      camera_info: [sensor_msgs/msg/CameraInfo, "optional"]
      /tf: [tf2_msgs/msg/TFMessage, "with `fixed_frame`"]
      /tf_static: [tf2_msgs/msg/TFMessage, ""]
    publishes:
      detections: [vision_msgs/msg/Detection2DArray, "one for each processed frame, empty if nothing is seen"]
      tracks: [nav_msgs/msg/Odometry, "[pose and velocity](../results.md#in-messages) of each tracked object in each frame"]
      world_tracks: [nav_msgs/msg/Odometry, "the same [in the fixed frame](../results.md#a-camera-that-moves)"]
      target_pose: [geometry_msgs/msg/PoseStamped, "one steady instance of [`target`](../docking.md#the-target)"]
      /tf: [tf2_msgs/msg/TFMessage, "the same pose, as `target_frame`"]
      shapes: [vision_msgs/msg/Detection3DArray, "each object's 3-D box in its own frame, latched"]
      label_info: [vision_msgs/msg/LabelInfo, "the model's names, latched"]
      vision_info: [vision_msgs/msg/VisionInfo, "the model's path, and a version that counts reloads; latched"]
  rescorer:
    executable: rescoring_node
    subscribes:
      image: [sensor_msgs/msg/Image, ""]
      camera_info: [sensor_msgs/msg/CameraInfo, ""]
      detections: [vision_msgs/msg/Detection2DArray, "from any detector"]
      label_info: [vision_msgs/msg/LabelInfo, "optional: the names of class numbers"]
    publishes:
      detections_rescored: [vision_msgs/msg/Detection2DArray, "with the same headers, boxes and ids"]
      silhouettes: [sensor_msgs/msg/Image, "`mono8`, 255 on the objects"]
  ranger:
    executable: ranging_node
    subscribes:
      detections: [vision_msgs/msg/Detection2DArray, "from any detector"]
      camera_info: [sensor_msgs/msg/CameraInfo, ""]
      image: [sensor_msgs/msg/Image, "optional; makes speeds more exact"]
      label_info: [vision_msgs/msg/LabelInfo, "optional: the names of class numbers"]
      /tf: [tf2_msgs/msg/TFMessage, "with `fixed_frame`"]
      /tf_static: [tf2_msgs/msg/TFMessage, ""]
    publishes:
      detections_ranged: [vision_msgs/msg/Detection2DArray, "every box, in order and in the image's pixels, with a position and an id"]
      tracks: [nav_msgs/msg/Odometry, "as the detector's"]
      world_tracks: [nav_msgs/msg/Odometry, "likewise"]
  mapper:
    executable: mapping_node
    subscribes:
      detections: [vision_msgs/msg/Detection2DArray, "of one or [several cameras](../mapping.md#several-cameras)"]
      camera_info: [sensor_msgs/msg/CameraInfo, "optional; without it nothing is found gone"]
      /tf: [tf2_msgs/msg/TFMessage, ""]
      /tf_static: [tf2_msgs/msg/TFMessage, ""]
    publishes:
      objects: [vision_msgs/msg/Detection3DArray, "[the map](../mapping.md#the-node), latched"]
      map_markers: [visualization_msgs/msg/MarkerArray, "the same for RViz, latched"]
      pose: [geometry_msgs/msg/PoseWithCovarianceStamped, "of `base_frame` in the map"]
      /tf: [tf2_msgs/msg/TFMessage, "`mapped/<name>_<id>`; `map` → `odom` with `publish_map_to_odom`"]
    serves:
      ~/save: [std_srvs/srv/Trigger, "writes the map now"]
      ~/clear: [std_srvs/srv/Trigger, "begins a new map, and keeps the old file"]
  trainer:
    executable: training_node
    subscribes:
      image: [sensor_msgs/msg/Image, ""]
      camera_info: [sensor_msgs/msg/CameraInfo, ""]
      ~/teach: [vision_msgs/msg/Detection2D, "a name, a box and a distance"]
      ~/teach_face: [std_msgs/msg/String, "a name, four corners and sizes, as YAML with the keys of `object.yaml`"]
      ~/follow: [std_msgs/msg/String, "the name of an object that is about to turn; empty to cancel"]
      ~/forget: [std_msgs/msg/String, "an object's name"]
      ~/forget_last: [std_msgs/msg/String, "likewise, for its last lesson only"]
    serves:
      ~/train: [std_srvs/srv/Trigger, "answers with a summary, or the cause of failure"]
      ~/hold_image: [std_srvs/srv/Trigger, "keeps the newest frame to teach from, and answers with its stamp in nanoseconds"]
    publishes:
      ~/status: [std_msgs/msg/String, "progress and outcomes, latched"]
      ~/held_image: [sensor_msgs/msg/Image, "the frame that `~/hold_image` keeps, latched"]
      ~/held_info: [sensor_msgs/msg/CameraInfo, "its calibration, latched"]
  visualizer:
    executable: visualizer_node
    subscribes:
      image: [sensor_msgs/msg/Image, "for the overlay only"]
      camera_info: [sensor_msgs/msg/CameraInfo, "for sizes in metres, and axes"]
      detections: [vision_msgs/msg/Detection2DArray, "from any detector"]
      tracks: [nav_msgs/msg/Odometry, "optional, for speeds"]
      shapes: [vision_msgs/msg/Detection3DArray, "optional, for true sizes and outlines"]
      /tf: [tf2_msgs/msg/TFMessage, "with `fixed_frame`"]
      /tf_static: [tf2_msgs/msg/TFMessage, "likewise"]
    publishes:
      overlay: [sensor_msgs/msg/Image, "box, outline, axes, name, id, depth ± one standard deviation, speed and time to collision"]
      markers: [visualization_msgs/msg/MarkerArray, "a labelled box for each object with a position"]
      detections_3d: [vision_msgs/msg/Detection3DArray, "the same boxes"]
      /tf: [tf2_msgs/msg/TFMessage, "with `publish_tf`"]
      /tf_static: [tf2_msgs/msg/TFMessage, "`familiar_depth_view`, for RViz"]
  replayer:
    executable: replay_node
    subscribes:
      image: [sensor_msgs/msg/Image, "to count the frames"]
      answers: [vision_msgs/msg/Detection2DArray, "the detector's or the rescorer's output"]
      label_info: [vision_msgs/msg/LabelInfo, ""]
      /recorded/tf: [tf2_msgs/msg/TFMessage, "of a bag that has old outputs"]
    publishes:
      /tf: [tf2_msgs/msg/TFMessage, "the same, without the objects' frames"]
  player:
    executable: player_node
    publishes:
      image: [sensor_msgs/msg/Image, "`bgr8` or `mono8`"]
      camera_info: [sensor_msgs/msg/CameraInfo, "zeros without a calibration"]
      /tf: [tf2_msgs/msg/TFMessage, "with `demo`: the camera in `odom`"]
