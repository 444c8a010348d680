"""Finding objects in a frame: features, votes, verification and tracking."""
