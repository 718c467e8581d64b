"""Circuit blocks, encodings, read-outs and noise channels."""
