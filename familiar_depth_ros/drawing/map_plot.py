"""A map of objects from above, with the camera's path."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from ..geometry.pose import Pose
from ..mapping.object_map import MappedObject, ObjectMap
from .labels import colour_of
from .plots import plain, saved_figure

_MOST_LABELS = 60


def save_map_plot(path: Path, object_map: ObjectMap, cameras: Sequence[Pose]) -> None:
    """Draw each object's outline, the side that it faces, and two deviations of its position.

    Up is the map's axis that is most nearly up in the `cameras`' images.
    """
    up = -np.sum([each.rotation[:, 1] for each in cameras] or [(0, 0, -1)], axis=0)
    vertical = int(abs(up).argmax())
    shown = [axis for axis in range(3) if axis != vertical]
    with saved_figure(path, (7.2, 6.0), (each.name for each in object_map.objects)) as figure:
        axes = figure.add_subplot()
        places_m = np.reshape([each.position_m for each in cameras], (-1, 3))[:, shown]
        axes.plot(*places_m.T, color="0.5", linewidth=1, label="camera")
        axes.plot(*places_m[:1].T, "o", color="0.5", label="start")
        for mapped in object_map.objects:
            _draw_object(axes, mapped, shown, len(object_map.objects) <= _MOST_LABELS)
        axes.set_aspect("equal", "datalim")
        axes.margins(0.15)
        axes.set(xlabel=f"{'xyz'[shown[0]]} (m)", ylabel=f"{'xyz'[shown[1]]} (m)")
        axes.set_title(plain(f"{object_map.frame_id} from above, with two deviations"))
        if np.cross(*np.eye(3)[shown]) @ up < 0:  # Or it would be the view from below.
            axes.invert_yaxis()
        axes.legend()


def _draw_object(axes: Axes, mapped: MappedObject, shown: list[int], is_labelled: bool) -> None:
    colour = "0.7" if mapped.gone else np.array(colour_of(mapped.name)[::-1]) / 255 * 0.8
    x, y = np.take(mapped.position_m, shown)
    axes.plot(x, y, "x" if mapped.gone else ".", color=colour)
    if np.isfinite(sds_m := np.take(mapped.position_sd_m, shown)).all():
        axes.add_patch(Ellipse((x, y), *4 * sds_m, color=colour, alpha=0.2, linewidth=0))
    if mapped.bounds_m and mapped.is_oriented:
        (left, top, front), (right, bottom, _) = np.multiply(mapped.bounds_m, mapped.scale)
        outline = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        face_m = mapped.pose.apply([(*corner, front) for corner in outline])
        normal_m = mapped.pose.apply([(0, 0, front), (0, 0, front - (right - left) / 3)])
        axes.plot(*face_m[:, shown].T, color=colour, linewidth=2)
        axes.plot(*normal_m[:, shown].T, color=colour, linewidth=1)
    if is_labelled:
        text = plain(mapped.label)
        axes.annotate(text, (x, y), (0, 9), textcoords="offset points", ha="center", fontsize=9)
