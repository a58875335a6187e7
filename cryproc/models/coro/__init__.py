"""The self-training workflow of Coro et al. (2023), one module for each stage."""
