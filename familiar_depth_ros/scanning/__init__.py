"""Teaching an object all round, by following it while it or the camera turns."""
