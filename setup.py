"""Packaging for colcon and pip alike. What package.xml states is read from there."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "familiar_depth_ros"
NODES = (
    "detector",
    "mapping",
    "player",
    "ranging",
    "replay",
    "rescoring",
    "training",
    "visualizer",
)
manifest = ElementTree.parse("package.xml")


def shared(*folders):
    """`data_files` entries that put each folder's tree under share/<package>."""
    files = sorted(path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return [(f"share/{NAME}/{path.parent}", [str(path)]) for path in files]


setup(
    name=NAME,
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    maintainer=manifest.findtext("maintainer"),
    maintainer_email=manifest.find("maintainer").get("email"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        f"{NAME}.alignment": ["*.json"],
        f"{NAME}.recognition": ["*.json"],
        f"{NAME}.drawing": ["report.*"],
        f"{NAME}.support": ["*.json"],
        f"{NAME}.nodes.support": ["*.xml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml", "resource/command_on_path.dsv"]),
        (f"share/{NAME}/config", [f"{NAME}/nodes/support/large_images.xml"]),
        *shared("config", "launch", "models"),
    ],
    install_requires=[
        "av>=8.1",
        "matplotlib",
        "numba>=0.55,<0.69",  # support/kernel_cache.py uses private parts of it.
        "numba>=0.59; platform_machine == 'aarch64'",
        "numpy>=1.21",
        "opencv-python-headless>=4.5.4",
        "pillow",
        "PyYAML",
        "ruamel.yaml>=0.17.16",
        "scikit-image>=0.18",
        "scipy>=1.8",
        "tqdm",
    ],
    extras_require={
        "bags": ["rosbags>=0.11.9"],
        "benchmarks": ["faiss-cpu", "pupil-apriltags", "scikit-learn"],
        "cluster": ["distributed>=2024.1"],
        "mesh": ["trimesh>=4"],
        "test": ["pytest"],
    },
    entry_points={
        "console_scripts": [
            f"familiar-depth = {NAME}.cli.main:main",
            *(f"{node}_node = {NAME}.nodes.main:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)
