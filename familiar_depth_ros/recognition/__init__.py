"""Finding a model's objects in a frame: propose, align, pose, score and suppress.

Start in `pipeline.py`, which is all that a still goes through. `video.py` runs the same steps with
tracks as one more proposer.
"""

__all__ = ["catalogue", "pipeline", "search", "video"]
