"""Dense alignment of templates with a frame, and the odds that a fit is the object.

Start in `verification.py`, whose `Verifier` moves `Fits` by the steps of `esm.py` and compares them
with the frame. `frame.py` holds the pipeline's input, and `patterns.py` the templates at each level
of detail.
"""

__all__ = [
    "comparison",
    "evidence",
    "frame",
    "inspection",
    "motions",
    "outline_fit",
    "patterns",
    "photometry",
    "pyramid",
    "repeats",
    "verification",
]
