"""What is learnt of the categories."""

from dataclasses import dataclass

from .judge import Judge
from .refinement import Refiner
from .scan import Filter


@dataclass(frozen=True, eq=False)
class CategoryModel:
    """The three stages. `names` is in the order of the judge's outputs."""

    names: tuple[str, ...]
    filters: tuple[Filter, ...]
    refiner: Refiner
    judge: Judge
