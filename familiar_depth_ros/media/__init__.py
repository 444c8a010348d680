"""Images, videos, bags, and tables."""
