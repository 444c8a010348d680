"""`familiar-depth inspect`."""

from argparse import Namespace
from math import isfinite

from ..drawing.contact_sheet import draw_contact_sheet, size_of, solid_size_of
from ..model import Model
from ..objects import FamiliarObject, Template
from ..shape.coverage import missing_sides, sides_shown
from ..support.wording import counted
from .pictures import write_picture


def run(arguments: Namespace) -> None:
    model = Model.load(arguments.model.expanduser())
    if arguments.output:
        write_picture(arguments.output, draw_contact_sheet(model.objects))
    print(f"{arguments.model}: {model.summary()}")
    print("rescorer's weights: from", "tune" if model.silhouettes.tuned else "train")
    templates = [template for known in model.objects for template in known.templates]
    width = max((len(template.source) for template in templates), default=0)
    for known in model.objects:
        print(f"\n{known.name}: {_describe_object(known)}")
        for template in known.templates:
            print(f"  {template.source:<{width}}  {_describe_template(template)}")
        if missing := missing_sides(known):
            print(f"  {missing}")
    if model.notes:
        print("", *(f"note: {note}" for note in model.notes), sep="\n")


def _describe_object(known: FamiliarObject) -> str:
    facts = [counted(len(known.templates), "template")]
    if size := solid_size_of(known):
        facts.append(size)
    if known.category:
        facts.append("a category")
    if isfinite(known.height_m):
        facts.append(f"{known.height_m:.3g} m high")
    return ", ".join(facts)


def _describe_template(template: Template) -> str:
    """With the size that the model believes in, which the user can check with a ruler."""
    box, scale = template.box, template.photo_scale
    facts = [f"{box.width / scale:.0f} × {box.height / scale:.0f} px"]
    if isfinite(template.metres_per_px):
        facts.append(size_of(template))
    elif template.camera_size_px:
        facts.append("depth only in frames of {} × {} px".format(*template.camera_size_px))
    else:
        facts.append("relative depth only")
    if isfinite(template.distance_m):
        facts.append(f"seen from {template.distance_m:.3g} m")
    if template.mask is not None:
        facts.append("with a silhouette")
    if sides := sides_shown(template):
        facts.append(f"shows the {' and '.join(sides)}")
    return ", ".join(filter(None, facts))
