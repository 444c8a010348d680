"""Arrays, compiling, threads, progress and files: plumbing that knows nothing of vision.

Start in `compiled.py`, whose `kernel` marks every hot loop. A kernel is compiled again when a file
that it imports changes, so an edit here can recompile them all.
"""

__all__ = [
    "arrays",
    "atomic",
    "compile_helper",
    "compiled",
    "interpolation",
    "kernel_cache",
    "kernel_list",
    "least_squares",
    "libraries",
    "linear",
    "ownership",
    "parallel",
    "parallel_compile",
    "pixels",
    "progress",
    "records",
    "signals",
    "storage",
    "wording",
    "yaml_files",
]
