"""Acoustic measures of cry units. `definitions` declares them and `units.measure_stretch` computes them."""
