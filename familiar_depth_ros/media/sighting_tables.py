"""Sightings as a CSV table."""

from collections.abc import Iterable
from math import nan

from ..sightings import Sighting
from .spreadsheets import as_text, format_lines
from .tables import number_cell, time_cell

SIGHTING_COLUMNS = (
    *("input", "object", "id", "first_time_s", "last_time_s", "frames", "min_depth_m", "min_ttc_s"),
    *("score", "rival", "rival_score", "best_image", "best_time_s", "x0", "y0", "x1", "y1"),
)


def format_sightings(recording: str, sightings: Iterable[Sighting], timed: bool) -> str:
    """One recording's rows. Unless it is `timed`, its times are frame numbers and are left out."""

    def time(value: float) -> str:
        return time_cell(value if timed else nan)

    return format_lines(
        (
            *map(as_text, (recording, each.name, each.id)),
            *map(time, (each.first_time, each.last_time)),
            each.frames,
            *map(number_cell, (each.min_depth_m, each.min_ttc_s)),
            number_cell(each.score, 7),
            as_text(each.rival),
            number_cell(each.rival_score, 7),
            as_text(each.best_image),
            time(each.best_time),
            *(f"{edge:.2f}" for edge in each.box),
        )
        for each in sightings
    )
