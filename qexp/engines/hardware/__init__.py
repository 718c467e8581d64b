"""Devices and samplers: their errors, and calls that cost money."""
