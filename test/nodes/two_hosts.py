"""Run by test_two_hosts.py, as root of a network namespace: `two_hosts.py MODEL FOLDER CUT_S`.

This namespace is the base station, with the rescorer and the visualizer. A second one is the robot,
with the camera and the detector. They have nothing but the cable between them.
"""

import os
import subprocess
import sys
from pathlib import Path

from rig import open_rig
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection3DArray

from familiar_depth_ros.nodes.clients.processes import running


def ip(*commands, prefix=()):
    for command in commands:
        subprocess.run([*prefix, "ip", *command.split()], check=True)


def connect(robot_pid, on_robot):
    ip(f"link add base type veth peer name robot netns {robot_pid}")
    for name, address, prefix in ("base", "192.0.2.1", ()), ("robot", "192.0.2.2", on_robot):
        ip(
            f"address add {address}/24 dev {name}",
            "link set lo up",
            f"link set {name} up",
            prefix=prefix,
        )
    # Fast DDS takes no notice of an interface that is still coming up when it starts.
    for name, prefix in ("base", ()), ("robot", on_robot):
        while b"state UP" not in subprocess.check_output([*prefix, "ip", "link", "show", name]):
            pass


def cut_and_restore(rig, on_robot, model, cut_s):
    rig.start("player", prefix=on_robot, demo=True, loop=True, rate_hz=5)
    rig.start("detector", prefix=on_robot, model=model)
    rescorer = rig.start("rescorer", model=model, silence_s=2)
    rig.start("visualizer", {"detections": "detections_rescored"})
    solids, overlays = rig.listen(Detection3DArray, "detections_3d"), rig.listen(Image, "overlay")

    def works():
        solids.clear()
        overlays.clear()
        rig.until(lambda: len(overlays) > 5 and sum(len(s.detections) == 4 for s in solids) > 5)

    works()
    ip("link set robot down", prefix=on_robot)
    rescorer.diagnosis(
        lambda status: f"nothing arrives on {rig.topic('image')}" in status["message"]
    )
    solids.clear()
    rig.spin(cut_s)
    assert not solids
    ip("link set robot up", prefix=on_robot)
    works()
    rescorer.says(f"messages arrive on {rig.topic('image')}")
    for node in rig.nodes:
        print(node.log, end="")
        assert node.process.poll() is None
        assert "internal error" not in node.log
        assert len(node.log.splitlines()) < 20


def main(model, folder, cut_s):
    links = subprocess.check_output(["ip", "-oneline", "link"]).splitlines()
    assert not any(b"state UP" in link for link in links), "this needs a network of its own"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    os.environ.pop("ROS_LOCALHOST_ONLY", None)
    # Both hosts see one /dev/shm, through which Fast DDS would bypass the cable.
    os.environ["FASTDDS_BUILTIN_TRANSPORTS"] = "UDPv4"
    for name in "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE":
        os.environ.pop(name, None)
    command = ["unshare", "--net", "sh", "-c", "echo && exec sleep infinity"]
    with running(command, stdout=subprocess.PIPE) as robot:
        robot.stdout.readline()
        on_robot = ["nsenter", f"--net=/proc/{robot.pid}/ns/net"]
        connect(robot.pid, on_robot)
        with open_rig(Path(folder)) as rig:
            cut_and_restore(rig, on_robot, model, float(cut_s))


if __name__ == "__main__":
    main(*sys.argv[1:])
