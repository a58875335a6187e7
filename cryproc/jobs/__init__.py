"""Units of work for a worker: addresses and settings in, a small outcome out. Any job may run twice."""
