"""`familiar-depth train`."""

from argparse import Namespace
from pathlib import Path

from ..training.retrain import retrain
from .terminal import remark, stage_bar


def run(arguments: Namespace) -> None:
    train_and_report(arguments.templates, arguments.output, drop_tuning=arguments.drop_tuning)


def train_and_report(templates: Path, model_path: Path, **options: bool) -> None:
    """Run `retrain` with these options, and print its notes and summary."""
    with stage_bar() as progress:
        model = retrain(templates, model_path, progress, **options)
    for note in model.notes:
        remark(f"note: {note}")
    print(f"{model_path}: {model.summary()}")
