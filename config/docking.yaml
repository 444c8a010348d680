# Docking with Nav2 on a taught object's face. Give this file to detector.launch.xml, and merge its
# second section into Nav2's parameters. docs/docking.md explains it.
/**/detector:
  ros__parameters:
    max_depth_m: 4.0
    target_max_sd_deg: 10.0  # no pose at all is better than a wrong heading

docking_server:
  ros__parameters:
    controller_frequency: 50.0
    dock_prestaging_tolerance: 0.25  # from further off, it drives to the staging pose first
    dock_plugins: [familiar_dock]
    familiar_dock:
      plugin: opennav_docking::SimpleNonChargingDock  # Humble has only SimpleChargingDock
      use_battery_status: false  # read by SimpleChargingDock; true if the robot reports charging
      use_external_detection_pose: true
      external_detection_timeout: 1.0
      # Nav2 drives along the dock's x, and a face's z points into it. The plugin's defaults
      # have the opposite signs, and would dock from behind.
      external_detection_rotation_roll: 1.5708
      external_detection_rotation_pitch: -1.5708
      external_detection_rotation_yaw: 0.0
      # base_link stops docking_threshold short of this: 0.40 m from the face.
      external_detection_translation_x: -0.38
      external_detection_translation_y: 0.0
      docking_threshold: 0.02
      # From the goal's dock_pose, which is the face: 1.1 m in which to steer onto the dock's axis.
      staging_x_offset: -1.5
      filter_coef: 0.0  # the detector filters; a second filter would only lag
    controller:
      # Above Nav2's 3 and 2, so that the heading settles early. More turns the face out of view.
      k_phi: 4.0
      k_delta: 6.0
      v_linear_min: 0.15
      v_linear_max: 0.15
