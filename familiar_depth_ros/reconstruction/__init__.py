"""What training finds out about an object's geometry from its templates."""
