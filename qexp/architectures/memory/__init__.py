"""Classifiers of series that carry a state from one sample to the next."""
