"""Template folders, and teaching."""
