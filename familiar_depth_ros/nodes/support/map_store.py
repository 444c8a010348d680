"""The map that a node works with, kept in step with its file."""

import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from math import inf
from pathlib import Path

from ...detection import Detection
from ...errors import MapError
from ...geometry.camera import Camera
from ...geometry.pose import Pose
from ...mapping.localizer import Fix, Localizer
from ...mapping.mapper import Mapper
from ...mapping.object_map import ObjectMap
from ...media.map_files import keep_copy, read_map, write_map
from ...settings import MapSettings
from ...support.wording import counted
from ..settings import FixedFrameSettings, MapperSettings
from .inputs import file_version
from .managed import ManagedNode

_SAVE_EVERY_S, _REFRESH_EVERY_S = 5.0, 1.0
_PAUSE_FOR_AN_OBJECT_S = 0.01
"""Adds to both, so that a large map takes no larger a share of the time."""


class MapStore:
    """Loads the file when the node is configured or the file is edited, and saves as the map grows.

    A file that cannot be read is reported and never replaced.

    Attributes:
        object_map: As of the last `update`.
        map_from_odom: None until the robot has been found.
    """

    def __init__(self, node: ManagedNode) -> None:
        self._node, self._fitter = node, ThreadPoolExecutor(1, "map")
        self.path, self.object_map = Path(), ObjectMap()
        self.map_from_odom: Pose | None = None
        self._localizer: Localizer | None = None
        self._chosen: object = None
        self._version: object = None
        self._failure, self._saved = "", self.object_map
        self._refreshed_s = self._saved_s = -inf

    @property
    def is_mapping(self) -> bool:
        """Whether what is seen changes the map."""
        return isinstance(self._localizer, Mapper)

    def update(self) -> None:
        """Follow the parameters and the file, and save when it is time."""
        node, mine = self._node, self._node.settings[MapperSettings]
        choices = mine.map, mine.update_map, mine.map_frame, node.settings[MapSettings]
        chosen = node.configured and (*choices, node.settings[FixedFrameSettings].fixed_frame)
        if chosen != self._chosen:
            self.close()
            self._chosen, self.path = chosen, Path(mine.map).expanduser()
            self._load()
        elif file_version(self.path) not in (self._version, None):
            self._load()
        if self._failure:
            node.problems.report(self._failure)
        now_s = time.monotonic() - _PAUSE_FOR_AN_OBJECT_S * len(self.object_map.objects)
        if isinstance(self._localizer, Mapper) and now_s > self._refreshed_s + _REFRESH_EVERY_S:
            self.object_map, self._refreshed_s = self._localizer.object_map(), time.monotonic()
            if now_s > self._saved_s + _SAVE_EVERY_S and not self._failure:
                with node.problems.survived():
                    self._write()

    def observe(
        self,
        detections: Iterable[Detection],
        camera: Camera | None,
        stamp_s: float,
        camera_pose: Pose | None,
        camera_name: str,
    ) -> Fix | None:
        """As `Localizer.update`."""
        if self._localizer is None:
            return None
        fix = self._localizer.update(detections, camera, stamp_s, camera_pose, camera_name)
        self.map_from_odom = (fix and fix.map_from_odom) or self.map_from_odom
        return fix

    def save(self) -> str:
        """Fit and write the map, and say so; or raise `MapError`."""
        mapper = self._mapper()
        mapper.refine()
        self.object_map = mapper.object_map()
        self._write(even_unchanged=file_version(self.path) is None)
        return f"{self.path}: {counted(len(self.object_map.objects), 'object')}"

    def clear(self) -> str:
        """Begin a new map, and say where the old one is kept; or raise `MapError`."""
        self.save()
        kept = f"; the old one is kept as {keep_copy(self.path)}" if self.object_map.objects else ""
        self.object_map = ObjectMap(frame_id=self.object_map.frame_id)
        self._write()
        self._load()
        return f"the map is empty{kept}"

    def close(self) -> None:
        """Write what is new, or raise `MapError`; then have no map."""
        if isinstance(self._localizer, Mapper):
            self.object_map = self._localizer.object_map()
            self._write()
        self._localizer, self.object_map = None, ObjectMap()

    def _mapper(self) -> Mapper:
        if not isinstance(self._localizer, Mapper):
            raise MapError(self._failure or "the node is not configured, or update_map is false")
        return self._localizer

    def _load(self) -> None:
        mine, settings = self._node.settings[MapperSettings], self._node.settings[MapSettings]
        self._version, self._failure = file_version(self.path), ""
        if not self._chosen:
            return
        try:
            is_new = mine.update_map and not self._version
            object_map = ObjectMap(frame_id=mine.map_frame) if is_new else read_map(self.path)
        except MapError as error:
            self._failure = f"{error}; nothing is saved until it is mended"
            return
        self.object_map = self._saved = object_map
        self.map_from_odom = None
        if mine.update_map:
            self._localizer = Mapper(object_map, settings, self._fitter)
        else:
            self._localizer = Localizer(object_map, settings)
        self._node.get_logger().info(f"{self.path}: {counted(len(object_map.objects), 'object')}")

    def _write(self, even_unchanged: bool = False) -> None:
        self._saved_s = time.monotonic()
        if even_unchanged or self.object_map != self._saved:
            write_map(self.path, self.object_map)
            self._version, self._saved = file_version(self.path), self.object_map
