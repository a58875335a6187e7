ABOUT_THE_INPUT = ("tables/recordings", "results.zarr/recordings", "report.html")
"""The files of a store that say where the recordings were, and so differ when the same cohort is elsewhere."""
