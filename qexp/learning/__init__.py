"""Losses, optimisers and the estimators."""
