"""Each module here is a suite: its `cases()` yields `harness.Goal` objects, and may write where it runs."""
