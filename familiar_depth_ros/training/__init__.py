"""Building a model from a template folder, checking lessons, and tuning the rescorer.

Start in `build.py`.
"""

__all__ = ["build", "lessons", "model_files", "near_misses", "retrain", "tuning"]
