"""Protocols, thresholds, metrics, the detector and one experiment."""
