"""All that was learnt from a template folder."""

from dataclasses import dataclass
from os import PathLike

from ..geometry.camera import Camera
from ..geometry.depth import missing_depth_reason
from ..objects import FamiliarObject
from ..recognition.categories.model import CategoryModel
from ..recognition.library import Library
from ..silhouettes.model import SilhouetteModel
from ..wording import counted
from . import storage

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Model:
    """What a `Detector` and a `Rescorer` need.

    Attributes:
        objects: With their templates.
        library: SIFT features and their classifier.
        silhouettes: The rescorer's exemplars and weights.
        categories: The gradient models of the categories, if there are any.
        notes: What training has to tell the user, such as which templates are weak.
    """

    objects: tuple[FamiliarObject, ...]
    library: Library
    silhouettes: SilhouetteModel
    categories: CategoryModel | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        """Read a model file, or raise `ModelError`."""
        return storage.load(path, cls, FORMAT_VERSION)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model atomically, or raise `ModelError` and leave the old file as it was."""
        storage.save(path, self, FORMAT_VERSION)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(known.name for known in self.objects)

    @property
    def feature_count(self) -> int:
        return len(self.library.templates)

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
