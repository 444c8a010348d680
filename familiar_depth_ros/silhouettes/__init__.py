"""Rescoring boxes by their silhouettes (Levine and DeJong, 2009)."""
