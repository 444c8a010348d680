"""A rendered scene with exact truth, for the demo, the tests and the benchmarks.

Start in `scene.py`. `files.py` writes the scene as a template folder and frames.
"""

__all__ = ["files", "scene"]
