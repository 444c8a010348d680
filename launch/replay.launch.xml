<?xml version="1.0"?>
<!-- A bag, played with its clock. Every argument of detector.launch.xml applies here too. -->
<launch>
  <!-- The group keeps the defaults from reaching whatever is included next. -->
  <group>
    <arg name="bag" description="The ROS 2 bag."/>
    <arg name="rate" default="1.0" description="How many times faster than recorded."/>
    <arg name="delay_s" default="2.0" description="Before it plays, once the nodes are ready."/>
    <arg name="loop" default="false" description="Start again at its end."/>
    <arg name="image" default="image" description="The camera's image topic, raw or compressed."/>
    <arg name="target_pose" default="target_pose" description="The topic of the target's pose."/>
    <arg name="rescore" default="false" description="Put the rescorer between the detector and the visualizer."/>
    <arg name="namespace" default="" description="Of the nodes and their outputs: one for each camera."/>
    <arg name="params_file" default="$(find-pkg-share familiar_depth_ros)/config/defaults.yaml"
         description="A parameter file, whose values come before these arguments."/>
    <arg name="every_frame" default="true" description="Pause the bag while the detector is behind."/>
    <arg name="teach" default="false" description="Start the trainer, for live teaching."/>
    <arg name="use_sim_time" default="true" description="Take the time from /clock."/>

    <include file="$(find-pkg-share familiar_depth_ros)/launch/detector.launch.xml"/>

    <push-ros-namespace namespace="$(var namespace)"/>
    <let name="params_file" value="$(eval &quot;__import__('os').path.expanduser(r'''$(var params_file)''')&quot;)"/>
    <let name="answers" value="detections"/>
    <let name="answers" value="detections_rescored" if="$(var rescore)"/>

    <node pkg="familiar_depth_ros" exec="replay_node" output="screen">
      <remap from="image" to="$(var image)"/>
      <remap from="answers" to="$(var answers)"/>
      <remap from="target_pose" to="$(var target_pose)"/>
      <param name="bag" value="$(var bag)" type="str"/>
      <param name="rate" value="$(var rate)"/>
      <param name="delay_s" value="$(var delay_s)"/>
      <param name="loop" value="$(var loop)"/>
      <param name="every_frame" value="$(var every_frame)"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <param from="$(var params_file)"/>
    </node>
  </group>
</launch>
