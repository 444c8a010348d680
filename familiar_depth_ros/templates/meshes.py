"""Reading an object's mesh file with trimesh, which is an optional dependency."""

import re
from collections.abc import Iterable
from os import fsencode
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np

from ..errors import TemplateError
from ..media.images import list_folder
from ..objects import Surface
from ..shape.meshes import Paint

_NAMING_SUFFIXES, _NAMING_BYTES = (".mtl", ".ply", ".gltf"), 1 << 20
"""The files that name a mesh's textures, and how much of each is searched for the names."""
_MAX_FILE_BYTES = 200 << 20
"""About two million triangles, which take a few gigabytes to read."""
_SIZE_LIMITS_M = (0.005, 10.0)
"""Of the longest side. Beyond them, the unit is surely wrong."""
_MAX_TEXTURE_PX = 2048
"""A view shows no finer detail, which would only alias."""


def read_mesh(path: Path, unit_m: float) -> tuple[Surface, Paint]:
    """All parts of a mesh file as one surface in metres, or `TemplateError`."""
    mesh = _load(path)
    vertices_m = np.asarray(mesh.vertices, float) * unit_m
    if not (len(mesh.faces) and np.isfinite(vertices_m).all()):
        raise TemplateError(f"{path}: holds no triangles: a cloud of points needs meshing first")
    side_m = np.ptp(vertices_m, axis=0).max()
    if not _SIZE_LIMITS_M[0] <= side_m <= _SIZE_LIMITS_M[1]:
        raise TemplateError(
            f"{path}: with mesh_unit_m: {unit_m:g} it is {side_m:.3g} m long: "
            "give the length of its unit, such as 0.001 for millimetres"
        )
    paint = _paint(mesh.visual)
    if paint is None:
        raise TemplateError(
            f"{path}: has no texture and no vertex colours, and a plain shape cannot be found: "
            "export it with them, and keep its material and texture files beside it"
        )
    return Surface("mesh", vertices_m, np.asarray(mesh.faces, np.int32)), paint


def textures_among(images: Iterable[Path], folder: Path) -> list[Path]:
    """The images that a mesh or a material in the folder names. They are not photos."""
    text = b""
    for path in list_folder(folder):
        if path.suffix.lower() in _NAMING_SUFFIXES and path.is_file():
            with path.open("rb") as file:
                text += file.read(_NAMING_BYTES) + b"\n"

    def is_named(image: Path) -> bool:
        spellings = fsencode(image.name), quote(fsencode(image.name)).encode()
        return any(re.search(rb'[\s/\\"]' + re.escape(each), text) for each in spellings)

    return list(filter(is_named, images)) if text else []


def _load(path: Path) -> Any:
    try:
        import trimesh
    except ImportError as error:
        raise TemplateError(
            f"{path}: reading a mesh needs trimesh: pip install 'familiar_depth_ros[mesh]'"
        ) from error
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise TemplateError(
            f"{path}: is over the limit of {_MAX_FILE_BYTES >> 20} MiB: decimate it"
        )
    try:
        return trimesh.load(str(path), force="mesh", process=False)
    except Exception as error:  # Its parsers raise whatever a damaged file leads them to.
        raise TemplateError(f"{path}: cannot be read as a mesh: export it again") from error


def _paint(visual: Any) -> Paint | None:
    """None if the mesh has one colour all over, which is what trimesh gives one that has none."""
    if visual.kind == "texture":
        material = visual.material
        picture = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        if picture is None or visual.uv is None:
            return None
        texture = cv2.cvtColor(np.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)
        if (scale := _MAX_TEXTURE_PX / max(texture.shape)) < 1:
            texture = cv2.resize(texture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        paint, colours = Paint(visual.uv * (1, -1) + (0, 1), texture), texture.reshape(-1, 3)
    else:
        colours = np.asarray(visual.vertex_colors)[:, 2::-1]
        paint = Paint(colours.astype(float))
    return paint if (colours != colours[0]).any() else None
