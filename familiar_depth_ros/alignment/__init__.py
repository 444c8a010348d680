"""Dense alignment of templates with a frame, and the odds that a fit is the object."""
