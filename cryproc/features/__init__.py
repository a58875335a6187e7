"""Front ends: samples in, frames out."""
