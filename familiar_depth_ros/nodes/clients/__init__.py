"""Commands that talk to running nodes.

Start in `client.py`, the short-lived node through which they do.
"""

__all__ = ["demo", "processes", "teach"]
