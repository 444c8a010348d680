"""Changed copies of frozen dataclasses, for those that each frame makes by the dozen."""

from typing import Any, TypeVar

Record = TypeVar("Record")


def changed(record: Record, **changes: Any) -> Record:
    """As `dataclasses.replace`, in a tenth of the time.

    It is only for plain records, which have no `__post_init__` and no cached property.
    """
    if unknown := changes.keys() - vars(record).keys():
        raise TypeError(f"{type(record).__name__} has no field {unknown.pop()}")
    copy = object.__new__(type(record))
    vars(copy).update(vars(record), **changes)
    return copy
