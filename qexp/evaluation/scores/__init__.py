"""From the scores of test rows to metrics, intervals and events."""
