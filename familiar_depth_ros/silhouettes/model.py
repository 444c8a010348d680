"""What the rescorer has learnt. It is part of every model, so it imports nothing heavy."""

from dataclasses import dataclass
from enum import IntEnum

from ..support.arrays import Bytes, Flags, Floats


class Feature(IntEnum):
    """The columns of every table of features, the paper's four first. Higher is better."""

    OBJECT_COLOUR = 0
    BACKGROUND_COLOUR = 1
    SALIENCY = 2
    SHAPE = 3
    FIT = 4
    BOX_COLOUR = 5
    RIVAL_COLOUR = 6
    LEARNT_TEXTURE = 7
    LEARNT_COLOUR = 8


@dataclass(frozen=True)
class Weights:
    """How features change a score.

    The new log-odds are `detector * old log-odds + bias + features · (values - centres)`. A feature
    that could not be measured is taken to be at its centre.

    Attributes:
        features: One non-negative weight for each `Feature`.
        alpha: The overlap above which a silhouette speaks for a box (equation 11).
        margins: The detector's scores are no probabilities, and stand in for their own log-odds.
        tuned: Learnt from labelled frames, so that training must keep them.
    """

    features: tuple[float, ...] = (0.0,) * len(Feature)
    centres: tuple[float, ...] = (0.0,) * len(Feature)
    detector: float = 1.0
    bias: float = 0.0
    alpha: float = 0.8
    margins: bool = False
    tuned: bool = False


@dataclass(frozen=True, eq=False)
class Exemplars:
    """The templates of one object as the CRF sees them, and how its boxes are scored.

    Attributes:
        windows: (n, side, side, 3), each template with its surroundings.
        silhouettes: (n, side, side).
        appearance: Coefficients for `appearance.describe`, which only tuning can learn.
    """

    name: str
    windows: Bytes
    silhouettes: Flags
    weights: Weights = Weights()
    appearance: "Floats | None" = None


@dataclass(frozen=True, eq=False)
class SilhouetteModel:
    """The rescorer's part of a model.

    Attributes:
        objects: Those that have templates.
        theta: θ₁ and θ₂ of equations 4 and 5; θ₂ is negative.
    """

    objects: tuple[Exemplars, ...] = ()
    theta: tuple[float, float] = (100.0, -4.0)

    @property
    def tuned(self) -> bool:
        """Whether any object has weights from `tune`."""
        return any(entry.weights.tuned for entry in self.objects)
