"""Accuracy figures: intervals in, counts and ratios out."""
