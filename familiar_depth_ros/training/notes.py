"""What training has to tell the user about templates that will not work as hoped."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import isfinite

import cv2
import numpy as np

from ..features.database import FeatureDatabase
from ..objects import FamiliarObject, Template
from ..recognition.catalogue import Catalogue
from ..support.arrays import Floats
from ..support.pixels import to_grey

_FEW_FEATURES = 60
"""Over all views of a template."""
_FEW_MEMBERS = 8
_SAME_VIEW_CORRELATION = 0.9
_CONTRADICTING_SIZES = 1.25


def notes_on(objects: Sequence[FamiliarObject], database: FeatureDatabase) -> Iterator[str]:
    """One line for each weakness, with what would help."""
    template_count = sum(len(known.templates) for known in objects)
    counts = iter(np.bincount(database.templates + 1, minlength=template_count + 1)[1:])
    for known in objects:
        for template, count in zip(known.templates, counts, strict=False):
            if count < _FEW_FEATURES and not known.category:
                yield (
                    f"{template.source} is weak, with only {count} features: take a closer, "
                    "sharper photo of a side with print"
                )
        if not known.templates:
            yield f"{known.name} has no photo: it is not detected, but its boxes get a depth"
        elif not any(isfinite(t.metres_per_px) or t.camera_size_px for t in known.templates):
            yield (
                f"{known.name} gets no depth: in its object.yaml give distance_m and focal_px, "
                "or width_m or height_m"
            )
        if not known.category:
            yield from _contradiction(known.templates)
            yield from _undeclared_symmetry(known, database)
        elif 0 < len(known.templates) < _FEW_MEMBERS:
            yield (
                f"{known.name} is a category with only {len(known.templates)} of the "
                f"{_FEW_MEMBERS} or more templates that it needs: add other individuals and sides"
            )


def _undeclared_symmetry(known: FamiliarObject, database: FeatureDatabase) -> Iterator[str]:
    faces = tuple(each for each in known.templates if each.face and each.face.settled)
    if known.symmetry or not faces:
        return
    if symmetry := Catalogue([replace(known, templates=faces[:1])], database).symmetry(0):
        turn = f"a turn of {360 // symmetry.order}°" if symmetry.order else "any turn"
        yield (
            f"{known.name} is symmetric: it looks the same after {turn}, so its orientation gets a "
            "wide deviation; add a mark to it or, if that turn does not matter, add "
            f"`symmetry: {{axis: z, order: {symmetry.order}}}` to its object.yaml"
        )


def _contradiction(templates: Sequence[Template]) -> Iterator[str]:
    """The first two templates that show one view, but make it of different sizes."""
    looks = [(template, _normalised(thumbnail(template))) for template in templates]
    for (first, first_look), (second, second_look) in combinations(looks, 2):
        if first_look @ second_look < _SAME_VIEW_CORRELATION:
            continue
        ratio = first.metres_per_px / second.metres_per_px
        if not isfinite(ratio) and first.camera_size_px == second.camera_size_px:
            ratio = first.distance_m * second.photo_scale / (second.distance_m * first.photo_scale)
        # A slant shortens one side only.
        sides = ratio * np.divide(
            (first.box.width, first.box.height), (second.box.width, second.box.height)
        )
        if (factor := max(sides.min(), 1 / sides.max())) > _CONTRADICTING_SIZES:
            yield (
                f"{first.source} and {second.source} show one view, but their distances or sizes "
                f"differ by a factor of {factor:.2g}: correct or delete the wrong one"
            )
            return


def thumbnail(template: Template) -> Floats:
    """(144,): the grey levels in the template's box, coarsely enough to ignore a small turn."""
    x0, y0, x1, y1 = map(round, template.box)
    grey = to_grey(template.image[y0:y1, x0:x1])
    return cv2.resize(grey, (12, 12), interpolation=cv2.INTER_AREA).ravel().astype(float)


def _normalised(values: Floats) -> Floats:
    centred = values - values.mean()
    return centred / (np.linalg.norm(centred) + 1)
