"""Time the finished product through each interface. See docs/speed.md."""
