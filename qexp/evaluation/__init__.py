"""One experiment, from its splits to its verdict."""
