"""All templates in one numbered list, with what each stage needs to know of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..alignment.frame import Frame
from ..alignment.patterns import Grids, Shapes, make_grids
from ..alignment.repeats import find_repeats
from ..alignment.verification import Fits
from ..categories.model import CategoryModel
from ..features.database import FeatureDatabase
from ..objects import FamiliarObject
from ..pose.locator import Locator
from ..support.arrays import Floats, Ints
from ..support.pixels import is_grey
from .member_finder import MemberFinder
from .plain_objects import PlainObject, plain_objects
from .votes import middle_colours, unit_anchors


class Catalogue:
    """The templates of `objects`, numbered as in `database`.

    Attributes:
        labels: (templates,): each one's object.
        rigid: (templates,): whether that is no category, so that its pixels can be compared.
    """

    def __init__(
        self,
        objects: Sequence[FamiliarObject],
        database: FeatureDatabase,
        categories: CategoryModel | None = None,
    ) -> None:
        self.objects, self.database = objects, database
        self.category_finder = MemberFinder(categories, objects) if categories else None
        self.templates = [template for known in objects for template in known.templates]
        self.labels = np.repeat(np.arange(len(objects)), [len(o.templates) for o in objects])
        self.rigid = np.array([not objects[label].category for label in self.labels], bool)
        self.shapes = Shapes(self.templates)
        self.locator = Locator(objects, self.shapes)
        self._repeats: dict[int, Floats] = {}
        self._planes = np.array([1 if is_grey(t.image) else 3 for t in self.templates], np.int64)

    @cached_property
    def grids(self) -> Grids:
        return make_grids(self.templates, self.shapes)

    @cached_property
    def anchors(self) -> Floats:
        return unit_anchors(self.database, self.shapes)

    @cached_property
    def voting_templates(self) -> Ints:
        """(features,): each training feature's template, or -1 for backgrounds and categories."""
        templates = self.database.templates
        return np.where(np.append(self.rigid, False)[templates], templates, -1)

    @cached_property
    def middle_colours(self) -> Floats:
        return middle_colours(self.grids)

    def repeats(self, template: int) -> Floats:
        """The template's `find_repeats`, which wait until it is first seen."""
        if template not in self._repeats:
            self._repeats[template] = find_repeats(self.grids, template)
        return self._repeats[template]

    def boxes_and_labels(self, fits: Fits) -> tuple[Floats, Ints]:
        """(n, 4) and (n,): where in the frame each fit is, and of which object."""
        return self.shapes.boxes(fits.templates, fits.warps), self.labels[fits.templates]

    @cached_property
    def plain(self) -> list[PlainObject]:
        return plain_objects(self.objects, self.shapes)

    def name_of(self, template: int) -> str:
        return self.objects[self.labels[template]].name

    def planes_for(self, frame: Frame) -> Ints:
        """How many colours of each template can be compared with that frame: 3 or 1."""
        return np.minimum(self._planes, 1) if frame.is_grey else self._planes
