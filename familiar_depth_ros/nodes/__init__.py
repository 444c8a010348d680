"""The ROS 2 nodes: the only place that imports rclpy.

Start in `detector.py`. Each node has one module, and `main.py` makes the executables of them.
"""

__all__ = ["clients", "settings"]
