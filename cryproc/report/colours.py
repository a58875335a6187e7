"""The colours that the report and the plots share. They stay apart under the common colour-vision deficiencies."""

INK, MUTED, PALE = "#1d2733", "#5d6b7a", "#e9edf2"
FOUND, REFERENCE = "#d55e00", "#0072b2"
SHADES = ("#fdfdfb", "#cfe3e6", "#7fb2c4", "#3f6fa0", "#2b2f6b", "#0d0a24")
"""A spectrogram, from quiet to loud."""
CURVES = ("#d55e00", "#cc79a7", "#009e73", "#e69f00")
