"""Imports run only towards earlier layers, and only to the modules that a package declares."""

import ast
from importlib import import_module
from importlib.util import find_spec, resolve_name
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
PACKAGES = {
    ".".join((ROOT.name, *path.parent.parts)): path.parent
    for path in map(Path, SOURCES)
    if path.name == "__init__.py"
}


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


def undeclared(source, name):
    """Whether a file's import of a dotted name enters a package by what its `__all__` lacks."""
    parts = name.split(".")
    return any(
        parts[depth] not in import_module(package).__all__
        for depth in range(1, len(parts))
        if (package := ".".join(parts[:depth])) in PACKAGES
        and not Path(source).is_relative_to(PACKAGES[package])
    )


def test_a_package_is_entered_only_by_what_it_declares():
    found = {(s, name) for s in SOURCES for name in imported(s) if undeclared(s, name)}
    # The `__all__` of `batch` is the users' interface, and the commands need more than users do.
    assert not {
        (s, name) for s, name in found if (layer_of(s), name.split(".")[1]) != ("cli", "batch")
    }


def test_an_undeclared_import_is_noticed():
    private = f"{ROOT.name}.tracking.kalman.ImmFilter"
    assert undeclared("detector.py", private)
    assert not undeclared("tracking/tracker.py", private)
    assert not undeclared("detector.py", f"{ROOT.name}.tracking.tracker.Tracker")


@pytest.mark.parametrize("package", PACKAGES)
def test_all_that_a_package_declares_exists(package):
    module = import_module(package)
    assert all(hasattr(module, name) or find_spec(f"{package}.{name}") for name in module.__all__)


def test_only_nodes_import_rclpy():
    users = {s for s in SOURCES if any(name.split(".")[0] == "rclpy" for name in imported(s))}
    assert {layer_of(source) for source in users} == {"nodes"}
