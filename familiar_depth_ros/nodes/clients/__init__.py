"""Commands that talk to running nodes."""
