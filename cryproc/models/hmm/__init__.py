"""The GMM-HMM segmenter of Naithani et al. (2018)."""
