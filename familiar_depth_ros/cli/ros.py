"""The way to the two commands that need ROS."""

from importlib import import_module
from typing import Any

from ..errors import FamiliarDepthError


def nodes_module(name: str, purpose: str) -> Any:
    """A module of `nodes.clients`, or an error that says that `purpose` needs ROS."""
    try:
        return import_module(f"..nodes.clients.{name}", __package__)
    except ImportError as error:
        raise FamiliarDepthError(
            f"{purpose} needs ROS 2, and {error.name} is missing: "
            "source your ROS installation, or run `make env` in a checkout"
        ) from error
