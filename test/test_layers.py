"""Imports run only towards earlier layers."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import familiar_depth_ros

ROOT = Path(familiar_depth_ros.__file__).parent
LAYERS = """
    errors settings support calibration geometry detection objects evaluation sightings features
    alignment shape pose reconstruction ranging categories tracking recognition mapping silhouettes
    model ranger rescorer detector messages drawing media templates scanning training batch demo
    nodes cli
""".split()  # noqa: SIM905
SOURCES = sorted(
    path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*.py") if path != ROOT / "__init__.py"
)


def imported(source):
    """The dotted names that a file imports, wherever in it that stands."""
    package = ".".join((ROOT.name, *Path(source).parent.parts))
    for node in ast.walk(ast.parse((ROOT / source).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def layer_of(source):
    return Path(source).parts[0].removesuffix(".py")


@pytest.mark.parametrize("layer", sorted({layer_of(source) for source in SOURCES}))
def test_a_layer_imports_no_later_one(layer):
    earlier = LAYERS[: LAYERS.index(layer) + 1]
    upward = {
        (source, name.split(".")[1])
        for source in SOURCES
        if layer_of(source) == layer
        for name in imported(source)
        if name.startswith(f"{ROOT.name}.") and name.split(".")[1] not in earlier
    }
    assert not upward


def test_only_nodes_import_rclpy():
    users = {s for s in SOURCES if any(name.split(".")[0] == "rclpy" for name in imported(s))}
    assert {layer_of(source) for source in users} == {"nodes"}
