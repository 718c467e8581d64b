"""A saved detector: its decision and threshold, its files, and scoring new rows with it."""
