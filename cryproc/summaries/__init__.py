"""Crying by bout, hour, day, recording, infant and site."""
