"""All templates in one numbered list, with what each stage needs to know of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..alignment.frame import Frame
from ..alignment.patterns import Grids, Shapes, make_grids
from ..alignment.repeats import Repeat, face_plane, find_repeats, symmetry_order
from ..alignment.verification import Fits, Verifier
from ..categories.model import CategoryModel
from ..features.database import FeatureDatabase
from ..geometry.symmetry import Symmetry
from ..geometry.warps import warp_points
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
        rigid: (templates,): whether that is a single object, whose pixels can be compared, and
            not a category.
        has_solids: Whether any object has a known surface.
    """

    def __init__(
        self,
        objects: Sequence[FamiliarObject],
        database: FeatureDatabase,
        categories: CategoryModel | None = None,
    ) -> None:
        self.objects, self.database = objects, database
        self.member_finder = MemberFinder(categories, objects) if categories else None
        self.templates = [template for known in objects for template in known.templates]
        self.labels = np.repeat(np.arange(len(objects)), [len(o.templates) for o in objects])
        self.rigid = np.array([not objects[label].category for label in self.labels], bool)
        self.has_solids = any(known.surface is not None for known in objects)
        self.shapes = Shapes(self.templates)
        self.locator = Locator(objects, self.shapes)
        self._repeats: dict[int, list[Repeat]] = {}
        self._planes = np.array([1 if is_grey(t.image) else 3 for t in self.templates], np.int64)

    @cached_property
    def grids(self) -> Grids:
        return make_grids(self.templates, self.shapes)

    @cached_property
    def anchors(self) -> Floats:
        """(features, 2, 3): the training features' `unit_anchors`."""
        return unit_anchors(self.database, self.shapes)

    @cached_property
    def voting_templates(self) -> Ints:
        """(features,): each training feature's template, or -1 for backgrounds and categories."""
        templates = self.database.templates
        return np.where(np.append(self.rigid, False)[templates], templates, -1)

    @cached_property
    def middle_colours(self) -> Floats:
        return middle_colours(self.grids)

    def repeats(self, template: int) -> list[Repeat]:
        """The moves under which its print looks alike. They are sought when it is first seen."""
        if template not in self._repeats:
            to_photo = self.shapes.to_template[template]
            to_units = np.linalg.solve(to_photo, face_plane(self.templates[template], to_photo))
            photo = Frame(self.templates[template].image)
            own = Verifier(self.grids, self.planes_for(photo), photo)
            self._repeats[template] = find_repeats(own, template, to_photo, to_units)
        return self._repeats[template]

    def symmetry(self, template: int) -> Symmetry | None:
        """The rolls of a flat object's print that look the same, if this template shows any."""
        face, known = self.templates[template].face, self.objects[self.labels[template]]
        order = symmetry_order(self.repeats(template))
        if order == 1 or not (face and face.settled and face.joined and known.surface is None):
            return None
        to_photo = face_plane(self.templates[template], self.shapes.to_template[template])
        x, y, w = np.linalg.solve(face.to_template, to_photo[:, 2]).tolist()
        return Symmetry((0.0, 0.0, 1.0), order, (x / w, y / w, 0.0))

    def outline_units(self, template: int) -> Floats:
        """(n, 2): the template's `outline` in its unit coordinates."""
        to_units = np.linalg.inv(self.shapes.to_template[template])
        return warp_points(to_units, self.templates[template].outline)

    def boxes_and_labels(self, fits: Fits) -> tuple[Floats, Ints]:
        """(n, 4) and (n,): where in the frame each fit is, and of which object."""
        return self.shapes.boxes(fits.templates, fits.warps), self.labels[fits.templates]

    @cached_property
    def plain(self) -> list[PlainObject]:
        """The objects that a blob of colour proposes."""
        return plain_objects(self.objects, self.shapes, self.grids.free.any(axis=(1, 2)))

    def name_of(self, template: int) -> str:
        return self.objects[self.labels[template]].name

    def planes_for(self, frame: Frame) -> Ints:
        """How many colours of each template can be compared with that frame: 3 or 1."""
        return np.minimum(self._planes, 1) if frame.is_grey else self._planes
