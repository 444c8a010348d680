"""SIFT, synthetic views, the cover tree, MKLR and the feature database."""
