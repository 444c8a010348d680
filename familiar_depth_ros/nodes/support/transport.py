"""Room in Fast DDS's shared memory for the images that a process publishes."""

import os
from pathlib import Path

import rclpy

_VARIABLE, _OLD_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"

# A profile's transport would be added to those that the user has chosen with this.
_TRANSPORTS_VARIABLE = "FASTDDS_BUILTIN_TRANSPORTS"


def make_room_for_images() -> None:
    """Use `large_images.xml`, unless the user has set Fast DDS up. Call it before `rclpy.init`."""
    has_own_transports = os.environ.get(_TRANSPORTS_VARIABLE, "") not in ("", "DEFAULT")
    if not (has_own_transports or os.environ.keys() & {_VARIABLE, _OLD_VARIABLE}):
        is_kilted_or_later = hasattr(rclpy, "InitContextManager")
        profile = Path(__file__).with_name("large_images.xml")
        os.environ[_VARIABLE if is_kilted_or_later else _OLD_VARIABLE] = str(profile)
