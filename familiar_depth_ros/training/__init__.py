"""Building and tuning a model."""
