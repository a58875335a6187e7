"""The functions that `cryproc` exports, and the demo."""
