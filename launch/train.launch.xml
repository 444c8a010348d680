<?xml version="1.0"?>
<!-- The trainer alone: it trains from the template folder, and stays to be taught. -->
<launch>
  <!-- The group keeps the defaults from reaching whatever is included next. -->
  <group>
    <arg name="templates" default="~/.ros/familiar_depth/templates" description="The template folder."/>
    <arg name="model" default="~/.ros/familiar_depth/model.npz" description="The model file to write."/>
    <arg name="image" default="image" description="The camera's image topic, raw or compressed."/>
    <arg name="camera_info" description="Its calibration's topic; by default the one beside the image."
         default="$(eval &quot;'/'.join('$(var image)'.removesuffix('/compressed').split('/')[:-1] + ['camera_info'])&quot;)"/>
    <arg name="calibration" default="" description="A calibration file to use in place of that topic."/>
    <arg name="namespace" default="" description="Of the nodes and their outputs: one for each camera."/>
    <arg name="params_file" default="$(find-pkg-share familiar_depth_ros)/config/defaults.yaml"
         description="A parameter file, whose values come before these arguments."/>
    <arg name="use_sim_time" default="false" description="Take the time from /clock."/>

    <push-ros-namespace namespace="$(var namespace)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_remap from="image" to="$(var image)"/>
    <set_remap from="camera_info" to="$(var camera_info)"/>
    <let name="params_file" value="$(eval &quot;__import__('os').path.expanduser(r'''$(var params_file)''')&quot;)"/>

    <node pkg="familiar_depth_ros" exec="training_node" output="screen">
      <param name="train_on_start" value="true"/>
      <param name="model" value="$(var model)" type="str"/>
      <param name="templates" value="$(var templates)" type="str"/>
      <param name="calibration" value="$(var calibration)" type="str"/>
      <param from="$(var params_file)"/>
    </node>
  </group>
</launch>
