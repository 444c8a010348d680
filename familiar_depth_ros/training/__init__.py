"""Template folders, and building and storing a model."""
