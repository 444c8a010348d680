"""Categories as proposers. Their own classifier judges each member, so none is aligned."""

from collections.abc import Sequence

from ..detection import Detection
from .hypothesis import Hypothesis
from .search import Proposals, Search


def propose_members(search: Search) -> Proposals:
    """The categories' members anywhere in the frame."""
    found = find_members(search, search.settings.threshold)
    return Proposals(hypotheses=list(map(Hypothesis.of, found)))


def find_members(
    search: Search, threshold: float, near: Sequence[Detection] | None = None
) -> list[Detection]:
    """Those that reach `threshold`: anywhere, or only `near` these earlier ones."""
    finder, frame = search.catalogue.category_finder, search.frame
    return (
        finder.find(frame.image, frame.camera, near, threshold, search.settings) if finder else []
    )
