"""Reads cells under a `Plan`, in one way for training, testing and scoring."""
