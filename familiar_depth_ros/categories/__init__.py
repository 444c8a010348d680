"""Finding members of a category, whose pixels match no template, by the layout of their gradients.

Linear filters scan the frame (`scan`), a regression tightens their best boxes (`refinement`), and a
kernel classifier scores and names those (`judge`). All three learn from altered copies of the
templates (`examples`) and from backgrounds (`sheet`). A box that is unlike every template loses
score (`typicality`), and one whose edges the judge disputes gets a less certain depth (`edges`).
"""
