"""Searching one frame: votes, proposals, hypotheses and pruning."""
