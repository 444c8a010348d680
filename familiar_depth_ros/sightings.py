"""Many frames' detections summed up: one sighting for each track."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import inf, nan

from .detection import Detection
from .geometry.boxes import Box

_NO_BOX = Box(0, 0, 0, 0)

Sample = tuple[float, float, float, float]
"""A time, and the depth, its standard deviation and the time to collision then."""


@dataclass
class Sighting:
    """One track, or one detection that has no id. Whatever is unknown is NaN or empty.

    Times are seconds from the recording's start, or frame numbers if it has no clock.

    Attributes:
        frames: The number of those in which it was seen.
        name, score, rival, rival_score, box, best_image, best_time: Of its best frame, which has
            the highest score and then the largest box.
        crop: A picture of it in that frame, if one was asked for.
        samples: Evenly thinned, with the first and the last frame.
    """

    id: str
    first_time: float
    last_time: float = nan
    frames: int = 0
    min_depth_m: float = nan
    min_ttc_s: float = nan
    name: str = ""
    score: float = -inf
    rival: str = ""
    rival_score: float = nan
    box: Box = _NO_BOX
    best_image: str = ""
    best_time: float = nan
    crop: str = ""
    samples: list[Sample] = field(default_factory=list)


class Sightings:
    """Gathers one recording's sightings, in memory that does not grow with a track's length.

    Attributes:
        all: In the order in which they began.
    """

    def __init__(self, most_samples: int) -> None:
        self._most_samples = most_samples
        self.all: list[Sighting] = []
        self._tracks: dict[str, Sighting] = {}
        self._strides: dict[str, int] = {}

    def add(
        self,
        image_name: str,
        time: float,
        detections: Iterable[Detection],
        crop: Callable[[Box], str] | None = None,
    ) -> None:
        """Take the next frame's detections. `crop` cuts a box from that frame."""
        for found in detections:
            if (sighting := self._tracks.get(found.id)) is None:
                self.all.append(sighting := Sighting(found.id, time))
                if found.id:
                    self._tracks[found.id] = sighting
            self._sample(sighting, (time, found.depth_m, found.depth_sd_m, found.ttc_s))
            sighting.last_time, sighting.frames = time, sighting.frames + 1
            sighting.min_depth_m = _least(sighting.min_depth_m, found.depth_m)
            sighting.min_ttc_s = _least(sighting.min_ttc_s, found.ttc_s)
            if (found.score, found.box.area) > (sighting.score, sighting.box.area):
                sighting.name, sighting.score, sighting.box = found.name, found.score, found.box
                sighting.best_image, sighting.best_time = image_name, time
                rivals = [(rival.name, rival.score) for rival in found.rivals]
                sighting.rival, sighting.rival_score = rivals[0] if rivals else ("", nan)
                sighting.crop = crop(found.box) if crop else ""

    def _sample(self, sighting: Sighting, sample: Sample) -> None:
        """Keep every stride-th sample and the latest, and double the stride when they are many."""
        samples, stride = sighting.samples, self._strides.get(sighting.id, 1)
        if (sighting.frames - 1) % stride:
            samples.pop()  # It was kept only as the latest.
        elif len(samples) >= self._most_samples and len(samples) % 2:
            del samples[1::2]
            self._strides[sighting.id] = 2 * stride
        samples.append(sample)


def thinned(samples: list[Sample], most: int) -> list[Sample]:
    """At most so many, evenly spaced, with the first and the last."""
    if len(samples) <= most:
        return samples
    return [samples[round(index * (len(samples) - 1) / (most - 1))] for index in range(most)]


def _least(first: float, second: float) -> float:
    """The less of two numbers, unless only one is known."""
    return second if second < first or first != first else first
