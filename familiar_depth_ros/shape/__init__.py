"""The surfaces of solids: from sizes, from a mesh or from posed views, and their renderer.

Start in `surfaces.py`. `hull.py` carves a surface from the views' silhouettes.
"""

__all__ = ["closeups", "colours", "coverage", "hull", "meshes", "rendering", "sides", "surfaces"]
