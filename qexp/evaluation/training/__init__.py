"""Fitting a model and its references on each split, and the detector on all rows."""
