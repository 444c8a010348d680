<?xml version="1.0"?>
<!-- A bag, played with its clock. Every argument of detector.launch.xml applies here too. -->
<launch>
  <!-- The group keeps the defaults from reaching whatever is included next. -->
  <group>
    <arg name="bag" description="The ROS 2 bag."/>
    <arg name="rate" default="1.0" description="How many times faster than recorded."/>
    <arg name="delay_s" default="5.0" description="Before it plays, for the nodes to start."/>
    <arg name="loop" default="false" description="Start again at its end."/>
    <arg name="every_frame" default="true" description="Let frames wait instead of skipping to the newest."/>
    <arg name="teach" default="false" description="Start the trainer, for live teaching."/>
    <arg name="use_sim_time" default="true" description="Take the time from /clock."/>

    <include file="$(find-pkg-share familiar_depth_ros)/launch/detector.launch.xml"/>

    <let name="bag" value="$(eval &quot;__import__('os').path.expanduser(r'''$(var bag)''')&quot;)"/>
    <executable output="screen" unless="$(var loop)"
                cmd="ros2 bag play $(var bag) --clock --rate $(var rate) --delay $(var delay_s)"/>
    <executable output="screen" if="$(var loop)"
                cmd="ros2 bag play $(var bag) --clock --rate $(var rate) --delay $(var delay_s) --loop"/>
  </group>
</launch>
