object_height_m: 1.7
