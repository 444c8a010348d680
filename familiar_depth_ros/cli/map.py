"""`familiar-depth map`."""

from argparse import Namespace
from math import hypot

from ..errors import MapError
from ..mapping.mapper import Mapper
from ..media.map_files import check_map_output, write_map
from ..model import Model
from ..settings import MapSettings
from ..support.ownership import check_replaceable
from ..support.wording import counted
from .localize import Replay
from .options.shared import settings_from
from .terminal import remark


def run(arguments: Namespace) -> None:
    check_map_output(arguments.output)
    if arguments.plot:
        from ..drawing.plots import check_plot_name

        check_plot_name(arguments.plot)
        check_replaceable(arguments.plot)
    mapper = Mapper(settings=settings_from(arguments, MapSettings))
    replay = Replay(arguments, Model.load(arguments.model))
    cameras = [fix.pose for _, fix in replay.through(mapper)]
    mapper.refine()
    if not (object_map := mapper.object_map()).objects:
        replay.raise_fault()
        cause = "no object stood still in view for a second" if cameras else "no frame has a pose"
        raise MapError(f"{arguments.input}: {cause}, so no map is written")
    write_map(arguments.output, object_map)
    if arguments.plot:
        from ..drawing.map_plot import save_map_plot

        save_map_plot(arguments.plot, object_map, cameras)
    for each in object_map.objects:
        place = " ".join(f"{coordinate:7.3f}" for coordinate in each.position_m)
        size = f"scale {each.scale:.2f} ± {each.scale_sd:.2f}"
        print(f"{each.label:<24}{place} ± {hypot(*each.position_sd_m):.3f} m  {size}")
    for warning in filter(None, (each.size_warning for each in object_map.objects)):
        remark(f"warning: {warning}")
    objects, frames = counted(len(object_map.objects), "object"), counted(replay.frames, "frame")
    remark(f"{objects} from {frames}: {arguments.output}")
    replay.raise_fault()
