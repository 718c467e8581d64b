"""Density matrices on the batched engine: gate noise, a device's errors, resets and measurements."""
