"""Finding members of a category, whose pixels match no template, by the layout of their gradients.

Linear filters scan the frame's HOG pyramid (`scan`), a regression tightens their best boxes
(`refinement`), and a kernel SVM scores and names those (`classifier`). All three learn from altered
copies of the templates (`examples`) and from backgrounds (`mosaic`). A box that is unlike every
template loses score (`typicality`, `proportions`, `tints`), and one whose edges the SVM disputes
gets a wider error (`edges`).

Start in `finder.py`.
"""

__all__ = ["finder", "learning", "model"]
