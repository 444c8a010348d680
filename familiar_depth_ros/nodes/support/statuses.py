"""How each message on the trainer's `~/status` begins."""

PROGRESS = "training: "
TRAINED = "trained: "
FAILED = "failed: "


def taught(name: str) -> str:
    return f"taught {name}: "


def not_taught(name: str) -> str:
    return f"failed to teach {name}: "
