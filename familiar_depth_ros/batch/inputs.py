"""Opening a recording with the options and the calibration that apply to it."""

import logging
import os
from contextlib import closing
from copy import copy
from dataclasses import dataclass
from math import inf
from pathlib import Path

from ..errors import CameraError, MediaError, SettingError
from ..geometry.camera import Camera
from ..media.camera_poses import BagPoses, TrajectoryPoses
from ..media.frames import Source, ignore_fault
from ..media.images import is_litter
from ..media.sources import open_source
from ..media.tables import COLUMNS, WORLD_COLUMNS
from .tree import Recording

CALIBRATION_NAME = "camera.yaml"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class InputOptions:
    """How recordings are read. None leaves a choice to each recording.

    Attributes:
        camera: A calibration file that overrides all others.
        focal_px: Likewise, for a centred pinhole camera.
        topic, info_topic, proposals_topic: A bag's images, calibration and detections.
        track: Follow objects; by default in videos and bags.
        fps: The rate of images, which have no time without it, and of a written video.
        start_s, end_s: The stretch to read, from each recording's first frame.
        odometry: A TUM file of the camera's poses; `{input}` stands for the recording's name.
        fixed_frame: The frame in which a bag's TF gives the camera's poses.
    """

    camera: Path | None = None
    focal_px: float | None = None
    rectified: bool | None = None
    apply_baseline: bool = False
    topic: str | None = None
    info_topic: str | None = None
    proposals_topic: str | None = None
    track: bool | None = None
    fps: float | None = None
    start_s: float = 0.0
    end_s: float = inf
    odometry: Path | None = None
    fixed_frame: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < self.end_s:
            raise SettingError("the start must be 0 or later, and the end must come after it")
        if self.camera and self.focal_px:
            raise SettingError("give a calibration or a focal length, not both")
        if self.odometry and self.fixed_frame:
            raise SettingError("give an odometry file or a fixed frame, not both")

    @property
    def has_camera_poses(self) -> bool:
        return bool(self.odometry or self.fixed_frame)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of a table of the results."""
        return (*COLUMNS, *WORLD_COLUMNS) if self.has_camera_poses else COLUMNS

    @property
    def is_whole(self) -> bool:
        return (self.start_s, self.end_s) == (0, inf)

    def is_timed(self, source: Source) -> bool:
        """Whether the frames' stamps are true. An assumed rate would give wrong speeds."""
        return source.consecutive or self.fps is not None

    def tracks(self, source: Source) -> bool:
        return source.consecutive if self.track is None else self.track


def open_recording(recording: Recording, options: InputOptions) -> Source:
    """Its frames with their calibration, or `MediaError` or `CameraError`."""
    source: Source
    if recording.pictures:
        source = copy(recording.pictures)
    else:
        info_topic = "" if options.camera or options.focal_px else options.info_topic
        source = open_source(recording.path, None, options.topic, info_topic)
    if not (options.is_whole or options.is_timed(source)):
        raise MediaError(f"{source.path}: images have no time to start or end at without --fps")
    source.start_s, source.end_s = options.start_s, options.end_s
    source.rate_hz = options.fps or source.rate_hz
    source.focal_px = options.focal_px
    source.apply_baseline = options.apply_baseline
    if options.rectified is not None:
        source.rectified = options.rectified
    if options.camera:
        source.camera = Camera.load(options.camera, source.rectified, source.apply_baseline)
    if options.odometry:
        if not options.is_timed(source) and source.length != 1:
            raise MediaError(f"{source.path}: images have no stamps for --odometry without --fps")
        source.camera_poses = TrajectoryPoses(Path(recording.fill(str(options.odometry))))
    elif options.fixed_frame:
        if not (topic := getattr(source, "topic", None)):
            raise MediaError(f"{source.path}: only a bag has TF for --fixed-frame; use --odometry")
        source.camera_poses = BagPoses(source.path, topic, options.fixed_frame)
    return source


def use_nearest_calibration(source: Source, in_tree: bool) -> None:
    """Give a source that has no calibration the one in its folder or above, if there is one.

    One that does not fit fails a recording `in_tree`. A recording that was named itself may lie
    under another camera's file by chance, and goes without.
    """
    if source.camera or source.focal_px or source.has_calibration:
        return
    if (path := nearest_calibration(source.path)) is None:
        return
    try:
        source.camera = Camera.load(path, source.rectified, source.apply_baseline)
        with closing(source.frames(on_bad_frame=ignore_fault)) as frames:
            next(frames, None)  # Which is checked against the calibration.
    except CameraError as error:
        if in_tree:
            raise CameraError(f"{error} (the nearest calibration is {path})") from error
        source.camera = None
        _log.warning("%s is not used: %s", path, error)
    else:
        _log.info("%s: calibrated by %s", source.path, path)


def nearest_calibration(path: Path) -> Path | None:
    """The `camera.yaml` in the folder of `path`, or in the nearest one above.

    That of a link's target goes first, since a link may gather recordings of any camera. A hidden
    folder, in which git-annex and DVC keep their files, tells nothing of the camera.
    """
    target = Path(os.path.realpath(path))
    # A path that begins with `..` does not lie under the working folder.
    given = target if ".." in path.parts else path.absolute()
    is_stored = any(map(is_litter, set(target.parts) - set(given.parts)))
    folders = (*(() if is_stored else (target, *target.parents)), given, *given.parents)
    return next(filter(Path.is_file, (folder / CALIBRATION_NAME for folder in folders)), None)
