"""Reading a template folder: a folder of photos for each object, and perhaps `background/`."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import isnan
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import MediaError, TemplateError
from ..media.images import list_folder, list_images
from ..objects import FamiliarObject, Surface, Template
from ..shape.meshes import mesh_views
from ..shape.surfaces import box, cylinder, simplified_mesh
from ..support.arrays import Image
from ..support.progress import Progress, silent
from ..support.yaml_files import suggestion
from .crops import check_crop
from .description import DESCRIPTION_NAME, Description, PhotoFacts, composed, read_description
from .meshes import read_mesh, textures_among
from .photos import read_background, read_template

BACKGROUND_NAMES = ("background", "backgrounds")
MAX_PHOTOS = 2000
MAX_OBJECTS_TIMES_PHOTOS = 40_000
"""The classifier keeps a coefficient for each object and each feature of each photo."""
MAX_KEPT_BYTES = 512 << 20
TAUGHT_FILE = re.compile(r"taught_(?P<lesson>[0-9]+)(_[0-9]+)?(?P<mask>\.mask)?\.(png|jpg)")
"""Such a photo may simply be deleted: its entry and its mask are then ignored."""
_SHAPE_NEEDS = {
    "thickness_m": "a photo of the front with corners_px, a size and focal_px",
    "diameter_m": "height_m and a photo with a pose, which `teach --diameter` saves",
}
_MASK_ENDING = ".mask"
_READERS = 2  # Each holds a whole photo in memory.


@dataclass(frozen=True, eq=False)
class TemplateFolder:
    """What a template folder holds.

    Attributes:
        objects: In the order of their names.
        backgrounds: The pictures that show none of them.
        key: The `folder_key` of its path.
    """

    objects: tuple[FamiliarObject, ...]
    backgrounds: tuple[Image, ...]
    key: str = ""


@dataclass(frozen=True)
class _Listed:
    """An object whose photos have been found but not yet read."""

    name: str
    description: Description
    folder: Path
    readers: list[Callable[[], Template]]


def read_folder(
    path: str | PathLike[str], progress: Progress = silent, may_be_empty: bool = False
) -> TemplateFolder:
    """Read every photo, or raise a `TemplateError` that names the first bad file."""
    try:
        listed, background_paths = _list_templates(Path(path))
        if not (listed or may_be_empty):
            raise TemplateError(
                f"{path}: no objects: each needs a folder of its own, with its photos"
            )
        readers: list[Callable[[], Any]] = [read for entry in listed for read in entry.readers]
        readers += [partial(read_background, each) for each in background_paths]
        results = iter(_read_all(Path(path), readers, progress))
        objects = tuple(_object(each, [next(results) for _ in each.readers]) for each in listed)
    except MediaError as error:
        raise TemplateError(str(error)) from error
    except OSError as error:
        raise TemplateError(f"{error.filename}: {error.strerror}") from error
    return TemplateFolder(objects, tuple(results), folder_key(path))


def folder_key(path: str | PathLike[str]) -> str:
    """Tells one template folder from another, without giving its path away to a model's readers."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:16]


def list_subfolders(root: Path) -> list[Path]:
    """The objects' folders and the background's."""
    return [path for path in list_folder(root) if path.is_dir()]


def check_photo_count(root: Path, added: int = 0) -> None:
    """Raise `TemplateError` if the folder, with `added` more photos, is over the limit."""
    count = added + sum(
        not _is_mask(path) for folder in list_subfolders(root) for path in list_images(folder)
    )
    if count > MAX_PHOTOS:
        raise TemplateError(f"{root}: {count} photos are over the limit of {MAX_PHOTOS}")


def find_description(folder: Path) -> Path | None:
    """The folder's `object.yaml`. One that is misnamed is an error, as its depths would be lost."""
    if (folder / DESCRIPTION_NAME).exists():
        return folder / DESCRIPTION_NAME
    for path in list_folder(folder):
        if re.fullmatch(r".*\.ya?ml(\.txt)?|object\.txt", path.name, re.IGNORECASE):
            raise TemplateError(f"{path}: must be named {DESCRIPTION_NAME}")
    return None


def _list_templates(root: Path) -> tuple[list[_Listed], list[Path]]:
    check_photo_count(root)
    if (root / DESCRIPTION_NAME).exists():
        raise TemplateError(
            f"{root / DESCRIPTION_NAME}: belongs in an object's folder; "
            "train on the folder that holds the objects' folders"
        )
    listed: dict[str, _Listed] = {}
    backgrounds = []
    for folder in list_subfolders(root):
        if folder.name.lower() in BACKGROUND_NAMES:
            backgrounds += [path for path in list_images(folder) if not _is_mask(path)]
        elif composed(folder.name) in listed:
            raise TemplateError(f"{folder}: another folder's name looks just the same")
        elif entry := _list_object(folder):
            listed[entry.name] = entry
    photos = sum(len(entry.readers) for entry in listed.values())
    if len(listed) * photos > MAX_OBJECTS_TIMES_PHOTOS:
        raise TemplateError(
            f"{root}: {len(listed)} objects times {photos} photos are over the limit of "
            f"{MAX_OBJECTS_TIMES_PHOTOS}: use fewer photos, or several models"
        )
    return list(listed.values()), backgrounds


def _list_object(folder: Path) -> _Listed | None:
    """None if all that the folder held were taught photos, which have since been deleted."""
    name = composed(folder.name)
    if not name.isprintable():
        raise TemplateError(f"{str(folder)!a}: the name is not printable UTF-8 text: rename it")
    # Teaching describes a photo and then adds it, so in this order none is seen undescribed.
    images = list_images(folder)
    textures = textures_among(images, folder)
    photos = _photos_with_masks([image for image in images if image not in textures])
    description_path = find_description(folder)
    description = read_description(description_path) if description_path else Description()
    if textures and not description.mesh:
        raise TemplateError(
            f"{textures[0]}: is a mesh's texture, not a photo: name the mesh in "
            f"{DESCRIPTION_NAME}, as in `mesh: {name}.obj`"
        )
    names = {composed(photo.name): photo for photo in photos}
    for described in description.images:
        if described not in names and not TAUGHT_FILE.fullmatch(described):
            raise TemplateError(
                f"{description_path}: there is no image {described!r}{suggestion(described, names)}"
            )
    if not (photos or description.mesh) and isnan(description.object_height_m):
        if description.images:
            return None
        raise TemplateError(f"{folder}: no images, and no {DESCRIPTION_NAME} with object_height_m")
    readers: list[Callable[[], Template]] = [
        partial(_read_checked, photo, photos[photo], description.facts(each), f"{name}/{each}")
        for each, photo in names.items()
    ]
    return _Listed(name, description, folder, readers)


def _object(entry: _Listed, photos: list[Template]) -> FamiliarObject:
    """With the surface that its description gives, and the views of its mesh."""
    description, where = entry.description, entry.folder / DESCRIPTION_NAME
    facts = [description.facts(photo.source.partition("/")[2]) for photo in photos]
    # The last lesson counts, so that a wrong size is mended by teaching it again.
    surface = next(filter(None, map(_stated_shape, facts[::-1], photos[::-1])), None)
    if description.mesh:
        mesh, paint = read_mesh(entry.folder / description.mesh, description.mesh_unit_m)
        photos = [*photos, *mesh_views(mesh, paint, f"{entry.name}/{description.mesh}")]
        surface = simplified_mesh(mesh.vertices_m, mesh.triangles)
    for key, needs in _SHAPE_NEEDS.items():
        if not surface and any(getattr(each, key) for each in facts):
            raise TemplateError(f"{where}: {key} needs {needs}")
    if surface and description.category:
        raise TemplateError(f"{where}: a category has no one shape, and so no {surface.kind}")
    return FamiliarObject(
        entry.name,
        tuple(photos),
        description.category,
        description.object_height_m,
        surface=surface,
        symmetry=description.symmetry,
    )


def _stated_shape(facts: PhotoFacts, photo: Template) -> Surface | None:
    """The box whose front a photo shows, or the cylinder whose pose it states."""
    if facts.diameter_m and facts.height_m and photo.pose is not None:
        return cylinder(facts.diameter_m, facts.height_m)
    if facts.thickness_m and photo.face_size_m and photo.pose is not None:
        return box(*photo.face_size_m, facts.thickness_m)
    return None


def _read_checked(path: Path, mask_path: Path | None, facts: PhotoFacts, source: str) -> Template:
    template = read_template(path, mask_path, facts, source)
    check_crop(path, template, facts)
    return template


def _is_mask(path: Path) -> bool:
    return path.stem.lower().endswith(_MASK_ENDING)


def _photos_with_masks(images: Sequence[Path]) -> dict[Path, Path | None]:
    """Pair `shelf.jpg` with `shelf.mask.png` or `shelf.jpg.mask.png`."""
    masks = {composed(path.stem[: -len(_MASK_ENDING)]): path for path in images if _is_mask(path)}
    photos = {
        path: masks.get(composed(path.name)) or masks.get(composed(path.stem))
        for path in images
        if not _is_mask(path)
    }
    stems = {photo.stem for photo in photos}
    for photo in photos:
        if photo.stem.lower().endswith(("_mask", "-mask")) and photo.stem[:-5] in stems:
            raise TemplateError(f"{photo}: if it is a mask, name it {photo.stem[:-5]}.mask.png")
    used = set(photos.values())
    for stem, mask in masks.items():
        if mask not in used and not TAUGHT_FILE.fullmatch(mask.name):
            raise TemplateError(f"{mask}: there is no photo {stem!r}{suggestion(stem, stems)}")
    return photos


def _read_all(root: Path, readers: Sequence[Callable[[], Any]], progress: Progress) -> list[Any]:
    results, kept_bytes = [], 0
    pool = ThreadPoolExecutor(_READERS)
    try:
        for result in pool.map(lambda read: read(), readers):
            results.append(result)
            kept_bytes += (result.image if isinstance(result, Template) else result).nbytes
            if kept_bytes > MAX_KEPT_BYTES:
                raise TemplateError(
                    f"{root}: even when shrunk, the photos are over the limit of "
                    f"{MAX_KEPT_BYTES >> 20} MiB: use fewer"
                )
            progress("reading photos", len(results) / len(readers))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
