# The simplest form: a photo cropped to the object, and one measure taken with a ruler.
width_m: 0.18  # of what the crop shows, from its left edge to its right
