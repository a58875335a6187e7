"""Turn ward and home audio into a cry database."""
