"""Images, videos, bags, calibration files and tables."""
