<?xml version="1.0"?>
<!-- Metres and speeds for another detector's boxes: the ranger and the visualizer. -->
<launch>
  <!-- The group keeps the defaults from reaching whatever is included next. -->
  <group>
    <arg name="detections" default="detections" description="The other detector's topic."/>
    <arg name="image" default="image" description="The camera's image topic, raw or compressed."/>
    <arg name="camera_info" description="Its calibration's topic; by default the one beside the image."
         default="$(eval &quot;'/'.join('$(var image)'.removesuffix('/compressed').split('/')[:-1] + ['camera_info'])&quot;)"/>
    <arg name="calibration" default="" description="A calibration file to use in place of that topic."/>
    <arg name="namespace" default="" description="Of the nodes and their outputs: one for each camera."/>
    <arg name="params_file" default="$(find-pkg-share familiar_depth_ros)/config/defaults.yaml"
         description="A parameter file, whose values come before these arguments."/>
    <arg name="use_sim_time" default="false" description="Take the time from /clock."/>
    <arg name="class_ids" default="none" description="What a class that is a number means."/>
    <arg name="network_width_px" default="0" description="Width of the picture that the boxes are in; 0 if that is the image."/>
    <arg name="network_height_px" default="0" description="Its height, likewise."/>
    <arg name="network_fit" default="stretch" description="How the image became that picture."/>
    <arg name="sizes" default="" description="A YAML file that overrides and extends the built-in sizes."/>
    <arg name="fixed_frame" default="" description="A TF frame that stands still, such as odom, for a camera that moves."/>
    <arg name="every_frame" default="false" description="Let frames wait instead of skipping to the newest."/>
    <arg name="rviz" default="false" description="Start RViz."/>

    <push-ros-namespace namespace="$(var namespace)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_remap from="image" to="$(var image)"/>
    <set_remap from="camera_info" to="$(var camera_info)"/>
    <let name="params_file" value="$(eval &quot;__import__('os').path.expanduser(r'''$(var params_file)''')&quot;)"/>
    <set_parameter name="every_frame" value="$(var every_frame)"/>

    <node pkg="familiar_depth_ros" exec="ranging_node" output="screen">
      <remap from="detections" to="$(var detections)"/>
      <param name="calibration" value="$(var calibration)" type="str"/>
      <param name="class_ids" value="$(var class_ids)" type="str"/>
      <param name="network_width_px" value="$(var network_width_px)"/>
      <param name="network_height_px" value="$(var network_height_px)"/>
      <param name="network_fit" value="$(var network_fit)" type="str"/>
      <param name="sizes" value="$(var sizes)" type="str"/>
      <param name="fixed_frame" value="$(var fixed_frame)" type="str"/>
      <param from="$(var params_file)"/>
    </node>

    <node pkg="familiar_depth_ros" exec="visualizer_node" output="screen">
      <remap from="detections" to="detections_ranged"/>
      <param name="calibration" value="$(var calibration)" type="str"/>
      <param name="fixed_frame" value="$(var fixed_frame)" type="str"/>
      <param from="$(var params_file)"/>
    </node>

    <!-- Without a fixed frame, the visualizer attaches one to the camera's, so RViz needs no TF from the robot. -->
    <let name="view_frame" value="$(eval &quot;('$(var fixed_frame)' or '$(var ros_namespace)' + '/familiar_depth_view').lstrip('/')&quot;)"/>
    <node pkg="rviz2" exec="rviz2" if="$(var rviz)"
          args="-d $(find-pkg-share familiar_depth_ros)/config/familiar_depth.rviz -f $(var view_frame)"/>
  </group>
</launch>
