"""`familiar-depth teach`."""

from argparse import Namespace

from ..errors import FamiliarDepthError
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..media.box_picker import pick_box
from ..media.calibration import camera_from_exif
from ..media.images import read_image
from ..templates.teach import add_template, check_name
from .ros import nodes_module
from .terminal import remark


def run(arguments: Namespace) -> None:
    check_name(arguments.name)
    box = Box(*arguments.box) if arguments.box else None
    if arguments.photo:
        _teach_photo(arguments, box)
    elif arguments.templates or arguments.camera or arguments.focal_px or arguments.model:
        raise FamiliarDepthError("--templates, --camera, --focal-px and --model go with --photo")
    else:
        client = nodes_module("teach", "teaching without --photo")
        print(client.teach_live(arguments.name, arguments.distance, box, arguments.trainer))


def _teach_photo(arguments: Namespace, box: Box | None) -> None:
    if not arguments.templates:
        raise FamiliarDepthError("--photo needs --templates, the folder to add the view to")
    if arguments.model:
        from ..training.retrain import check_nothing_is_lost

        check_nothing_is_lost(arguments.templates, arguments.model)
    name, image = arguments.name, read_image(arguments.photo)
    camera, caveat = _camera(arguments, image.shape[1], image.shape[0])
    box = box or pick_box(image, name)
    print("saved", add_template(arguments.templates, name, image, box, arguments.distance, camera))
    if caveat:
        remark(f"note: {caveat}")
    if arguments.model:
        from .train import train_and_report

        train_and_report(arguments.templates, arguments.model)


def _camera(arguments: Namespace, width: int, height: int) -> tuple[Camera | None, str]:
    """The photo's camera, and what the user should know of it."""
    if arguments.camera:
        camera = Camera.load(arguments.camera, bool(arguments.rectified))
        return camera.for_image((width, height)), ""
    if focal_px := arguments.focal_px:
        return Camera(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2), ""
    if tagged := camera_from_exif(arguments.photo):
        return tagged, f"the focal length is {tagged.fx_px:.0f} px by EXIF, good to a few percent"
    return None, (
        "without --camera or --focal-px the photo counts as the robot's own, "
        f"and gives a depth only in frames of {width} × {height} px"
    )
