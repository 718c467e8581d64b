"""Each module here is a suite: its `cases()` yields `harness.Case` objects."""
