<?xml version="1.0"?>
<!-- The rendered demo scene, in a loop. Every argument of detector.launch.xml applies here too. -->
<launch>
  <!-- The group keeps the defaults from reaching whatever is included next. -->
  <group>
    <arg name="model" default="~/.ros/familiar_depth/demo.npz" description="Where the demo's model is written."/>
    <arg name="map" default="~/.ros/familiar_depth/demo_map.yaml" description="Where the demo's map is kept."/>
    <arg name="fixed_frame" default="odom" description="The frame in which the demo's camera moves."/>
    <arg name="rviz" default="true" description="Start RViz."/>
    <arg name="image" default="image" description="The camera's image topic, raw or compressed."/>
    <arg name="camera_info" description="Its calibration's topic; by default the one beside the image."
         default="$(eval &quot;'/'.join('$(var image)'.removesuffix('/compressed').split('/')[:-1] + ['camera_info'])&quot;)"/>
    <arg name="calibration" default="" description="A calibration file to use in place of that topic."/>
    <arg name="namespace" default="" description="Of the nodes and their outputs: one for each camera."/>
    <arg name="params_file" default="$(find-pkg-share familiar_depth_ros)/config/defaults.yaml"
         description="A parameter file, whose values come before these arguments."/>
    <arg name="use_sim_time" default="false" description="Take the time from /clock."/>

    <include file="$(find-pkg-share familiar_depth_ros)/launch/detector.launch.xml">
      <arg name="teach" value="false"/>
    </include>

    <let name="model" value="$(eval &quot;__import__('os').path.expanduser(r'''$(var model)''')&quot;)"/>
    <executable output="screen"
                cmd="$(exec-in-pkg familiar-depth familiar_depth_ros) train $(find-pkg-share familiar_depth_ros)/models/demo -o $(var model)"/>

    <push-ros-namespace namespace="$(var namespace)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_remap from="image" to="$(var image)"/>
    <set_remap from="camera_info" to="$(var camera_info)"/>
    <let name="params_file" value="$(eval &quot;__import__('os').path.expanduser(r'''$(var params_file)''')&quot;)"/>

    <node pkg="familiar_depth_ros" exec="mapping_node" output="screen">
      <param name="map" value="$(var map)" type="str"/>
      <param name="model" value="$(var model)" type="str"/>
      <param name="base_frame" value="camera"/>
    </node>

    <node pkg="familiar_depth_ros" exec="player_node" output="screen">
      <param name="demo" value="true"/>
      <param name="loop" value="true"/>
      <param name="rate_hz" value="15.0"/>
      <param from="$(var params_file)"/>
    </node>
  </group>
</launch>
