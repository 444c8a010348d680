"""The `familiar-depth` command: thin steps from arguments to the library.

Start in `main.py`. Each command is the module of its name, and its options are in `options/`.
"""

__all__: list[str] = []
