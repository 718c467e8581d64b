"""Runs the jobs of a sweep in workers, on this machine or on a cluster."""
