"""`familiar-depth forget`."""

from argparse import Namespace

from ..errors import FamiliarDepthError
from ..templates.teach import check_name
from .lessons import lessons_in, print_outcome, running_trainer
from .terminal import remark


def run(arguments: Namespace) -> None:
    check_name(arguments.name)
    if arguments.templates:
        with lessons_in(arguments) as lessons:
            outcome = lessons.forget(arguments.name, arguments.last)
        print_outcome(outcome, arguments.model)
        if not arguments.model:
            remark("note: without --model nothing was retrained, so a model still knows it")
    elif arguments.model:
        raise FamiliarDepthError("--model needs --templates, the folder that it is trained from")
    else:
        with running_trainer(arguments, "forgetting without --templates") as trainer:
            print(trainer.forget(arguments.name, arguments.last))
