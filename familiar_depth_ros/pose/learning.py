"""All that training finds out of an object's shape."""

from ..objects import FamiliarObject
from .faces import with_faces
from .right_angles import with_right_angles
from .solid.hull import with_hull
from .solid.joining import with_joined_views


def with_geometry(known: FamiliarObject) -> FamiliarObject:
    """The object with its templates' right angles and faces, its hull and its box."""
    return with_joined_views(with_hull(with_faces(with_right_angles(known))))
