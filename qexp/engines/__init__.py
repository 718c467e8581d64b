"""Engines turn a circuit's angles into outcome probabilities."""
