# Docking with Nav2 on a taught object's face. Give this file to detector.launch.xml, and merge its
# second section into Nav2's parameters. docs/docking.md explains it.
/**/detector:
  ros__parameters:
    max_depth_m: 4.0
    target_max_sd_deg: 10.0  # no pose at all is better than a wrong heading

docking_server:
  ros__parameters:
    controller_frequency: 50.0
    dock_plugins: [familiar_dock]
    familiar_dock:
      plugin: opennav_docking::SimpleNonChargingDock  # or SimpleChargingDock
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
      staging_x_offset: -0.7
      filter_coef: 0.0  # the detector filters; a second filter would only lag
    controller:
      k_phi: 3.0
      k_delta: 4.0  # twice Nav2's, so that the heading has settled at the dock
      v_linear_min: 0.15
      v_linear_max: 0.15
