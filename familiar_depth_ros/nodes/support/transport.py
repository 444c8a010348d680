"""Room in Fast DDS's shared memory for the images that a process publishes."""

import os
from pathlib import Path

import rclpy

_VARIABLE, _OLD_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"


def make_room_for_images() -> None:
    """Use `large_images.xml`, unless the user has a profile. Call it before `rclpy.init`."""
    if not os.environ.keys() & {_VARIABLE, _OLD_VARIABLE}:
        is_kilted_or_later = hasattr(rclpy, "InitContextManager")
        profile = Path(__file__).with_name("large_images.xml")
        os.environ[_VARIABLE if is_kilted_or_later else _OLD_VARIABLE] = str(profile)
