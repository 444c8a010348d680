"""`familiar-depth tune`."""

from argparse import Namespace
from collections.abc import Container, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from ..detection import Detection
from ..detector import Detector
from ..errors import MediaError
from ..evaluation import ANY_OBJECT
from ..media.frames import Source, read_ahead
from ..media.tables import read_detections, read_truth, unknown_names
from ..model import Model
from ..settings import DetectorSettings
from ..support.arrays import Image
from ..support.atomic import locked, writing
from ..support.wording import counted
from ..training.model_files import model_to_replace
from ..training.retrain import keep_what_would_be_lost
from ..training.tuning import try_tuning
from .paths import open_input
from .terminal import remark, stage_bar, with_bar

_PROPOSAL_THRESHOLD = 0.05  # Low, so that there are false boxes to learn from.


def run(arguments: Namespace) -> None:
    output = arguments.output
    model_to_replace(output)  # Refuses another kind of file before any work is done.
    truth = read_truth(arguments.truth)
    source = open_input(arguments.input, arguments)
    names = {name for name, _ in source.entries()}
    truth = {name: boxes for name, boxes in truth.items() if name in names}
    if not truth:
        raise MediaError(f"{arguments.truth}: none of its frames is in {source.path}")
    if unlabelled := len(names) - len(truth):
        remark(
            f"note: the truth does not speak of {unlabelled} of the {len(names)} frames, so they "
            "are not used; a row with only a frame's name says that it is empty"
        )
    # A training that ended meanwhile would be overwritten by the tuned older model.
    with writing(output), locked(output):
        model = Model.load(arguments.model)
        if arguments.proposals:
            proposals = read_detections(arguments.proposals)
        else:
            proposals = _own_proposals(source, model, truth)
        for path, table in (arguments.truth, truth), (arguments.proposals, proposals):
            used = {box.name for boxes in table.values() for box in boxes} - {ANY_OBJECT}
            if unknown := unknown_names(used, model.names):
                remark(f"note: {path}: the model has no {unknown}")
        count = sum(len(proposals.get(name, ())) for name in truth)
        if not count:
            raise MediaError(f"{arguments.proposals or arguments.model}: no box in {source.path}")
        with stage_bar() as progress:
            trial = try_tuning(model, partial(_images, source), proposals, truth, progress)
        result, old = trial.tuned or model, model_to_replace(output)
        lost = [name for name in old.names if name not in result.names] if old else []
        for note in keep_what_would_be_lost(output, old, result, lost):
            remark(f"note: {note}")
        result.save(output)
    print(
        f"mean average precision on {counted(trial.held_back, 'frame')} held back: "
        f"{trial.old_map:.3f} with the old weights, {trial.new_map:.3f} tuned"
    )
    if trial.tuned:
        print(f"{output}: tuned on {counted(count, 'proposal')}; `train --drop-tuning` undoes it")
    else:
        print(f"{output}: has the old weights, since tuning did not beat them")


def _images(source: Source, wanted: Container[str]) -> Iterator[tuple[str, Image]]:
    with closing(read_ahead(source.frames(wanted))) as frames:
        yield from ((frame.name, frame.image) for frame in frames)


def _own_proposals(
    source: Source, model: Model, labelled: Container[str]
) -> dict[str, list[Detection]]:
    """The model's detections, with each rival name as a proposal of its own."""
    tracks = source.consecutive  # Which takes the frames between the labelled ones too.
    detector = Detector(model, DetectorSettings(threshold=_PROPOSAL_THRESHOLD, track=tracks))
    proposals = {}
    with with_bar(source.frames(None if tracks else labelled), None, "frame") as frames:
        for frame in frames:
            stamp_s = frame.stamp_ns / 1e9 if tracks else None
            proposals[frame.name] = [
                replace(each, rivals=())
                for best in detector.detect(frame.image, frame.camera, stamp_s)
                for each in (best, *best.rivals)
            ]
    return proposals
