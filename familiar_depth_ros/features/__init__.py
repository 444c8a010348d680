"""Local features: finding them in an image, and telling which object each may belong to.

Start in `database.py`, which holds the templates' SIFT features (`sift.py`). A kernel logistic
regression (`mklr.py`) classifies a frame's features by their neighbours in a cover tree.
"""

__all__ = ["backgrounds", "cover_tree", "database", "mklr", "mklr_fit", "sift", "views"]
