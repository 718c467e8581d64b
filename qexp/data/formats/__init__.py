"""The registry of file formats, and a reader for each."""
