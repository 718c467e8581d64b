"""The commands that use a saved detector."""
