"""Times qexp beside its peers: `python -m scripts.bench [SUITE ...]`."""
