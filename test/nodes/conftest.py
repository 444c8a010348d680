"""Every test here talks to real node processes over DDS, on this host, in a domain of its own."""

import os

import pytest
from rig import open_rig

from familiar_depth_ros.demo.scene import demo_shot
from familiar_depth_ros.nodes.clients.processes import stay_on_this_host
from familiar_depth_ros.nodes.support.messages import make_room_for_images


@pytest.fixture(scope="session", autouse=True)
def private_domain(tmp_path_factory):
    stay_on_this_host()
    make_room_for_images()
    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))


@pytest.fixture
def rig(tmp_path):
    with open_rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    """For the tests of a module that can do with one process between them."""
    with open_rig(tmp_path_factory.mktemp("rig")) as rig:
        yield rig


@pytest.fixture(scope="session")
def shot():
    """A frame of the demo, with all four objects."""
    return demo_shot(0)
