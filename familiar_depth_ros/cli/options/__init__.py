"""The commands' options. Nothing heavy is imported, so that `--help` answers at once."""
