"""The reference, the launch files and the configuration, held to the running nodes."""

import re
import runpy
from importlib.util import find_spec
from math import radians, tan
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from rig import xyz
from scipy.spatial.transform import Rotation

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.pose import Pose
from familiar_depth_ros.nodes import main
from familiar_depth_ros.nodes.support import displays
from familiar_depth_ros.nodes.support.frames import VIEW_FRAME
from familiar_depth_ros.nodes.support.messages import message_class, pose_message
from familiar_depth_ros.nodes.support.playback import OUTPUTS

ROOT = Path(__file__).parents[2]
DESCRIBED = yaml.safe_load((ROOT / "docs/reference/meanings.yaml").read_bytes())["nodes"]
LAUNCH_FILES = sorted((ROOT / "launch").glob("*.launch.xml"))
EXECUTABLES = {described["executable"]: node for node, described in DESCRIBED.items()}
ENDPOINTS = {
    (node, role, name, kind)
    for node, described in DESCRIBED.items()
    for role in ("subscribes", "publishes", "serves")
    for name, (kind, _) in described.get(role, {}).items()
}
OFFICIAL_HASHES = {
    "detections": "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "detections_3d": "RIHS01_793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
}
OF_EVERY_NODE = ("rcl_interfaces/", "lifecycle_msgs/", "type_description_", "diagnostic_msgs/")


@pytest.fixture(scope="module")
def nodes(shared_rig, demo_model_path):
    """All of them, with a subscriber to every output."""
    started = {
        name: shared_rig.start(
            name,
            model=demo_model_path,
            demo=True,
            loop=True,
            rate_hz=1,
            fixed_frame="odom",
            map=shared_rig.folder / "map.yaml",
        )
        for name in main.NODES
    }
    for node, role, name, kind in ENDPOINTS:
        if role == "publishes":
            shared_rig.listen(message_class(kind), name.replace("~", node))
    return started


def graph_of(rig, node):
    client = rig.client
    queries = {
        "subscribes": client.get_subscriber_names_and_types_by_node,
        "publishes": client.get_publisher_names_and_types_by_node,
        "serves": client.get_service_names_and_types_by_node,
    }
    if (node, rig.namespace) not in client.get_node_names_and_namespaces():
        return set()
    return {
        (node, role, name.replace(rig.topic(f"{node}/"), "~/").removeprefix(rig.topic("")), kind)
        for role, query in queries.items()
        for name, (kind,) in query(node, rig.namespace)
        if not kind.startswith(OF_EVERY_NODE)
    }


def settings_of(node):
    groups = main.node_class(node).SETTINGS
    return {name: declared for group in groups for name, declared in group.declared()}


@pytest.mark.parametrize("node", main.NODES)
def test_the_reference_lists_the_topics_and_services(shared_rig, nodes, node):
    documented = {endpoint for endpoint in ENDPOINTS if endpoint[0] == node}
    shared_rig.until(lambda: graph_of(shared_rig, node) >= documented)
    assert graph_of(shared_rig, node) == documented


@pytest.mark.skipif(not find_spec("rclpy.type_hash"), reason="Humble has no type hashes")
@pytest.mark.parametrize("topic", OFFICIAL_HASHES)
def test_the_messages_have_the_official_type_hashes(shared_rig, nodes, topic):
    name = shared_rig.topic(topic)
    (publisher,) = shared_rig.until(lambda: shared_rig.client.get_publishers_info_by_topic(name))
    assert str(publisher.topic_type_hash) == OFFICIAL_HASHES[topic]


def test_the_reference_and_the_defaults_are_up_to_date():
    script = runpy.run_path(str(ROOT / "docs" / "update_reference.py"))
    for path, text in script["files"]().items():
        assert path.read_text(encoding="utf-8") == text, "run docs/update_reference.py"


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda p: p.name)
def test_parameter_files_set_existing_parameters_to_allowed_values(path):
    for pattern, section in yaml.safe_load(path.read_bytes()).items():
        if pattern == "docking_server":  # Nav2's, which test_docking.py drives with.
            continue
        settings = settings_of(pattern.removeprefix("/**/"))
        for name, value in section["ros__parameters"].items():
            if name != "autostart":
                assert type(value) is type(settings[name].default)
                settings[name].check(name, value)


@pytest.mark.parametrize("path", LAUNCH_FILES, ids=lambda path: path.name)
def test_launch_files_use_only_what_exists(path):
    launch = ElementTree.parse(path).getroot()
    assert [element.tag for element in launch] == ["group"], "defaults would leak to the includer"
    for argument in launch.findall("group/arg"):
        assert argument.get("description")
        assert argument.get("name") != "namespace" or argument.get("default") == ""

    text = path.read_text(encoding="utf-8")
    for shared in re.findall(r"\$\(find-pkg-share familiar_depth_ros\)/([\w./]+)", text):
        assert (ROOT / shared).exists()
    included = [ROOT / each.get("file").partition(")/")[2] for each in launch.iter("include")]
    declarations = "".join(each.read_text(encoding="utf-8") for each in (path, *included))
    declared = set(re.findall(r'<(?:arg|let) name="(\w+)"', declarations))
    assert set(re.findall(r"\$\(var (\w+)\)", text)) <= {*declared, "ros_namespace"}

    for element in launch.findall(".//node[@pkg='familiar_depth_ros']"):
        node = EXECUTABLES[element.get("exec")]
        assert callable(getattr(main, element.get("exec").removesuffix("_node")))
        names = {each.get("name") for each in element.findall("param[@name]")}
        assert names <= {"use_sim_time", *settings_of(node)}
        topics = {name for owner, _, name, _ in ENDPOINTS if owner == node}
        if node == "replayer":  # It must know the names of the outputs that it moves aside.
            topics |= set(OUTPUTS)
        assert {each.get("from") for each in element.findall("remap")} <= topics


def test_a_replay_knows_every_output_of_its_nodes():
    published = {
        name
        for node, role, name, _ in ENDPOINTS
        if node in ("detector", "rescorer", "visualizer") and role == "publishes"
    }
    assert set(OUTPUTS) == published - {"/tf", "/tf_static"}


def test_rviz_shows_the_visualizers_topics_with_stock_displays():
    config = yaml.safe_load((ROOT / "config" / "familiar_depth.rviz").read_bytes())
    manager = config["Visualization Manager"]
    assert manager["Global Options"]["Fixed Frame"] == VIEW_FRAME
    published = {
        (name, kind.rpartition("/")[2])
        for node, _, name, kind in ENDPOINTS
        if node in ("visualizer", "mapper")
    }
    for display in manager["Displays"]:
        package, kind = display["Class"].split("/")
        assert package == "rviz_default_plugins"
        assert "Topic" not in display or (display["Topic"]["Value"], kind) in published


@pytest.mark.parametrize(
    ("position_m", "height_m"),
    [((0.2, 0.1, 0.5), 0.2), ((-1.2, -0.55, 3.0), 1.7), ((10.0, 0.5, 30.0), 1.5)],
)
def test_labels_are_large_and_on_screen_as_rviz_opens(position_m, height_m):
    config = yaml.safe_load((ROOT / "config" / "familiar_depth.rviz").read_bytes())
    view = config["Visualization Manager"]["Views"]["Current"]
    found = Detection("person", 0.9, Box(0, 0, 9, 9), position_m, (0.1, 0.1, 0.1))
    solid = displays.Solid(found, pose_message(Pose(position_m)), (0.5, height_m, 0.1))
    _, label = displays.markers([solid], "optical", 1.0, 0)
    from_focus_m = np.subtract(xyz(label.pose.position), (0, 0, view["Focal Point"]["X"]))
    x, y, z = Rotation.from_euler("x", view["Pitch"]).apply(from_focus_m)
    px_per_m = 550 / 2 / tan(radians(45 / 2)) / (z + view["Distance"])  # RViz's 3-D panel
    assert 16 < label.scale.z * px_per_m < 24
    assert abs(x) * px_per_m < 760 / 2 - 70
    assert abs(y) * px_per_m < 550 / 2 - 30
