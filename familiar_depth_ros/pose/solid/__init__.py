"""The pose of a solid, from its outline and from the print on its surface.

Start in `locator.py`. `search.py` chooses where a fit begins, and `fitting.py` refines it.
"""

__all__ = ["locator", "starts"]
