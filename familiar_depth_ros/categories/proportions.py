"""Evidence from a box's proportions, which the classifier cannot see: it stretches every box."""

from collections.abc import Sequence

import numpy as np

from ..objects import FamiliarObject
from ..support.arrays import Floats

_BOX_SD = 0.07  # Of a found box's log aspect ratio.
_VIEWS_SD = 0.6  # Among the views of a category. n templates leave about 1 / n of that unseen.
_MOST_PENALTY = 3.0  # In log odds, so that a clear member survives an occluder or an odd pose.


class Proportions:
    """The range of aspect ratios that each category's templates cover."""

    def __init__(self, categories: Sequence[FamiliarObject]) -> None:
        aspects = [np.log([t.box.width / t.box.height for t in c.templates]) for c in categories]
        self._narrowest, self._widest = np.array([(a.min(), a.max()) for a in aspects]).T
        self._sds = np.hypot(_BOX_SD, [_VIEWS_SD / len(each) for each in aspects])

    def likelihoods(self, boxes: Floats, size_px: tuple[int, int]) -> Floats:
        """(n, categories) for boxes (n, 4): 1 inside the range, and falling outside it.

        A side that the image's edge cuts may be as short as it likes.
        """
        aspects = np.log((boxes[:, 2] - boxes[:, 0]) / (boxes[:, 3] - boxes[:, 1]))[:, None]
        uncut = (boxes[:, :2] > 0) & (boxes[:, 2:] < size_px)
        excess = np.maximum(
            (self._narrowest - aspects) * uncut[:, :1], (aspects - self._widest) * uncut[:, 1:]
        )
        return np.exp(-np.minimum((np.maximum(excess, 0) / self._sds) ** 2 / 2, _MOST_PENALTY))
