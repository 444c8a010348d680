"""All that was learnt from a template folder."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from .categories.model import CategoryModel
from .features.cover_tree import CoverTree
from .features.database import FeatureDatabase
from .geometry.camera import Camera
from .objects import FamiliarObject
from .pose.depth import missing_depth_reason
from .reconstruction.faces import with_faces
from .shape.hull import with_surface
from .silhouettes.model import SilhouetteModel
from .support import storage
from .support.wording import counted

FORMAT_VERSION = 4
"""Every change of a stored field raises it, and adds a step to `_MIGRATIONS`."""


def _rename_format_1(manifest: dict[str, Any]) -> None:
    manifest["database"] = manifest.pop("library")
    if categories := manifest["categories"]:
        categories["classifier"] = categories.pop("judge")


def _complete_format_1(model: "Model") -> "Model":
    """It holds its photos, from which the faces are found again."""
    return replace(model, objects=tuple(map(with_faces, model.objects)))


def _rename_format_2(manifest: dict[str, Any]) -> None:
    for known in manifest["objects"]:
        known.pop("hull", None)


def _complete_format_2(model: "Model") -> "Model":
    """Its hulls were loose points. They are carved again, as triangles, from its posed views."""
    return replace(model, objects=tuple(map(with_surface, model.objects)))


def _rename_format_3(manifest: dict[str, Any]) -> None:
    manifest["database"]["classifier"]["tree"].pop("levels", None)


def _complete_format_3(model: "Model") -> "Model":
    """Its cover tree would need twice as long a search, and is built again."""
    classifier = model.database.classifier
    tree = CoverTree.build(classifier.tree.points[classifier.tree.indices.argsort()])
    return replace(
        model, database=replace(model.database, classifier=replace(classifier, tree=tree))
    )


_MIGRATIONS = {
    1: storage.Migration(_rename_format_1, _complete_format_1),
    2: storage.Migration(_rename_format_2, _complete_format_2),
    3: storage.Migration(_rename_format_3, _complete_format_3),
}


@dataclass(frozen=True, eq=False)
class Model:
    """What a `Detector` and a `Rescorer` need.

    Attributes:
        objects: With their templates.
        database: SIFT features and their classifier.
        silhouettes: The rescorer's exemplars and weights, once they are tuned. If there are
            none, a `Rescorer` learns them from the templates.
        categories: The gradient models of the categories, if there are any.
        notes: What training has to tell the user, such as which templates are weak.
        folder_key: `TemplateFolder.key` of the folder that it was learnt from; empty if unknown.
    """

    objects: tuple[FamiliarObject, ...]
    database: FeatureDatabase
    silhouettes: SilhouetteModel
    categories: CategoryModel | None = None
    notes: tuple[str, ...] = ()
    folder_key: str = ""

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        """Read a model file, or raise `ModelError`."""
        return storage.load(path, cls, FORMAT_VERSION, _MIGRATIONS)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model atomically, or raise `ModelError` and leave the old file as it was."""
        storage.save(path, self, FORMAT_VERSION)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(known.name for known in self.objects)

    @property
    def feature_count(self) -> int:
        return len(self.database.templates)

    def summary(self) -> str:
        """One line on what the model holds."""
        counts = {
            "object": len(self.objects),
            "template": sum(len(known.templates) for known in self.objects),
            "feature": self.feature_count,
        }
        return ", ".join(counted(count, noun) for noun, count in counts.items())

    def depth_warning(self, camera: Camera | None, image_size_px: tuple[int, int]) -> str | None:
        """Why some objects get no depth in such images although their size is known, or None."""
        return missing_depth_reason(self.objects, camera, image_size_px)
