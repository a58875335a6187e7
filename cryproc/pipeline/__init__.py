"""Plans the stages of a run, skips finished work and gathers outcomes."""
