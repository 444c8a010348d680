<?xml version="1.0"?>
<!-- The mapper, for a detector that is running already. -->
<launch>
  <!-- The group keeps the defaults from reaching whatever is included next. -->
  <group>
    <arg name="map" default="~/.ros/familiar_depth/map.yaml" description="The map's file, which is continued if it exists."/>
    <arg name="update_map" default="true" description="Add what is seen to the map; false only localises."/>
    <arg name="publish_map_to_odom" default="false" description="Publish the transform from the map to fixed_frame."/>
    <arg name="model" default="~/.ros/familiar_depth/model.npz" description="The detector's model file."/>
    <arg name="detections" default="detections" description="The detector's topic."/>
    <arg name="camera_info" default="camera_info" description="The topic of its camera's calibration."/>
    <arg name="calibration" default="" description="A calibration file to use in place of that topic."/>
    <arg name="fixed_frame" default="odom" description="The odometry's TF frame."/>
    <arg name="namespace" default="" description="Of the node and its outputs."/>
    <arg name="params_file" default="$(find-pkg-share familiar_depth_ros)/config/defaults.yaml"
         description="A parameter file, whose values come before these arguments."/>
    <arg name="use_sim_time" default="false" description="Take the time from /clock."/>

    <push-ros-namespace namespace="$(var namespace)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <let name="params_file" value="$(eval &quot;__import__('os').path.expanduser(r'''$(var params_file)''')&quot;)"/>

    <node pkg="familiar_depth_ros" exec="mapping_node" output="screen">
      <remap from="detections" to="$(var detections)"/>
      <remap from="camera_info" to="$(var camera_info)"/>
      <param name="map" value="$(var map)" type="str"/>
      <param name="update_map" value="$(var update_map)"/>
      <param name="publish_map_to_odom" value="$(var publish_map_to_odom)"/>
      <param name="model" value="$(var model)" type="str"/>
      <param name="calibration" value="$(var calibration)" type="str"/>
      <param name="fixed_frame" value="$(var fixed_frame)" type="str"/>
      <param from="$(var params_file)"/>
    </node>
  </group>
</launch>
