"""Models that the field compares itself with, as Bowles, Ahmed and Schuld define them (arXiv 2403.07059).

Each scales its own rows, so none takes an encoding and none is padded.
"""
