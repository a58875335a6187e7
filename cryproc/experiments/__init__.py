"""The experiments of the three papers, on the labelled cohort of a user."""
