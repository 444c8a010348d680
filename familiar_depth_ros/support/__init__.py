"""Arrays, compiling, threads, progress and files: plumbing that knows nothing of vision."""
