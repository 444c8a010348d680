"""Runs every feature once on the rendered scene, so that all kernels get compiled.

It is the process behind `familiar-depth compile`. Numba compiles a kernel for the types that it is
called with, so there is no shorter way to know them.
"""

import io
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import cv2

from ..demo.files import write_set
from ..demo.scene import Shot, demo_camera, demo_items, demo_shots, render
from ..detection import Detection
from ..errors import FamiliarDepthError
from ..media.tables import TableWriter, read_truth
from ..support.kernel_cache import KernelCache, precompiled_folders
from .main import main as run_command

_FRAMES_TO_TUNE_ON = 12


def use_every_feature(folder: Path) -> None:
    """Train, tune, detect, track, rescore and range, with `folder` for the files."""
    from ..detector import Detector
    from ..model import Model
    from ..ranger import Ranger
    from ..rescorer import Rescorer
    from ..settings import DetectorSettings, RangerSettings
    from ..templates.teach import add_lesson
    from ..templates.views import TrainingView
    from ..training.build import train

    templates, path = write_set(folder, _FRAMES_TO_TUNE_ON) / "templates", folder / "model.npz"
    with (templates / "cat_food" / "object.yaml").open("a", encoding="utf-8") as description:
        description.write("category: true\n")
    train(templates).save(path)
    _tune(path, folder)
    model = Model.load(path)

    shots = list(demo_shots(3))
    lens = render(demo_items(), replace(demo_camera(), distortion=(-0.1,)))
    grey = replace(shots[0], image=cv2.cvtColor(shots[0].image, cv2.COLOR_BGR2GRAY))
    shots += [lens, grey]
    for settings in DetectorSettings(track=True), DetectorSettings(method="votes"):
        detector = Detector(model, settings)
        detector.warm_up()
        for number, shot in enumerate(shots, start=1):
            detector.detect(shot.image, shot.camera, number / 10)
        detector.detect(shots[0].image)

    # A view with a stated pose makes the object a solid.
    solid, shot = shots[0].truth[0], shots[0]
    keys = {"focal_px": shot.camera.fx_px, "box": [round(edge) for edge in solid.box]}
    pose = {"position_m": list(solid.position_m), "orientation": list(solid.orientation)}
    add_lesson(folder / "solids", solid.name, [TrainingView(shot.image, {**keys, **pose})])
    Detector(train(folder / "solids")).detect(shot.image, shot.camera)

    rescorer, ranger = Rescorer(model), Ranger(RangerSettings(track=True), model)
    rescorer.warm_up()
    ranger.warm_up()
    for number, shot in enumerate(shots, start=1):
        rescorer.refine(shot.image, _boxes(shot), shot.camera)
        ranger.range(_boxes(shot), shot.camera, shot.image, number / 10)


def _tune(model: Path, folder: Path) -> None:
    """On each true box under every name, since tuning needs false ones too."""
    truth, proposals = folder / "truth.csv", folder / "proposals.csv"
    with proposals.open("w", encoding="utf-8", newline="") as file:
        table = TableWriter(file)
        for frame, boxes in read_truth(truth).items():
            table.write(frame, [Detection(a.name, 0.5, b.box) for a in boxes for b in boxes])
    words = (
        "tune",
        model,
        folder / "frames",
        "--truth",
        truth,
        "--proposals",
        proposals,
        "-o",
        model,
    )
    with redirect_stdout(io.StringIO()):
        if status := run_command([str(word) for word in words]):
            sys.exit(status)


def _boxes(shot: Shot) -> list[Detection]:
    return [Detection(each.name, 0.9, each.box) for each in shot.truth]


def main() -> None:
    """Fill the precompiled folder of the processor that Numba has been set to."""
    KernelCache.precompiling = True
    folder = precompiled_folders()[0]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        print(f"Compiling into {folder}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            use_every_feature(Path(scratch))
    except (FamiliarDepthError, OSError) as error:
        sys.exit(f"familiar-depth: error: {error}")
    print(f"{len(list(folder.glob('*.kernel')))} kernels are ready")


if __name__ == "__main__":
    main()
