<?xml version="1.0" encoding="UTF-8"?>
<!--
  A Fast DDS profile for a process that publishes images. Fast DDS's own shared memory holds half
  a megabyte, so one VGA frame overwrites its own beginning, and the camera_info sent before it.
-->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_images</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_images</transport_id>
      </userTransports>
      <!-- A node that starts may miss this one's answer, and then waits for its next announcement. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>400000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
