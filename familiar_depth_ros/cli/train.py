"""`familiar-depth train`."""

from argparse import Namespace
from pathlib import Path

from ..training.retrain import retrain
from .terminal import remark, stage_bar


def run(arguments: Namespace) -> None:
    train_and_report(arguments.templates, arguments.output)


def train_and_report(templates: Path, model_path: Path) -> None:
    """Train, keeping what `tune` taught a model that is at `model_path` already."""
    with stage_bar() as progress:
        model = retrain(templates, model_path, progress)
    for note in model.notes:
        remark(f"note: {note}")
    print(f"{model_path}: {model.summary()}")
