"""Find out whether a small quantum model detects faults or anomalies in your data."""
