"""Changed copies of frozen dataclasses, for those that each frame makes by the dozen."""

from typing import Any, TypeVar

Record = TypeVar("Record")


def changed(record: Record, **changes: Any) -> Record:
    """As `dataclasses.replace`, in a tenth of the time.

    It is only for plain records, which have no `__post_init__` and no cached property.
    """
    fields, copy = vars(record) | changes, object.__new__(type(record))
    if len(fields) > len(vars(record)):
        raise TypeError(f"{type(record).__name__} has no field {fields.popitem()[0]}")
    object.__setattr__(copy, "__dict__", fields)
    return copy
