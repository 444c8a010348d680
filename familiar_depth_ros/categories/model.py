"""What is learnt of the categories."""

from dataclasses import dataclass

from .classifier import Classifier
from .refinement import Refiner
from .scan import Filter
from .tints import Tints
from .typicality import Typicality


@dataclass(frozen=True, eq=False)
class CategoryModel:
    """The stages. `names` is in the order of the classifier's outputs."""

    names: tuple[str, ...]
    filters: tuple[Filter, ...]
    refiner: Refiner
    classifier: Classifier
    typicality: Typicality
    tints: Tints | None = None
