"""Tracks as proposers, which find their objects again at a fraction of the cost of a search.

A track's last image only tells where its object has gone. There the templates are fitted, so that
the pose cannot drift, and it is reported only while they fit, so that a lost one is not invented.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import exp

import numpy as np

from ..alignment.verification import Fits
from ..geometry.suppression import same_place
from ..support.arrays import Floats
from ..support.records import changed
from ..tracking.track import Track
from .hypothesis import Hypothesis
from .names import NameEvidence
from .search import Proposals, Search
from .trust import Trust

_HOPEFUL_FRAMES = 2
"""For so long a lost object is fitted even where nothing looks like it, as in a blurred frame."""
_WHOLE_SHARE = 0.7
"""Of an object within the image. With less, its box is the image's rather than its own."""
_FAINT_SHARE = 0.2
"""Of the threshold: the least score that a member's past can lift above it."""


@dataclass(eq=False)
class Memory:
    """What recognition keeps of one track, whose filters know nothing of templates.

    Attributes:
        fits: Of its templates and its rivals' when it was last seen; none for a category's member.
    """

    fits: Fits = field(default_factory=Fits.none)
    names: NameEvidence = field(default_factory=NameEvidence)
    trust: Trust = field(default_factory=Trust)

    @property
    def prior_log_odds(self) -> float:
        """What its past adds to the evidence of the newest frame."""
        return self.trust.prior_log_odds(bool(self.fits))

    def learn(self, hypothesis: Hypothesis, patch: "Floats | None") -> None:
        """Note what a frame has shown of the object, and its pixels there."""
        if hypothesis.fits or not hypothesis.is_rigid:
            self.fits = hypothesis.fits
        is_whole = not hypothesis.fits or hypothesis.fits.cue("visible_share")[0] > _WHOLE_SHARE
        self.trust.update(hypothesis.log_odds, patch, is_whole)


def propose_tracks(
    tracks: Sequence[Track], memories: Mapping[Track, Memory], search: Search
) -> Proposals:
    """Each track's object where the track expects it."""
    solids = {track: solid for track in tracks if (solid := _by_print(track, search))}
    hopeful = {
        track: memories[track]
        for track in tracks
        if track not in solids
        and (track.unseen_frames <= _HOPEFUL_FRAMES or memories[track].trust.is_recognisable)
    }
    fits = [_moved_fits(track, memory) for track, memory in hopeful.items() if memory.fits]
    members = {track: memory for track, memory in hopeful.items() if not memory.fits}
    hypotheses = [*solids.values(), *_members(members, search)]
    return Proposals(tracked=Fits.joined(fits), hypotheses=hypotheses)


def _by_print(track: Track, search: Search) -> Hypothesis | None:
    """A printed solid, fitted from its last pose. Templates would lose it as it turns or is hidden.

    None for any other object, and for one with rivals: only templates tell look-alikes apart.
    """
    box, locator = track.expected_box, search.catalogue.locator
    if track.seen.rivals or not (posed := locator.track(track.seen, box, search.frame)):
        return None
    found, cues = posed
    score = 1 / (1 + exp(-cues.print_log_odds))
    return Hypothesis(changed(found, score=score), cues.print_log_odds, pose_cues=cues)


def _moved_fits(track: Track, memory: Memory) -> Fits:
    """A track's fits where it has gone, with its prior."""
    fits = memory.fits
    return changed(
        fits.carried(),
        warps=track.warp @ fits.warps,
        prior_log_odds=np.full(len(fits), memory.prior_log_odds),
    )


def _members(memories: Mapping[Track, Memory], search: Search) -> list[Hypothesis]:
    """The categories' members near these tracks, each with the prior of the track that it fits."""
    if not memories:
        return []
    near = [changed(track.seen, box=track.expected_box) for track in memories]
    hypotheses = []
    for found in search.members(search.settings.threshold * _FAINT_SHARE, near):
        priors = [
            memory.prior_log_odds
            for memory, expected in zip(memories.values(), near, strict=True)
            if same_place(found.box, expected.box)
        ]
        hypotheses.append(Hypothesis.of(found, max(priors, default=0.0)))
    return hypotheses
