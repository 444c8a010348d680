"""All that training finds out of an object's shape."""

from ..objects import FamiliarObject
from ..shape.hull import with_surface
from .faces import with_faces
from .joining import with_joined_views
from .right_angles import with_right_angles


def with_geometry(known: FamiliarObject) -> FamiliarObject:
    """The object with its templates' right angles and faces, its surface and its box."""
    return with_joined_views(with_surface(with_faces(with_right_angles(known))))
