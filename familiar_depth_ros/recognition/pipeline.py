"""The one way from a frame to its objects: propose, align, pose, score, suppress.

`find` does the first two steps, and `resolve` the other three. Three types pass along:

- `Fits` are templates, each with a warp into the frame. Proposers guess them, and `cascade.py`
  aligns them.
- A `Hypothesis` is one name at one place, with its fits. A place is a cluster of boxes that overlap
  too much to be two objects.
- A `Detection` is the hypothesis that has won its place. The other names there are its rivals.

A still goes through it once. A video adds its tracks as one more proposer; see `video.py`.
"""

from collections.abc import Sequence
from math import inf

from ..alignment.verification import Fits
from ..detection import Detection
from ..geometry.suppression import same_object
from ..support.parallel import in_halves
from ..support.records import changed
from .blobs import propose_blobs
from .cascade import align_rough, align_tracked
from .chen_liu import propose_by_votes
from .cues import examine
from .feature_proposer import propose_by_features
from .hypothesis import Hypothesis, group_fits
from .lookalikes import settle_repeats
from .scoring import score
from .search import Proposals, Proposer, Search
from .suppression import contenders, suppress


def propose_members(search: Search) -> Proposals:
    """The categories' members. Their own classifier scores each, so none is aligned."""
    found = search.members(search.settings.threshold)
    return Proposals(hypotheses=list(map(Hypothesis.of, found)))


PROPOSERS: dict[str, tuple[Proposer, ...]] = {
    "verified": (propose_by_features, propose_blobs, propose_members),
    "votes": (propose_by_votes,),
}
"""The proposers of a full search, for each `DetectorSettings.method`."""

_SOLIDS_WORTH_SHARING = 4
"""So many poses gain from two threads. A face's is mostly Python, for which they take turns."""


def detect_still(search: Search) -> list[Detection]:
    """The frame's objects that reach the threshold, best first."""
    found = (each.detection for each in resolve(search, find(search)))
    return [each for each in found if each.score >= search.settings.threshold]


def find(search: Search, proposers: Sequence[Proposer] | None = None) -> list[Hypothesis]:
    """Propose and align: the unlikely hypotheses too. By default it is the full search."""
    proposals = [propose(search) for propose in proposers or PROPOSERS[search.settings.method]]
    rough = align_rough(Fits.joined([each.rough for each in proposals]), search)
    tracked = align_tracked(Fits.joined([each.tracked for each in proposals]), search)
    fitted = group_fits(Fits.joined([rough, tracked]), search.catalogue)
    return fitted + [hypothesis for each in proposals for hypothesis in each.hypotheses]


def resolve(
    search: Search, hypotheses: Sequence[Hypothesis], expected: Sequence[Detection] = ()
) -> list[Hypothesis]:
    """Pose, score and suppress: one hypothesis for each likely object, best first.

    Args:
        expected: What tracks expect in this frame. It chooses between poses that fit alike.
    """
    # A pose costs more than all of a hypothesis's fits, so a first score says which deserve one.
    wanted = contenders(judge(search, hypotheses), search.settings.threshold)
    return suppress(score(pose(search, wanted, expected)), search.settings, search.frame.size_px)


def judge(search: Search, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """The hypotheses at the likeliest repeats of their prints, scored without their poses."""
    return score(examine(settle_repeats(hypotheses, search), search))


def pose(
    search: Search, hypotheses: Sequence[Hypothesis], expected: Sequence[Detection] = ()
) -> list[Hypothesis]:
    """The hypotheses with their positions, orientations and covariances."""

    def work(part: slice) -> list[Hypothesis]:
        return [_posed(each, search, expected) for each in hypotheses[part]]

    worthwhile = _SOLIDS_WORTH_SHARING if search.catalogue.has_solids else inf
    return [each for part in in_halves(work, len(hypotheses), worthwhile) for each in part]


def _posed(hypothesis: Hypothesis, search: Search, expected: Sequence[Detection]) -> Hypothesis:
    if not hypothesis.fits:
        return hypothesis
    found = hypothesis.detection
    namesakes = [each for each in expected if each.name == found.name]
    prior = max(namesakes, key=lambda each: each.box.iou(found.box), default=None)
    prior = prior if prior and same_object(prior.box, found.box) else None
    catalogue, fits = search.catalogue, hypothesis.fits
    if hypothesis.repeats:
        found = changed(found, symmetry=catalogue.symmetry(int(fits.templates[0])))
    found, cues = catalogue.locator.locate(found, fits, hypothesis.repeats, search.verifier, prior)
    return changed(hypothesis, detection=found, pose_cues=cues)
