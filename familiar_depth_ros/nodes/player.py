"""`player_node`: an image, a folder, a video or a bag as a camera."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from rclpy.duration import Duration
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ..errors import MediaError, SettingError
from ..geometry.camera import Camera
from ..media.frames import DEFAULT_RATE_HZ, InputFrame
from ..media.sources import open_source
from .settings import PlayerSettings
from .support.frames import transform_to
from .support.managed import ManagedNode, is_heard
from .support.messages import IMAGES, RESULTS, camera_info_message, image_message

_POLL_S = 0.05
# A subscriber that this node has discovered may not have discovered this node yet.
_SETTLING_S = 0.3
_LONGEST_PAUSE_S = 5.0


class PlayerNode(ManagedNode):
    """Plays while it is active and `image` has a subscriber, and exits at the end."""

    NAME = "player"
    SETTINGS = (PlayerSettings(),)

    def __init__(self) -> None:
        super().__init__()
        self._images = self.create_lifecycle_publisher(ImageMessage, "image", IMAGES)
        self._infos = self.create_lifecycle_publisher(CameraInfo, "camera_info", RESULTS)
        self._tf = self.create_lifecycle_publisher(TFMessage, "/tf", RESULTS)
        self._started = self._was_heard = False
        self._due_s = 0.0

    def tick(self) -> None:
        if self.configured and not self._started:
            self._started = True
            self.worker.submit(self._play_to_the_end)

    def _play_to_the_end(self) -> None:
        exit_code = 1
        with self.problems.survived():
            while not self._play() or self.settings[PlayerSettings].loop:
                pass
            self._images.wait_for_all_acked(Duration(seconds=5))
            exit_code = 0
        self.end(exit_code)

    def _play(self) -> bool:
        """Play the input once, and tell whether it ended before another was chosen."""
        chosen = _choice(self.settings[PlayerSettings])
        frames, rate_hz = _open(chosen, self._on_bad_frame)
        last: InputFrame | None = None
        for frame in frames:
            self._wait(last, frame, rate_hz)
            if _choice(self.settings[PlayerSettings]) != chosen:
                return False
            self._publish(last := frame)
        if last is None:
            raise MediaError(f"{chosen.input}: holds no readable frame")
        return True

    def _on_bad_frame(self, error: MediaError) -> None:
        self.problems.report(str(error))

    def _wait(self, last: InputFrame | None, frame: InputFrame, usual_rate_hz: float) -> None:
        interval_s = (frame.stamp_ns - last.stamp_ns) / 1e9 if last else 0.0
        if rate_hz := self.settings[PlayerSettings].rate_hz:
            interval_s = 1 / rate_hz
        elif not 0 < interval_s <= _LONGEST_PAUSE_S:
            interval_s = 1 / usual_rate_hz
        # Time that was lost is not made up with a burst.
        self._due_s = max(self._due_s + interval_s, time.monotonic())
        time.sleep(max(self._due_s - time.monotonic(), 0))
        while not (self.active and is_heard(self._images)):
            self._was_heard = False
            time.sleep(_POLL_S)
        if not self._was_heard:
            time.sleep(_SETTLING_S)
            self._was_heard, self._due_s = True, time.monotonic()

    def _publish(self, frame: InputFrame) -> None:
        settings = self.settings[PlayerSettings]
        recorded = settings.stamps == "recorded"
        stamp = Time(nanoseconds=frame.stamp_ns) if recorded else self.get_clock().now()
        header = Header(stamp=stamp.to_msg(), frame_id=settings.frame_id or frame.frame_id)
        if frame.camera_pose:
            odometry = transform_to(header.frame_id, frame.camera_pose, "odom", header.stamp)
            self._tf.publish(TFMessage(transforms=[odometry]))
        self._infos.publish(camera_info_message(frame.camera, frame.size_px, header))
        self._images.publish(image_message(frame.image, header))
        self.count_result(header)


def _choice(settings: PlayerSettings) -> PlayerSettings:
    """The settings that say what is played, without those that say how."""
    return replace(settings, rate_hz=0.0, loop=False, stamps="now", frame_id="")


def _open(
    settings: PlayerSettings, on_bad_frame: Callable[[MediaError], None]
) -> tuple[Iterable[InputFrame], float]:
    """The frames, and their usual rate."""
    if settings.demo:
        return _demo_frames(), DEFAULT_RATE_HZ
    if not settings.input:
        raise SettingError("set the parameter input to an image, a folder, a video or a bag")
    path = Path(settings.input).expanduser()
    source = open_source(path, None, settings.topic or None, _info_topic(settings))
    source.apply_baseline = True  # It is published again, for each subscriber to apply or not.
    if settings.calibration:
        file = Path(settings.calibration).expanduser()
        source.camera = Camera.load(file, source.rectified, source.apply_baseline)
    return source.frames(on_bad_frame=on_bad_frame), source.rate_hz


def _info_topic(settings: PlayerSettings) -> str | None:
    return "" if settings.calibration else settings.info_topic or None


def _demo_frames() -> Iterator[InputFrame]:
    from ..demo.scene import TOUR_COUNT  # Slow to import.

    return map(_demo_frame, range(TOUR_COUNT))


@cache
def _demo_frame(index: int) -> InputFrame:
    from ..demo.scene import demo_camera_pose, demo_shot

    shot, stamp_ns = demo_shot(index), round(index * 1e9 / DEFAULT_RATE_HZ)
    return InputFrame(
        str(index), shot.image, stamp_ns, shot.camera, camera_pose=demo_camera_pose(index)
    )
