"""Runs every feature once on the rendered scene, so that all kernels get compiled.

It is the process behind `familiar-depth compile`. Numba compiles a kernel for the types that it is
called with, so there is no shorter way to know them. With `--write-list` it records those in
`support/kernel_list.json`, by which later runs compile on several cores.
"""

import io
import multiprocessing
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from ..demo.files import write_set
from ..demo.scene import Shot, demo_camera, demo_items, demo_shots, render
from ..detection import Detection
from ..detector import Detector
from ..errors import FamiliarDepthError
from ..media.tables import TableWriter, read_truth
from ..model import Model
from ..ranger import Ranger
from ..rescorer import Rescorer
from ..settings import DetectorSettings, RangerSettings
from ..support.compile_helper import PRECOMPILE
from ..support.kernel_cache import KernelCache, precompiled_folders
from ..support.kernel_list import LIST_FILE, ListedKernel, describe_type, format_list, read_list
from ..support.parallel_compile import HELPERS
from ..templates.teach import add_lesson
from ..templates.views import TrainingView
from ..training.build import train
from .main import main as run_command
from .terminal import showing_compilation

_FRAMES_TO_TUNE_ON = 12
_SHOWN, _CATEGORY, _SOLID = "shown", "category", "solid"  # The kinds of model.


def _prepare(folder: Path) -> None:
    """The frames, and a template folder for each kind of model."""
    templates = write_set(folder, _FRAMES_TO_TUNE_ON) / "templates"
    shutil.copytree(templates, folder / _SHOWN)
    shutil.copytree(templates, folder / _CATEGORY)
    with (folder / _CATEGORY / "cat_food/object.yaml").open("a", encoding="utf-8") as description:
        description.write("category: true\n")
    # A view with a stated pose makes the object a solid.
    (shot,) = demo_shots(1)
    solid = shot.truth[0]
    keys = {"focal_px": shot.camera.fx_px, "box": [round(edge) for edge in solid.box]}
    pose = {"position_m": list(solid.position_m), "orientation": list(solid.orientation)}
    add_lesson(folder / _SOLID, solid.name, [TrainingView(shot.image, {**keys, **pose})])


def _train(folder: Path, kind: str) -> None:
    train(folder / kind).save(folder / f"{kind}.npz")


def _detect(folder: Path, kind: str, **settings: Any) -> None:
    detector = Detector(Model.load(folder / f"{kind}.npz"), DetectorSettings(**settings))
    for number, shot in enumerate(demo_shots(3), start=1):
        detector.detect(shot.image, shot.camera, number / 10)


def _detect_with_any_camera(folder: Path) -> None:
    model, shots = Model.load(folder / f"{_CATEGORY}.npz"), _shots_of_any_camera()
    for settings in DetectorSettings(track=True), DetectorSettings(method="votes"):
        detector = Detector(model, settings)
        detector.warm_up()
        for number, shot in enumerate(shots, start=1):
            detector.detect(shot.image, shot.camera, number / 10)
        detector.detect(shots[0].image)


def _rescore(folder: Path) -> None:
    rescorer = Rescorer(Model.load(folder / f"{_CATEGORY}.npz"))
    rescorer.warm_up()
    for shot in _shots_of_any_camera():
        rescorer.refine(shot.image, _boxes(shot), shot.camera)


def _range(folder: Path) -> None:
    ranger = Ranger(RangerSettings(track=True), Model.load(folder / f"{_CATEGORY}.npz"))
    ranger.warm_up()
    for number, shot in enumerate(_shots_of_any_camera(), start=1):
        ranger.range(_boxes(shot), shot.camera, shot.image, number / 10)


def _shots_of_any_camera() -> list[Shot]:
    shots = list(demo_shots(3))
    lens = render(demo_items(), replace(demo_camera(), distortion=(-0.1,)))
    grey = replace(shots[0], image=cv2.cvtColor(shots[0].image, cv2.COLOR_BGR2GRAY))
    return [*shots, lens, grey]


def _tune(folder: Path) -> None:
    """On each true box under every name, since tuning needs false ones too."""
    model, truth, proposals = (
        folder / f"{_CATEGORY}.npz",
        folder / "truth.csv",
        folder / "proposals.csv",
    )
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


FEATURES: dict[str, Callable[[Path], None]] = {
    "train": partial(_train, kind=_SHOWN),
    "detect": partial(_detect, kind=_SHOWN, track=False),
    "track": partial(_detect, kind=_SHOWN, track=True),
    "train category": partial(_train, kind=_CATEGORY),
    "detect category": partial(_detect, kind=_CATEGORY, track=False),
    "train solid": partial(_train, kind=_SOLID),
    "detect solid": partial(_detect, kind=_SOLID, track=False),
    "tune": _tune,
    "any camera": _detect_with_any_camera,
    "rescore": _rescore,
    "range": _range,
}
"""Each uses the files that the earlier ones have left in a folder."""


def precompile(scratch: Path) -> None:
    """Fill the precompiled folder of the processor that Numba has been set to."""
    KernelCache.precompiling = True
    folder = precompiled_folders()[0]
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Compiling into {folder}", flush=True)
    with showing_compilation():
        HELPERS.queue(read_list(), scratch, PRECOMPILE)
        _prepare(scratch)
        for use in FEATURES.values():
            use(scratch)
    print(f"{len(list(folder.glob('[!.]*.kernel')))} kernels are ready")


def write_list(scratch: Path) -> None:
    """Use each feature in a new process, which so has to ask for all its kernels."""
    _prepare(scratch)
    kernels: dict[str, ListedKernel] = {}
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for feature in FEATURES:
            for name, arguments in pool.apply(_calls_of, (feature, scratch)):
                listed = kernels.setdefault(f"{name}{arguments}", ListedKernel(name, [], arguments))
                if feature not in listed.features:  # Two threads may ask at once.
                    listed.features.append(feature)
    LIST_FILE.write_text(format_list(kernels.values()), encoding="utf-8")


def _calls_of(feature: str, folder: Path) -> list[tuple[str, list[Any]]]:
    FEATURES[feature](folder)
    return [(name, [*map(describe_type, signature)]) for name, signature in HELPERS.calls]


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as name:
            (write_list if "--write-list" in sys.argv else precompile)(Path(name))
    except (FamiliarDepthError, OSError) as error:
        sys.exit(f"familiar-depth: error: {error}")
