# A wider photo. front.mask.png is white where front.jpg shows the object.
height_m: 0.16  # of the object inside the mask
