"""`familiar-depth localize`, and the replay of a recording that `map` shares with it."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from ..batch.inputs import use_nearest_calibration
from ..batch.methods import Detecting, Moment
from ..errors import CameraError, MapError, MediaError
from ..mapping.localizer import Fix, Localizer
from ..media.frames import read_ahead
from ..media.map_files import read_map
from ..media.trajectories import write_trajectory
from ..model import Model
from ..settings import DetectorSettings, MapSettings
from ..support.ownership import check_replaceable
from ..support.wording import counted
from .options.shared import settings_from
from .paths import input_options, open_input
from .terminal import remark, with_bar


def run(arguments: Namespace) -> None:
    check_replaceable(arguments.output)
    model = Model.load(arguments.model)
    object_map = read_map(arguments.map, model.names)
    if all(each.gone for each in object_map.objects):
        raise MapError(f"{arguments.map}: holds no object to find the camera by")
    localizer = Localizer(object_map, settings_from(arguments, MapSettings))
    replay = Replay(arguments, model)
    poses = [(stamp_s, fix.pose) for stamp_s, fix in replay.through(localizer)]
    write_trajectory(arguments.output, poses)
    remark(f"a pose for {len(poses):,} of {counted(replay.frames, 'frame')}: {arguments.output}")
    replay.raise_fault()


class Replay:
    """Detects in a recording's frames, and hands each to a `Localizer` or a `Mapper` in turn."""

    def __init__(self, arguments: Namespace, model: Model) -> None:
        self._source = open_input(arguments.input, arguments)
        use_nearest_calibration(self._source, in_tree=False)
        self._track = input_options(arguments).tracks(self._source)
        self._method = Detecting(model, settings_from(arguments, DetectorSettings))
        self._faults: list[MediaError] = []
        self.frames = 0

    def through(self, localizer: Localizer) -> Iterator[tuple[float, Fix]]:
        """The stamp and the fix of each frame that gets one."""
        with (
            closing(read_ahead(self._source.frames(on_bad_frame=self._faults.append))) as read,
            with_bar(read, self._source.expected_frames, "frame") as frames,
        ):
            moments = (Moment(frame, frame.time_s, ()) for frame in frames)
            for frame, _, found in self._method.run(moments, self._track, _warn):
                if frame.camera is None:
                    cause = "a map needs a calibration: give --camera or --focal-px"
                    raise CameraError(f"{self._source.path}: {cause}")
                self.frames += 1
                if fix := localizer.update(found, frame.camera, frame.stamp_s, frame.camera_pose):
                    yield frame.stamp_s, fix

    def raise_fault(self) -> None:
        """Fail the command, once the rest is written, if frames could not be read."""
        if self._faults:
            raise self._faults[0]


def _warn(text: str) -> None:
    remark(f"warning: {text}")
