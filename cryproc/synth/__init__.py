"""Synthetic cries, and the sounds that get mistaken for them. Each function draws from the generator it is given."""
