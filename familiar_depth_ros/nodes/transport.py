"""Room in Fast DDS's shared memory for the images that a process publishes."""

import os
from pathlib import Path

# Kilted reads the first, Humble and Jazzy the second.
_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")


def make_room_for_images() -> None:
    """Use `large_images.xml`, unless the user has a profile. Call it before `rclpy.init`."""
    if not any(name in os.environ for name in _VARIABLES):
        profile = Path(__file__).with_name("large_images.xml")
        os.environ.update(dict.fromkeys(_VARIABLES, str(profile)))
