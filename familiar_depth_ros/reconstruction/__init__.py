"""What training finds out about an object's geometry from its templates.

Start in `learning.py`, which runs the steps in their order.
"""

__all__ = ["faces", "learning"]
