"""Prolonged sounds by discrete HMMs, after Wiśniewski et al. (2007)."""
