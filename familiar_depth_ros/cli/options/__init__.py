"""The commands' options. Nothing heavy is imported, so that `--help` answers at once.

Start in `../parser.py`, which puts them together.
"""

__all__ = ["searching", "shared", "teaching"]
