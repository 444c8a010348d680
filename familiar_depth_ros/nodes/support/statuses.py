"""How each message on the trainer's `~/status` begins."""

from typing import NamedTuple

PROGRESS = "training: "
FOLLOWING = "following: "
"""Then what to do next, after the degrees that the object has turned once it is found."""


class Endings(NamedTuple):
    """Of the message that ends one job."""

    success: str
    failure: str


TRAINING = Endings("trained: ", "failed: ")


def teaching(name: str) -> Endings:
    return Endings(f"taught {name}: ", f"failed to teach {name}: ")


def forgetting(name: str) -> Endings:
    return Endings(f"forgot {name}: ", f"failed to forget {name}: ")
