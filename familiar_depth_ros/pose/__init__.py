"""From fits and boxes to positions and orientations, with their covariance."""
