"""ROS messages to arrays and back, for nodes and bags alike."""
