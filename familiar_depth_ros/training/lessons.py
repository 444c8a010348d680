"""A change to a template folder and the training after it, for the commands and the trainer."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from ..errors import FamiliarDepthError, TemplateError
from ..media.frames import InputFrame
from ..model import Model
from ..scanning.scanner import Scanner
from ..scanning.views import Scan
from ..support.progress import Progress, silent
from ..support.wording import counted
from ..templates.description import composed
from ..templates.folder import read_folder
from ..templates.forget import set_aside
from ..templates.teach import add_lesson
from ..templates.views import TrainingView
from .build import learn
from .lesson_checks import notes_on_lesson
from .retrain import check_nothing_is_lost, retrain

_PROGRESS_DEG = 5.0
"""A hand that holds an object still turns it by less."""


@dataclass(frozen=True)
class Outcome:
    """What to tell the user.

    Attributes:
        change: What happened to the template folder.
        model: The summary of the new model; empty if none was trained.
    """

    change: str
    model: str = ""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "; ".join(filter(None, (self.change, self.model, *self.notes)))


@dataclass(frozen=True)
class Lessons:
    """A template folder, and the model file that is kept in step with it, if there is one.

    Every method raises a `FamiliarDepthError` before it changes anything, or else says what it
    had changed.
    """

    templates: Path
    model_path: Path | None
    progress: Progress = silent

    def teach(self, name: str, view: TrainingView) -> Outcome:
        """Add one view, and check it against what was known before."""
        known = self._model()
        with suppress(TemplateError):  # A fault elsewhere in the folder must not cost the lesson.
            known = known or self._learnt()
        (photo,) = add_lesson(self.templates, name, [view])
        outcome = self._train(f"saved {photo}, {view.summary()}", own_folder_only=True)
        # Only now, so that the lesson is in use meanwhile.
        notes = notes_on_lesson(known, name, view) if known else []
        return Outcome(outcome.change, outcome.model, (*notes, *outcome.notes))

    def follow(
        self,
        name: str,
        frames: Iterable[InputFrame],
        report: Callable[[float, str], None],
        patience_s: float = inf,
    ) -> Outcome:
        """Add the views of a known object that turns in `frames`, as one lesson.

        Args:
            report: Told after each frame how many degrees it has turned, and what to do next.
            patience_s: The lesson ends once the object has not turned for this long.
        """
        known = self._model() or self._learnt()
        if known is None:
            raise TemplateError(f"{name} is not known yet: teach one side of it first")
        (views, dropped), turned_deg = _turning_views(known, name, frames, report, patience_s)
        first, *others = add_lesson(self.templates, name, views)
        extent = "all round" if turned_deg >= 360 else f"over {turned_deg:.0f}°"
        change = f"saved {first} and {len(others)} more views, {extent}"
        if dropped:
            change += f", and left out {counted(dropped, 'view')} that did not agree with them"
        return self._train(change, own_folder_only=True)

    def forget(self, name: str, last: bool) -> Outcome:
        """Move an object's files aside, or only its `last` lesson's."""
        self._model()  # For its refusal.
        aside = set_aside(self.templates, name, last)
        what = "its last lesson" if last else "its folder"
        return self._train(f"moved {what} to {aside}", after_forgetting=True)

    def _model(self) -> Model | None:
        """The present model, if any. Raises `TemplateError` if it is another folder's."""
        return check_nothing_is_lost(self.templates, self.model_path) if self.model_path else None

    def _learnt(self) -> Model | None:
        """The model that the folder would make; None if it holds no object."""
        folder = read_folder(self.templates, may_be_empty=True) if self.templates.is_dir() else None
        return learn(folder) if folder and folder.objects else None

    def _train(self, change: str, **options: bool) -> Outcome:
        if self.model_path is None:
            return Outcome(change)
        try:
            model = retrain(self.templates, self.model_path, self.progress, **options)
        except FamiliarDepthError as error:
            raise TemplateError(f"{change}, but training failed: {error}") from error
        return Outcome(change, model.summary(), model.notes)


def _turning_views(
    model: Model,
    name: str,
    frames: Iterable[InputFrame],
    report: Callable[[float, str], None],
    patience_s: float,
) -> tuple[Scan, float]:
    """The views, and the degrees that they span."""
    scanner, status, reached_deg, deadline_s = None, None, -inf, inf
    for frame in frames:
        scanner = scanner or Scanner(model, composed(name), frame.camera)
        status = scanner.feed(frame.image)
        report(status.turned_deg, status.message)
        if status.turned_deg >= reached_deg + _PROGRESS_DEG:
            reached_deg, deadline_s = status.turned_deg, time.monotonic() + patience_s
        if status.done or time.monotonic() > deadline_s:
            break
    if scanner is None or status is None:
        raise TemplateError(f"there is no frame to follow {name} in")
    return scanner.finish(), status.turned_deg
