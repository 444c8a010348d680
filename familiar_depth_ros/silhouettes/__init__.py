"""Rescoring boxes by their silhouettes (Levine and DeJong, 2009).

Start in `features.py`, which measures each box. `scores.py` combines that with the box's own score,
and `learning.py` fits the model.
"""

__all__ = ["appearance", "features", "grab_cut", "learning", "model", "scores", "walk", "windows"]
