width_m: 0.18
