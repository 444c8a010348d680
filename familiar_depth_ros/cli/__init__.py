"""The `familiar-depth` command: thin steps from arguments to the library."""
