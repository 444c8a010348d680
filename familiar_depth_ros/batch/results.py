"""What comes of searching one recording."""

from dataclasses import dataclass, field, replace

from ..errors import MediaError
from ..media.frames import DamageError
from ..sightings import Sighting
from ..support.wording import counted


@dataclass
class Result:
    """What came of one recording.

    Attributes:
        name: The recording's.
        expected_frames: About how many frames it will have in the end, if that is known.
        bad_frames: The number that could not be read; `bad_frame` says why not, of the first.
        damage: The stretches that are lost.
        error: What ended its search early, if anything did.
        warnings: What the user should know, though nothing failed.
        timed: Whether times are seconds, and not frame numbers.
        span: The earliest and the latest time of its frames.
        sightings: If the outputs need them.
    """

    name: str
    frames: int = 0
    expected_frames: int | None = None
    detections: int = 0
    bad_frames: int = 0
    bad_frame: str = ""
    damage: list[str] = field(default_factory=list)
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    timed: bool = True
    span: tuple[float, float] = (0, 0)
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def fault(self) -> str:
        """What went wrong, in one line; empty if nothing did."""
        if self.error:
            return self.error
        skipped = self.bad_frame
        if skipped and self.frames:
            total = counted(self.frames + self.bad_frames, "frame")
            skipped += f" ({self.bad_frames:,} of {total} skipped, the rest written)"
        more = f" (and {len(self.damage) - 1:,} more)" if len(self.damage) > 1 else ""
        damage = self.damage[0] + more if self.damage else ""
        return "; ".join(filter(None, (damage, skipped)))

    @property
    def failed(self) -> bool:
        """Whether it was not read to its end, or had no readable frame."""
        return bool(self.error or (self.fault and not self.frames))

    def count(self, time: float, detections: int) -> None:
        """Note a frame that was searched."""
        first, last = self.span if self.frames else (time, time)
        self.span = min(first, time), max(last, time)
        self.frames += 1
        self.detections += detections

    def followed_by(self, part: "Result") -> "Result":
        """With the counts and the faults of the next part of a folder of images."""
        return replace(
            self,
            frames=self.frames + part.frames,
            detections=self.detections + part.detections,
            bad_frames=self.bad_frames + part.bad_frames,
            bad_frame=self.bad_frame or part.bad_frame,
            error=part.error,
            warnings=self.warnings or part.warnings,
        )

    def skip(self, error: MediaError) -> None:
        """Note a frame or a stretch that cannot be read."""
        if isinstance(error, DamageError):
            self.damage.append(str(error))
        else:
            self.bad_frames += 1
            self.bad_frame = self.bad_frame or str(error)


def one_line(error: BaseException) -> str:
    """An unexpected error as one line, with its type."""
    return " ".join(f"{type(error).__name__}: {error}".split())
