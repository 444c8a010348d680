<?xml version="1.0"?>
<!-- The rendered demo scene, in a loop. Every argument of detector.launch.xml applies here too. -->
<launch>
  <arg name="model" default="$(env HOME)/.ros/familiar_depth/demo.npz" description="Where the demo's model is written."/>
  <arg name="rviz" default="true" description="Start RViz."/>

  <include file="$(find-pkg-share familiar_depth_ros)/launch/detector.launch.xml">
    <arg name="teach" value="false"/>
  </include>

  <executable output="screen"
              cmd="$(exec-in-pkg familiar-depth familiar_depth_ros) train $(find-pkg-share familiar_depth_ros)/models/demo -o $(var model)"/>

  <node pkg="familiar_depth_ros" exec="player_node" namespace="$(var namespace)" output="screen">
    <remap from="image" to="$(var image)"/>
    <remap from="camera_info" to="$(var camera_info)"/>
    <param name="demo" value="true"/>
    <param name="loop" value="true"/>
    <param name="rate_hz" value="15.0"/>
    <param from="$(var params_file)"/>
  </node>
</launch>
