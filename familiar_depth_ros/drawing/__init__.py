"""Overlays, plots and reports.

Start in `overlay.py`, which draws detections on their frame.
"""

__all__ = ["contact_sheet", "labels", "map_plot", "overlay", "plots", "report"]
