"""Pictures of a store: the cohort's `report.html`, and plots of single recordings."""
