"""`familiar-depth tune`."""

from argparse import Namespace
from contextlib import closing
from dataclasses import replace

from ..detection import Detection
from ..errors import MediaError
from ..media.frames import Source, read_ahead
from ..media.tables import read_detections, read_truth
from ..model import Model
from ..settings import DetectorSettings
from ..support.atomic import locked, writing
from ..support.wording import counted
from ..training.tuning import tune
from .paths import open_input
from .terminal import stage_bar, with_bar

_PROPOSAL_THRESHOLD = 0.05  # Low, so that there are false boxes to learn from.


def run(arguments: Namespace) -> None:
    if arguments.output.exists() and arguments.output.suffix != ".npz":
        Model.load(arguments.output)  # A mistyped path may name anything; only a model is replaced.
    truth = read_truth(arguments.truth)
    source = open_input(arguments.input, arguments)
    names = {name for name, _ in source.entries()}
    truth = {name: boxes for name, boxes in truth.items() if name in names}
    if not truth:
        raise MediaError(f"{arguments.truth}: none of its frames is in {source.path}")
    # A training that ended meanwhile would be overwritten by the tuned older model.
    with writing(arguments.output), locked(arguments.output):
        model = Model.load(arguments.model)
        found = read_detections(arguments.proposals) if arguments.proposals else _own(source, model)
        proposals = {name: boxes for name, boxes in found.items() if name in names and boxes}
        if not proposals:
            raise MediaError(f"{arguments.proposals or arguments.model}: no box in {source.path}")
        with closing(read_ahead(source.frames(proposals))) as frames, stage_bar() as progress:
            images = ((frame.name, frame.image) for frame in frames)
            tune(model, images, proposals, truth, progress).save(arguments.output)
    count = sum(map(len, proposals.values()))
    print(f"{arguments.output}: tuned on {counted(count, 'proposal')}")


def _own(source: Source, model: Model) -> dict[str, list[Detection]]:
    """The model's detections, with each rival name as a proposal of its own."""
    from .jobs import search

    settings = DetectorSettings(threshold=_PROPOSAL_THRESHOLD, track=source.consecutive)
    with with_bar(source, source.length, "frame") as frames:
        return {
            frame.name: [
                replace(each, rivals=()) for best in found for each in (best, *best.rivals)
            ]
            for frame, found in search(frames, model, settings)
        }
