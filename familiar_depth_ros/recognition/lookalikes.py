"""Deciding between the repeats of a print: the turns and shifts under which it looks alike.

Two such fits agree about equally well on average, and noise would decide. So they are judged only
at the points where they differ. If those are hidden, too small to see, or not there at
all, the question stays open.
"""

from collections.abc import Sequence

import numpy as np

from ..alignment.patterns import FINE
from ..alignment.repeats import Repeat
from ..alignment.verification import Fits
from ..geometry.boxes import Box
from ..geometry.suppression import leaders
from ..support.arrays import Floats
from ..support.records import changed
from .hypothesis import Hypothesis
from .search import Search

_CLIMBS = 4
"""Each moves a repeating print by up to half its size."""
_POINTS_PER_LOG_ODDS, _POINTS_PER_COMMON_POINT = 1.5, 0.15
"""Neighbouring points disagree together, and where both fits disagree, more of it is chance."""
_DECIDED_LOG_ODDS = 6.0
"""A repeat that is so much less likely is no longer carried along."""
_WORTH_MOVING_LOG_ODDS = 0.5


def settle_repeats(hypotheses: Sequence[Hypothesis], search: Search) -> list[Hypothesis]:
    """The hypotheses at the likeliest repeats of their prints, each with those that stay open."""
    settled = [_settled(each, search) if each.fits else each for each in hypotheses]
    fitted = [each for each in settled if each.fits]
    if all(before.fits is after.fits for before, after in zip(hypotheses, settled, strict=True)):
        return settled
    # Several may have climbed to one place.
    fitted.sort(key=lambda each: -each.fits.posterior_log_odds[0])
    heads = Fits.joined([each.fits[:1] for each in fitted])
    places = leaders(*search.catalogue.boxes_and_labels(heads), False)
    kept = [each for index, each in enumerate(fitted) if places[index] == index]
    return kept + [each for each in settled if not each.fits]


def _settled(hypothesis: Hypothesis, search: Search) -> Hypothesis:
    catalogue = search.catalogue
    fit = catalogue.locator.best_first(hypothesis.fits)[:1]
    if not (repeats := catalogue.repeats(int(fit.templates[0]))):
        return hypothesis
    odds = _repeat_log_odds(fit, repeats, search)
    for _ in range(_CLIMBS):
        if not odds.max() > _WORTH_MOVING_LOG_ODDS:
            break
        warp = fit.warps @ repeats[int(odds.argmax())].move
        moved = search.verifier.fit(changed(fit, warps=warp / warp[0, 2, 2]), FINE)
        if not np.isfinite(moved.log_odds[0]):
            break
        fit, odds = moved, _repeat_log_odds(moved, repeats, search)
        box = Box(*catalogue.boxes_and_labels(fit)[0][0].tolist())
        hypothesis = changed(hypothesis.with_detection(box=box), fits=fit)
    pairs = zip(repeats, odds.tolist(), strict=True)
    return changed(
        hypothesis, repeats=tuple(pair for pair in pairs if pair[1] > -_DECIDED_LOG_ODDS)
    )


def _repeat_log_odds(fit: Fits, repeats: Sequence[Repeat], search: Search) -> Floats:
    """(repeats,): of each against the fit as it is."""
    template, warp, disagreement = int(fit.templates[0]), fit.warps[0], search.verifier.disagreement
    own = disagreement(template, warp)
    return np.array(
        [
            _log_odds(
                each.telling[0] @ own, each.telling[1] @ disagreement(template, warp @ each.move)
            )
            for each in repeats
        ]
    )


def _log_odds(against_first: float, against_second: float) -> float:
    """Of the second fit, from how many of the telling points disagree with each."""
    common = min(against_first, against_second)
    scale = _POINTS_PER_LOG_ODDS + _POINTS_PER_COMMON_POINT * common
    return float((against_first - against_second) / scale)
