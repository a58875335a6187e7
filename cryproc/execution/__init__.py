"""Dask clusters and bounded fan-out."""
