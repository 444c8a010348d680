"""Write the nodes' parameters into docs/nodes.md and config/defaults.yaml. Needs ROS."""

import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from familiar_depth_ros.nodes.main import NODES, node_class
from familiar_depth_ros.nodes.settings import LifecycleSettings
from familiar_depth_ros.settings import Setting

ROOT = Path(__file__).parents[1]
PAGE, DEFAULTS = ROOT / "docs" / "nodes.md", ROOT / "config" / "defaults.yaml"
TABLE_HEAD = "| Parameter | Nodes | Default | Range | Meaning |\n|---|---|---|---|---|\n"
DEFAULTS_HEAD = """\
# Every parameter at its default, written by docs/update_parameters.py. Copy it, and keep what you
# change. Those that the launch files set are commented out, since a value here would come first.
"""
SET_BY_LAUNCH = {
    "bag",
    "calibration",
    "class_ids",
    "delay_s",
    "demo",
    "every_frame",
    "fixed_frame",
    "loop",
    "map",
    "model",
    "network_fit",
    "network_height_px",
    "network_width_px",
    "publish_map_to_odom",
    "rate",
    "rate_hz",
    "sizes",
    "target",
    "templates",
    "train_on_start",
    "update_map",
}


def parameters(node: str) -> Iterator[tuple[str, str, Setting]]:
    """Each parameter's name, its default as YAML, and its declaration."""
    for group in (*node_class(node).SETTINGS, LifecycleSettings()):
        for name, declared in group.declared():
            yield name, json.dumps(getattr(group, name)), declared


def allowed(declared: Setting) -> str:
    if declared.limits:
        return "{:g} to {:g}".format(*declared.limits)
    return ", ".join(declared.choices)


def page() -> str:
    """The reference page with its table of parameters brought up to date."""
    rows: dict[tuple[str, str, Setting], list[str]] = {}
    for node in NODES:
        for parameter in parameters(node):
            rows.setdefault(parameter, []).append(node)
    table = TABLE_HEAD + "".join(
        f"| `{name}` | {'all' if len(nodes) == len(NODES) else ', '.join(nodes)} | `{default}` "
        f"| {allowed(declared)} | {declared.description} |\n"
        for (name, default, declared), nodes in rows.items()
    )
    old_table = re.escape(TABLE_HEAD) + r"(\|.*\n)*"
    return re.sub(old_table, lambda _: table, PAGE.read_text(encoding="utf-8"))


def defaults() -> str:
    """The commented parameter file."""
    lines = []
    for node in NODES:
        lines += ["", f"/**/{node}:", "  ros__parameters:"]
        for name, default, declared in parameters(node):
            comment = declared.description + (f" ({span})" if (span := allowed(declared)) else "")
            lines += (f"    # {line}" for line in textwrap.wrap(comment, 94))
            lines.append(f"    {'# ' if name in SET_BY_LAUNCH else ''}{name}: {default}")
    return DEFAULTS_HEAD + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    DEFAULTS.write_text(defaults(), encoding="utf-8")
