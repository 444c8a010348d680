# Every parameter at its default, written by docs/update_reference.py. Copy it, and keep what you
# change. Those that the launch files set are commented out, since a value here would come first.

/**/detector:
  ros__parameters:
    # The model file.
    # model: "~/.ros/familiar_depth/model.npz"
    # Height of the camera above level ground; 0 if it is not known. (0 to 1000)
    camera_height_m: 0.0
    # How far the camera looks down from the horizontal. (-90 to 90)
    camera_pitch_deg: 0.0
    # Lowest score that is reported. (0 to 1)
    threshold: 0.5
    # Frames are consecutive: follow objects and keep their ids.
    track: true
    # `verified` checks and refines each proposal against the templates; `votes` is Chen and Liu's
    # method alone. (verified, votes)
    method: "verified"
    # Distances that the cover tree may compute for one feature; 0 makes the search exact. (0 to
    # 100000)
    search_distances: 200
    # Smallest possible longer side of an object. (1 to 10000)
    min_size_px: 12
    # An object that seems further away has an impossible size. (0.01 to 100000)
    max_depth_m: 1000.0
    # Left limit of objects' centres, in image widths. (0 to 1)
    area_left: 0.0
    # Top limit of objects' centres, in image heights. (0 to 1)
    area_top: 0.0
    # Right limit, likewise. (0 to 1)
    area_right: 1.0
    # Bottom limit, likewise. (0 to 1)
    area_bottom: 1.0
    # The object of which `target_pose` follows one instance.
    # target: ""
    # The target's frame in TF; empty for none.
    target_frame: "target"
    # How long a target that is lost, or whose pose has jumped, is awaited. (0 to 3600)
    target_hold_s: 2.0
    # A target whose orientation is less certain is withheld; 180 passes an unknown one too. (0 to
    # 180)
    target_max_sd_deg: 30.0
    # A TF frame that stands still, such as `odom`, for a camera that moves.
    # fixed_frame: ""
    # How long a frame waits for the transform at its stamp. (0 to 10)
    tf_timeout_s: 0.5
    # `compressed` subscribes to `<image>/compressed`. An `image` that is remapped to a compressed
    # topic needs no setting. (raw, compressed)
    image_transport: "raw"
    # `raw` images use the calibration's K and D, `rectified` ones its P. `auto` takes a topic with
    # `rect` in its name for rectified. (auto, raw, rectified)
    image_kind: "auto"
    # A calibration file to use in place of `camera_info`.
    # calibration: ""
    # Shift positions by the stereo baseline in the calibration's P, for a driver that stamps the
    # second camera's images with the first one's frame.
    apply_baseline: false
    # Of the image subscription; `auto` matches the publisher's. (auto, reliable, best_effort)
    reliability: "auto"
    # An input that is silent this long is reported. (0.1 to 3600)
    silence_s: 3.0
    # Memory for frames that wait for their turn or their partner. (1 to 65536)
    buffer_mb: 256
    # For bags: let frames wait, up to `buffer_mb`, instead of skipping to the newest.
    # every_frame: false
    # Configure and activate at start, without a lifecycle call.
    autostart: true

/**/rescorer:
  ros__parameters:
    # The model file.
    # model: "~/.ros/familiar_depth/model.npz"
    # Lowest new score that is reported. (0 to 1)
    rescored_threshold: 0.3
    # Rescored boxes that overlap this much are one object, and get one name. (0.05 to 1)
    same_object_overlap: 0.5
    # Boxes of a frame that get a silhouette; weaker ones are not rescored. (1 to 2000)
    max_silhouettes: 200
    # Height of the camera above level ground; 0 if it is not known. (0 to 1000)
    camera_height_m: 0.0
    # How far the camera looks down from the horizontal. (-90 to 90)
    camera_pitch_deg: 0.0
    # What a class that is a number means: `coco80` counts from 0 for a person, as YOLO does;
    # `coco91` from 1, with gaps, as torchvision and DETR do; `voc` is MobileNet-SSD's list. With
    # `none` it gets no depth, unless a `LabelInfo` names it. (none, coco80, coco91, voc)
    # class_ids: "none"
    # Width of the picture that the boxes are in; 0 if that is the image. (0 to 100000)
    # network_width_px: 0
    # Its height, likewise. (0 to 100000)
    # network_height_px: 0
    # How the image became that picture: `stretch`; `letterbox`, padded on both sides; `pad`, padded
    # at the right or the bottom; `crop`, cut to its middle. (stretch, letterbox, pad, crop)
    # network_fit: "stretch"
    # `compressed` subscribes to `<image>/compressed`. An `image` that is remapped to a compressed
    # topic needs no setting. (raw, compressed)
    image_transport: "raw"
    # `raw` images use the calibration's K and D, `rectified` ones its P. `auto` takes a topic with
    # `rect` in its name for rectified. (auto, raw, rectified)
    image_kind: "auto"
    # A calibration file to use in place of `camera_info`.
    # calibration: ""
    # Shift positions by the stereo baseline in the calibration's P, for a driver that stamps the
    # second camera's images with the first one's frame.
    apply_baseline: false
    # Of the image subscription; `auto` matches the publisher's. (auto, reliable, best_effort)
    reliability: "auto"
    # An input that is silent this long is reported. (0.1 to 3600)
    silence_s: 3.0
    # Memory for frames that wait for their turn or their partner. (1 to 65536)
    buffer_mb: 256
    # For bags: let frames wait, up to `buffer_mb`, instead of skipping to the newest.
    # every_frame: false
    # How long a message waits for the image with its stamp. (0 to 60)
    pairing_timeout_s: 1.0
    # Configure and activate at start, without a lifecycle call.
    autostart: true

/**/ranger:
  ros__parameters:
    # Height of the camera above level ground; 0 if it is not known. (0 to 1000)
    camera_height_m: 0.0
    # How far the camera looks down from the horizontal. (-90 to 90)
    camera_pitch_deg: 0.0
    # What a class that is a number means: `coco80` counts from 0 for a person, as YOLO does;
    # `coco91` from 1, with gaps, as torchvision and DETR do; `voc` is MobileNet-SSD's list. With
    # `none` it gets no depth, unless a `LabelInfo` names it. (none, coco80, coco91, voc)
    # class_ids: "none"
    # Width of the picture that the boxes are in; 0 if that is the image. (0 to 100000)
    # network_width_px: 0
    # Its height, likewise. (0 to 100000)
    # network_height_px: 0
    # How the image became that picture: `stretch`; `letterbox`, padded on both sides; `pad`, padded
    # at the right or the bottom; `crop`, cut to its middle. (stretch, letterbox, pad, crop)
    # network_fit: "stretch"
    # Frames are consecutive: follow objects and give their speeds.
    track: true
    # A YAML file that overrides and extends the built-in sizes.
    # sizes: ""
    # A TF frame that stands still, such as `odom`, for a camera that moves.
    # fixed_frame: ""
    # How long a frame waits for the transform at its stamp. (0 to 10)
    tf_timeout_s: 0.5
    # `compressed` subscribes to `<image>/compressed`. An `image` that is remapped to a compressed
    # topic needs no setting. (raw, compressed)
    image_transport: "raw"
    # `raw` images use the calibration's K and D, `rectified` ones its P. `auto` takes a topic with
    # `rect` in its name for rectified. (auto, raw, rectified)
    image_kind: "auto"
    # A calibration file to use in place of `camera_info`.
    # calibration: ""
    # Shift positions by the stereo baseline in the calibration's P, for a driver that stamps the
    # second camera's images with the first one's frame.
    apply_baseline: false
    # Of the image subscription; `auto` matches the publisher's. (auto, reliable, best_effort)
    reliability: "auto"
    # An input that is silent this long is reported. (0.1 to 3600)
    silence_s: 3.0
    # Memory for frames that wait for their turn or their partner. (1 to 65536)
    buffer_mb: 256
    # For bags: let frames wait, up to `buffer_mb`, instead of skipping to the newest.
    # every_frame: false
    # How long a message waits for the image with its stamp. (0 to 60)
    pairing_timeout_s: 1.0
    # Configure and activate at start, without a lifecycle call.
    autostart: true

/**/mapper:
  ros__parameters:
    # The map's file, continued if it exists.
    # map: "~/.ros/familiar_depth/map.yaml"
    # Add what is seen to the map; `false` only localises.
    # update_map: true
    # The frame of a new map.
    map_frame: "map"
    # The frame that `pose` is of; empty for the camera's.
    # base_frame: "base_link"
    # Publish no `pose` that odometry alone has carried, as a filter needs.
    pose_only_in_sight: false
    # Publish the transform from the map to `fixed_frame`, if no other node does.
    # publish_map_to_odom: false
    # The topics of further cameras' detections, with commas.
    more_detections: ""
    # Those of their calibrations.
    more_camera_infos: ""
    # Deviation of the odometry's position after 1 m; twice that after 4 m. (0.0001 to 1)
    odometry_drift_m: 0.01
    # Deviation of its orientation after 1 m or a turn of 1 rad, likewise. (0.001 to 45)
    odometry_drift_deg: 0.5
    # The robot drives on a level floor: height, roll and pitch hardly drift.
    level_ground: false
    # A position from objects alone that is less certain is withheld. (0.001 to 1000)
    max_fix_sd_m: 0.2
    # The model file.
    # model: "~/.ros/familiar_depth/model.npz"
    # A TF frame that stands still, such as `odom`, for a camera that moves.
    # fixed_frame: "odom"
    # How long a frame waits for the transform at its stamp. (0 to 10)
    tf_timeout_s: 0.5
    # `compressed` subscribes to `<image>/compressed`. An `image` that is remapped to a compressed
    # topic needs no setting. (raw, compressed)
    image_transport: "raw"
    # `raw` images use the calibration's K and D, `rectified` ones its P. `auto` takes a topic with
    # `rect` in its name for rectified. (auto, raw, rectified)
    image_kind: "auto"
    # A calibration file to use in place of `camera_info`.
    # calibration: ""
    # Shift positions by the stereo baseline in the calibration's P, for a driver that stamps the
    # second camera's images with the first one's frame.
    apply_baseline: false
    # Of the image subscription; `auto` matches the publisher's. (auto, reliable, best_effort)
    reliability: "auto"
    # An input that is silent this long is reported. (0.1 to 3600)
    silence_s: 3.0
    # Memory for frames that wait for their turn or their partner. (1 to 65536)
    buffer_mb: 256
    # Configure and activate at start, without a lifecycle call.
    autostart: true

/**/trainer:
  ros__parameters:
    # The model file.
    # model: "~/.ros/familiar_depth/model.npz"
    # The template folder.
    # templates: "~/.ros/familiar_depth/templates"
    # Train as soon as the node is activated.
    # train_on_start: false
    # `compressed` subscribes to `<image>/compressed`. An `image` that is remapped to a compressed
    # topic needs no setting. (raw, compressed)
    image_transport: "raw"
    # `raw` images use the calibration's K and D, `rectified` ones its P. `auto` takes a topic with
    # `rect` in its name for rectified. (auto, raw, rectified)
    image_kind: "auto"
    # A calibration file to use in place of `camera_info`.
    # calibration: ""
    # Shift positions by the stereo baseline in the calibration's P, for a driver that stamps the
    # second camera's images with the first one's frame.
    apply_baseline: false
    # Of the image subscription; `auto` matches the publisher's. (auto, reliable, best_effort)
    reliability: "auto"
    # An input that is silent this long is reported. (0.1 to 3600)
    silence_s: 3.0
    # Memory for frames that wait for their turn or their partner. (1 to 65536)
    buffer_mb: 128
    # How long a message waits for the image with its stamp. (0 to 60)
    pairing_timeout_s: 2.0
    # Configure and activate at start, without a lifecycle call.
    autostart: true

/**/visualizer:
  ros__parameters:
    # The overlay shows boxes shaded by distance, on black.
    depth_map: false
    # Publish a TF frame `<name>_<id>` for each tracked object.
    publish_tf: false
    # A TF frame that stands still, such as `odom`, for a camera that moves.
    # fixed_frame: ""
    # How long a frame waits for the transform at its stamp. (0 to 10)
    tf_timeout_s: 0.5
    # `compressed` subscribes to `<image>/compressed`. An `image` that is remapped to a compressed
    # topic needs no setting. (raw, compressed)
    image_transport: "raw"
    # `raw` images use the calibration's K and D, `rectified` ones its P. `auto` takes a topic with
    # `rect` in its name for rectified. (auto, raw, rectified)
    image_kind: "auto"
    # A calibration file to use in place of `camera_info`.
    # calibration: ""
    # Shift positions by the stereo baseline in the calibration's P, for a driver that stamps the
    # second camera's images with the first one's frame.
    apply_baseline: false
    # Of the image subscription; `auto` matches the publisher's. (auto, reliable, best_effort)
    reliability: "auto"
    # An input that is silent this long is reported. (0.1 to 3600)
    silence_s: 3.0
    # Memory for frames that wait for their turn or their partner. (1 to 65536)
    buffer_mb: 256
    # For bags: let frames wait, up to `buffer_mb`, instead of skipping to the newest.
    # every_frame: false
    # How long a message waits for the image with its stamp. (0 to 60)
    pairing_timeout_s: 1.0
    # Configure and activate at start, without a lifecycle call.
    autostart: true

/**/player:
  ros__parameters:
    # An image, a folder of images, a video or a bag.
    input: ""
    # Play the rendered demo scene, and its TF, in place of `input`.
    # demo: false
    # A calibration file; a bag's own is used without one.
    # calibration: ""
    # A bag's image topic, if it has several.
    topic: ""
    # A bag's calibration topic, if it has several.
    info_topic: ""
    # Frames a second; 0 keeps the recorded pace, or 10 for images. (0 to 1000)
    # rate_hz: 0.0
    # Start again at the end, instead of exiting.
    # loop: false
    # Stamp frames with the node's clock, or as recorded. (now, recorded)
    stamps: "now"
    # Replaces the input's frame, which is `camera` outside a bag.
    frame_id: ""
    # Configure and activate at start, without a lifecycle call.
    autostart: true

/**/replayer:
  ros__parameters:
    # The ROS 2 bag.
    # bag: ""
    # How many times faster than recorded. (0.001 to 1000)
    # rate: 1.0
    # The wait before it plays, once the nodes listen. (0 to 3600)
    # delay_s: 2.0
    # Start again at the end, instead of exiting.
    # loop: false
    # A recorded target's frame, which is left out of `/tf`.
    target_frame: "target"
    # `compressed` subscribes to `<image>/compressed`. An `image` that is remapped to a compressed
    # topic needs no setting. (raw, compressed)
    image_transport: "raw"
    # `raw` images use the calibration's K and D, `rectified` ones its P. `auto` takes a topic with
    # `rect` in its name for rectified. (auto, raw, rectified)
    image_kind: "auto"
    # A calibration file to use in place of `camera_info`.
    # calibration: ""
    # Shift positions by the stereo baseline in the calibration's P, for a driver that stamps the
    # second camera's images with the first one's frame.
    apply_baseline: false
    # Of the image subscription; `auto` matches the publisher's. (auto, reliable, best_effort)
    reliability: "auto"
    # An input that is silent this long is reported. (0.1 to 3600)
    silence_s: 3.0
    # Memory for frames that wait for their turn or their partner. (1 to 65536)
    buffer_mb: 256
    # For bags: let frames wait, up to `buffer_mb`, instead of skipping to the newest.
    # every_frame: true
    # Configure and activate at start, without a lifecycle call.
    autostart: true
