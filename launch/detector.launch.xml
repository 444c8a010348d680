<?xml version="1.0"?>
<!-- For a robot: the detector, the visualizer, a trainer to teach, and optionally the rescorer. -->
<launch>
  <!-- The group keeps the defaults from reaching whatever is included next. -->
  <group>
    <arg name="image" default="image" description="The camera's image topic, raw or compressed."/>
    <arg name="camera_info" description="Its calibration's topic; by default the one beside the image."
         default="$(eval &quot;'/'.join('$(var image)'.removesuffix('/compressed').split('/')[:-1] + ['camera_info'])&quot;)"/>
    <arg name="calibration" default="" description="A calibration file to use in place of that topic."/>
    <arg name="namespace" default="" description="Of the nodes and their outputs: one for each camera."/>
    <arg name="params_file" default="$(find-pkg-share familiar_depth_ros)/config/defaults.yaml"
         description="A parameter file, whose values come before these arguments."/>
    <arg name="use_sim_time" default="false" description="Take the time from /clock."/>
    <arg name="model" default="~/.ros/familiar_depth/model.npz" description="The model file, which need not exist yet."/>
    <arg name="templates" default="~/.ros/familiar_depth/templates" description="The template folder that teaching adds to."/>
    <arg name="target" default="" description="The object that target_pose follows."/>
    <arg name="target_pose" default="target_pose" description="The topic of its pose."/>
    <arg name="rescore" default="false" description="Put the rescorer between the detector and the visualizer."/>
    <arg name="teach" default="true" description="Start the trainer, for live teaching."/>
    <arg name="fixed_frame" default="" description="A TF frame that stands still, such as odom, for a camera that moves."/>
    <arg name="every_frame" default="false" description="Let frames wait instead of skipping to the newest."/>
    <arg name="rviz" default="false" description="Start RViz."/>

    <push-ros-namespace namespace="$(var namespace)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_remap from="image" to="$(var image)"/>
    <set_remap from="camera_info" to="$(var camera_info)"/>
    <let name="params_file" value="$(eval &quot;__import__('os').path.expanduser(r'''$(var params_file)''')&quot;)"/>
    <set_parameter name="every_frame" value="$(var every_frame)"/>
    <let name="shown" value="detections"/>
    <let name="shown" value="detections_rescored" if="$(var rescore)"/>

    <node pkg="familiar_depth_ros" exec="detector_node" output="screen">
      <remap from="target_pose" to="$(var target_pose)"/>
      <param name="model" value="$(var model)" type="str"/>
      <param name="target" value="$(var target)" type="str"/>
      <param name="calibration" value="$(var calibration)" type="str"/>
      <param name="fixed_frame" value="$(var fixed_frame)" type="str"/>
      <param from="$(var params_file)"/>
    </node>

    <node pkg="familiar_depth_ros" exec="rescoring_node" output="screen" if="$(var rescore)">
      <param name="model" value="$(var model)" type="str"/>
      <param name="calibration" value="$(var calibration)" type="str"/>
      <param from="$(var params_file)"/>
    </node>

    <node pkg="familiar_depth_ros" exec="visualizer_node" output="screen">
      <remap from="detections" to="$(var shown)"/>
      <param name="calibration" value="$(var calibration)" type="str"/>
      <param name="fixed_frame" value="$(var fixed_frame)" type="str"/>
      <param from="$(var params_file)"/>
    </node>

    <node pkg="familiar_depth_ros" exec="training_node" output="screen" if="$(var teach)">
      <param name="model" value="$(var model)" type="str"/>
      <param name="templates" value="$(var templates)" type="str"/>
      <param name="calibration" value="$(var calibration)" type="str"/>
      <param from="$(var params_file)"/>
    </node>

    <!-- Without a fixed frame, the visualizer attaches one to the camera's, so RViz needs no TF from the robot. -->
    <let name="view_frame" value="$(eval &quot;('$(var fixed_frame)' or '$(var ros_namespace)' + '/familiar_depth_view').lstrip('/')&quot;)"/>
    <node pkg="rviz2" exec="rviz2" if="$(var rviz)"
          args="-d $(find-pkg-share familiar_depth_ros)/config/familiar_depth.rviz -f $(var view_frame)"/>
  </group>
</launch>
